"""Advice for a terminal."""

import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from opari_py.advice.measured.unmeasured import CODE as UNMEASURED
from opari_py.advice.model import CLASS_NAMES, HEALTHY, Advice, Finding
from opari_py.measurement.model import Run
from opari_py.output.prediction_report import limit_text
from opari_py.sources.locating import Locator, present_lines
from opari_py.wording import duration, plural, printable

FINDINGS_SHOWN = 5
WIDEST = 110
_BAR_WIDTH = 30
_STEPS_SHOWN = 4
_EXCERPT_LINES = 2
_COLOURS = {"useful": "green", "unknown": "dim"}
_SENTINELS = ("omp", "acc")


def show(advice: Advice, console: Console, top: int = FINDINGS_SHOWN, roots: Sequence[str] = ()) -> None:
    """With `top` 0, all findings. A run's sources are also looked for near `roots`."""
    open_findings = [
        finding for finding in advice.findings if not finding.is_done and not (top and _repeats(finding, advice))
    ]
    done = [finding for finding in advice.findings if finding.is_done]
    parts = list(_summary(advice, advice.run, console.options.ascii_only)) if advice.run else []
    parts += (Text(f"{printable(note)}\n", "yellow") for note in advice.notes)
    if ahead := advice.prediction:
        outlook = (
            f"With {plural(ahead.threads, 'thread')}: {duration(ahead.wall_s)} wall, limited by {limit_text(ahead)}"
        )
        parts += [
            Text(outlook, "bold"),
            Text("Findings are ranked by the wall time to gain there. Those without a gain are not modelled.\n"),
        ]
    locator = Locator(advice.run, hints=[Path(root).resolve() for root in roots]) if advice.run else None
    for number, finding in enumerate(open_findings[: top or None], 1):
        parts += [*_finding(number, finding, advice, locator), ""]
    if conclusion := advice.conclusion:
        parts += [Text(conclusion, "green" if conclusion == HEALTHY else "yellow"), ""]
    if done:
        parts.append(Text("The compiler has done this already:", "bold"))
        for finding in done[: top or None]:
            line = Text.assemble(
                (printable(str(finding.place)), "cyan"), f" {finding.code} {printable(finding.message)}"
            )
            parts.append(Padding.indent(line, 3))
        parts.append("")
    if top and (hidden := len(advice.findings) - len(open_findings[:top]) - len(done[:top])):
        parts.append(Text(f"{plural(hidden, 'more finding')}; 'advise --all' shows them.", "dim"))
    if patches := sum(finding.has_patch for finding in advice.findings):
        parts.append(Text(f"'advise --patch' prints a safe change for {plural(patches, 'finding')}.", "dim"))
    with console.capture() as captured:
        for part in parts:
            console.print(part, highlight=False, width=min(console.width, WIDEST))
    if isinstance(console.file, io.TextIOWrapper):
        console.file.reconfigure(errors="replace")
    console.file.write("\n".join(line.rstrip() for line in captured.get().rstrip().splitlines()) + "\n")


def _repeats(finding: Finding, advice: Advice) -> bool:
    """LLVM's remark on regions that our own finding, with its patch, is about."""
    return finding.code == "OMP150" and any(
        each.code == "mergeable-regions" and str(each.place) == str(finding.place) for each in advice.findings
    )


def _summary(advice: Advice, run: Run, ascii_only: bool) -> Iterator[RenderableType]:
    ranks, total_s = len({process.rank for process in run.processes}), sum(advice.time.values())
    size = f"{plural(ranks, 'rank')}, " * (ranks > 1) + plural(len(run.threads), "thread")
    title = Text.assemble(
        (printable(run.processes[0].program), "bold"),
        f" within {printable(run.within)}" if run.within else "",
        f": {duration(run.wall_s)} wall, {size}, {duration(total_s)} of thread time",
    )
    yield title if run.complete else title.append("  INCOMPLETE", "bold red")
    yield ""
    table = Table.grid(padding=(0, 1))
    for justify in ("left", "right", "right", "left"):
        table.add_column(justify=justify, no_wrap=True)
    for name, seconds in advice.time.items():
        if total_s and (share := seconds / total_s) >= 0.0005:
            bar = Text(("#" if ascii_only else "█") * round(share * _BAR_WIDTH), _COLOURS.get(name, "yellow"))
            table.add_row(CLASS_NAMES[name], duration(seconds), f"{share:.1%}", bar)
    yield from (table, "")
    yield from _efficiencies(advice)
    if any(advice.wait_states.values()):
        states = (f"{name.replace('_', ' ')} {duration(seconds)}" for name, seconds in advice.wait_states.items())
        yield Text(f"Waiting in MPI: {', '.join(states)}")
    if advice.critical_path:
        yield Text("Critical path:")
        for step in advice.critical_path[:_STEPS_SHOWN]:
            if (share := step.seconds / run.wall_s) >= 0.01:
                name = f"{step.region.label} {step.region.place}" if step.region else "outside any region"
                yield Text(f"  {share:4.0%} {printable(name)}")
    yield ""


