"""What `report --by line` prints: sampled time by source line, and serial time by call stack."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from opari_py.analysis.ledger import Ledger
from opari_py.analysis.lines import LineRow, Lines, StackRow
from opari_py.analysis.sampled_calls import Call, call_tree, name_of
from opari_py.diagnostics import OpariError
from opari_py.measurement.frame_names import Spot
from opari_py.measurement.model import Run, SampleState
from opari_py.measurement.samples import sampling_of
from opari_py.wording import count, duration, plural, printable

if TYPE_CHECKING:
    from opari_py.output.terminal import Screen

# Shares of the sampled time from which something is worth a note, and of the serial time a row of the tree.
_NOTABLE, _IN_TREE = 0.05, 0.05
_TREE_ROWS = 7
# With fewer, a line that takes half of the time is uncertain by more than five points.
_ENOUGH_SAMPLES = 400
_CSV_COLUMNS = ("file", "line", "function", "module", "region", "seconds", "blamed_s", "page_faults")


def lines_of(run: Run) -> Lines:
    if not sampling_of(run.processes):
        raise OpariError("this run has no samples; make one with 'run --sample'", "not-sampled", str(run.folder))
    return Lines(Ledger(run))


def json_parts(run: Run) -> dict[str, Any]:
    lines, sampling = lines_of(run), sampling_of(run.processes)
    assert sampling
    waiting = lines.rows(SampleState.WAIT, SampleState.IDLE)
    return {
        "sampling": {
            "rate": sampling.rate,
            "sources": sorted(sampling.sources),
            "lost": _lost(lines),
            "unsampled_s": float(lines.unsampled_s.sum()),
            "notes": list(notes(lines)),
        },
        "lines": [_entry(run, row) for row in lines.rows(SampleState.WORK, SampleState.FAULTS)],
        "waiting_lines": [_entry(run, row) for row in waiting],
        "serial_stacks": [
            {"stack": list(map(_spot_fields, row.spots)), "cut": row.is_cut, "seconds": row.seconds}
            for row in lines.serial_stacks()
        ],
    }


def csv_rows(run: Run) -> Iterator[list[Any]]:
    yield [*_CSV_COLUMNS, "called_from"]
    for row in lines_of(run).rows(SampleState.WORK, SampleState.FAULTS):
        yield [*map(_entry(run, row).get, _CSV_COLUMNS), row.called_from and row.called_from.place]


def _spot_fields(spot: Spot) -> dict[str, Any]:
    return {name: getattr(spot, name) or None for name in ("file", "line", "function", "module")}


def _entry(run: Run, row: LineRow) -> dict[str, Any]:
    region = None if row.region is None else run.regions[row.region].id
    entry = _spot_fields(row.spot) | {"region": region, "seconds": row.seconds, "blamed_s": row.blamed_s}
    entry |= {"page_faults": row.page_faults} if row.page_faults else {}
    return entry | ({"called_from": _spot_fields(row.called_from)} if row.called_from else {})


def show(run: Run, screen: "Screen") -> None:
    lines = lines_of(run)
    rows, remarks = _by_call(lines.rows(SampleState.WORK)), list(notes(lines))
    total_s = sum(row.seconds for row in rows)
    tree = _serial_tree(lines.serial_stacks(), total_s, _TREE_ROWS if screen.top != 0 else None)
    shown = rows[: screen.room(len(remarks) + len(tree) + 2 * bool(tree), len(rows))]
    if rest := rows[len(shown) :]:
        hidden = f"{duration(sum(row.seconds for row in rest))} in {plural(len(rest), 'more row')}"
        remarks.insert(0, f"{hidden}; 'report --all' shows all.")
    columns = {
        "region": [_region_name(run, row) for row in shown],
        "time": [duration(row.seconds) for row in shown],
        "share": [f"{row.seconds / total_s:.0%}" for row in shown],
        "blamed": [duration(row.blamed_s) for row in shown],
    }
    tables = [screen.table("line", [_named(row) for row in shown], columns)] if rows else []
    if tree:
        named = [(call.name, call.hottest.place) for _, call in tree]
        times = {"time": [duration(call.seconds) for _, call in tree]}
        tables.append(screen.table("serial code", named, times, [depth for depth, _ in tree]))
    screen.print(run, tables, remarks)


def _by_call(rows: list[LineRow]) -> list[LineRow]:
    """All that one of the user's lines spends in one function of a library is one row."""
    joined: dict[object, LineRow] = {}
    for row in rows:
        key = (row.called_from or row.spot, row.called_from and (row.called or row.spot.module), row.region)
        if earlier := joined.get(key):
            row = replace(earlier, seconds=earlier.seconds + row.seconds, blamed_s=earlier.blamed_s + row.blamed_s)
        joined[key] = row
    return sorted(joined.values(), key=lambda row: -row.seconds)