def _efficiencies(advice: Advice) -> Iterator[Text]:
    if advice.efficiency["parallel"] is None:
        known = "between {:.0%} and {:.0%}".format(*advice.efficiency_range) if advice.efficiency_range else "not known"
        yield Text.assemble("Parallel efficiency ", (known, "bold"))
        return
    models = {"": "Parallel efficiency", "mpi_": "  of MPI", "openmp_": "  of OpenMP"}
    for prefix, label in models.items() if "mpi_parallel" in advice.efficiency else islice(models.items(), 1):
        whole, balance, rest = (
            advice.efficiency[prefix + key] for key in ("parallel", "load_balance", "communication")
        )
        yield Text.assemble(
            f"{label:19} ", (f"{whole:4.0%}", "bold"), f" = load balance {balance:.0%} x communication {rest:.0%}"
        )


def _finding(number: int, finding: Finding, advice: Advice, locator: Locator | None) -> Iterator[RenderableType]:
    place, total_s = finding.place, sum(advice.time.values())
    heading = Text.assemble((f"{number}. {finding.code}", "bold"))
    if advice.prediction and finding.gain_s is not None:
        share = finding.gain_s / advice.prediction.wall_s
        heading.append(f"  {'at most ' * finding.is_bound}{duration(finding.gain_s)} ({share:.1%}) to gain", "yellow")
    if finding.lost_s:
        price = f"{'at most ' * finding.is_bound}{duration(finding.lost_s)} ({finding.lost_s / total_s:.1%})"
        if finding.code == UNMEASURED:  # It loses nothing that is known, and may exceed the measured threads' time.
            price = f"{duration(finding.lost_s)} not measured"
        heading.append(*((f"  {price} in this run", "dim") if advice.prediction else (f"  {price}", "yellow")))
    if finding.also:
        heading.append(f"  with {', '.join(finding.also)}", "dim")
    if finding.other_places:
        heading.append(f" in {finding.other_places + 1} places; the most at" if place else " in all")
    yield heading
    if place:
        function = place.function.rpartition("::")[2]
        what = " ".join(filter(None, (place.label, function and f"in {function}")))
        where = Text(f"{printable(str(place))}  " * bool(place.line), "cyan")
        yield Padding.indent(Text.assemble(where, printable(what)), 3)
    for line, text in _excerpt(finding, locator):
        yield Padding.indent(Text(f"{line:>5} | {printable(text)}", "dim", no_wrap=True, overflow="crop"), 3)
    yield Padding.indent(Text(printable(finding.message)), 3)
    lines = Table.grid(padding=(0, 1))
    for evidence in finding.evidence:
        lines.add_row("-", Text(printable(evidence)))
    fix = Table.grid(padding=(0, 1))
    fix.add_row(Text("Fix:", "bold green"), Text(printable(finding.fix)))
    yield from (Padding.indent(part, 3) for part in (lines, fix) if part.rows)


def _excerpt(finding: Finding, locator: Locator | None) -> list[tuple[int, str]]:
    """Nothing, unless the text that the finding is about is at hand."""
    if not (place := finding.place) or not place.line:
        return []
    measured = locator.find(place.file).text if locator and not finding.path else None
    whole = present_lines(finding.path) if finding.path else measured.lines if measured else []
    lines = [line.rstrip().expandtabs(4) for line in whole[place.line - 1 : place.end_line][:_EXCERPT_LINES]]
    if not any(lines) or not (finding.code.startswith("OMP") or any(word in lines[0].lower() for word in _SENTINELS)):
        return []
    margin = min(len(line) - len(line.lstrip()) for line in lines if line)
    return [(number, line[margin:]) for number, line in enumerate(lines, place.line) if line]