def _named(row: LineRow) -> tuple[str, str]:
    if row.called_from:
        return f"{row.called or 'unnamed code'}, called at", row.called_from.place
    return name_of(row.spot), row.spot.place


def _region_name(run: Run, row: LineRow) -> str:
    if row.region is None:
        return "-"
    region = run.regions[row.region]
    is_elsewhere = region.file != (row.called_from or row.spot).file
    where = f"{os.path.basename(region.file) * is_elsewhere}:{region.line}" if region.line else ""
    return printable(f"{region.label} {where}" if is_elsewhere else f"{region.label}{where}").strip()


def _serial_tree(stacks: list[StackRow], total_s: float, most: int | None) -> list[tuple[int, Call]]:
    """The costliest calls with their depths, if serial code matters."""
    serial_s = sum(row.seconds for row in stacks)
    calls = list(call_tree(stacks).below(_IN_TREE * serial_s)) if serial_s >= _NOTABLE * total_s else []
    kept = sorted(range(len(calls)), key=lambda index: (-calls[index][1].seconds, calls[index][0]))[:most]
    return [calls[index] for index in sorted(kept)]


def _lost(lines: Lines) -> int:
    return int(lines.samples.amount[lines.samples.state == SampleState.LOST].sum())


def notes(lines: Lines) -> Iterator[str]:
    """How far the figures go."""
    samples, sampling, total_s = lines.samples, sampling_of(lines.run.processes), float(lines.work_s.sum())
    assert sampling
    if total_s * sampling.rate < _ENOUGH_SAMPLES:
        yield f"There are only {count(total_s * sampling.rate)} samples of work, so the shares are rough."
    if bare := lines.without_lines(_NOTABLE * total_s):
        yield f"There are no lines for {', '.join(bare)}; build with -g, which does not change the code."
    if gone := sorted(map(os.path.basename, lines.gone_modules)):
        yield f"There are no names for {', '.join(gone)}, which has been rebuilt or removed since the run."
    if (unsampled_s := float(lines.unsampled_s.sum())) > _NOTABLE * total_s:
        kernel = "" if sampling.sources == {"timer"} else "in the kernel, "
        yield f"{duration(unsampled_s)} more of work has no line: {kernel}asleep, or without a core."
    spinning_s = samples.amount[(samples.state == SampleState.WAIT) | (samples.state == SampleState.IDLE)].sum()
    if spinning_s > _NOTABLE * total_s:
        yield f"Waiting threads spun for {duration(spinning_s)}, which is left out."
    if lost := _lost(lines):
        yield f"{plural(lost, 'sample')} could not be collected in time; lower OPARI_PY_SAMPLE."
    if (samples.frame[lines.is_work] < 0).any():
        yield "The room for samples ran out; later ones at new places have only their region."
    if "timer" in sampling.sources:
        yield "Perf events were not permitted, so a coarser timer took the samples."
    if "none" in sampling.sources:
        yield "Some threads have no samples: perf events were not permitted, and SIGURG was not free."
