"""A view as a table for a terminal."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from opari_py.analysis import quality
from opari_py.analysis.devices import by_device
from opari_py.analysis.views import OUTSIDE, VIEWS, Row, thread_label, with_time_outside
from opari_py.measurement.model import Run, Seconds
from opari_py.model.census import SKIPPED
from opari_py.output import census_report, circumstances, device_report
from opari_py.wording import amount_text, count, duration, plural, printable, ranges

SCREEN_LINES = 23
WIDE = 100
BAR_WIDTH = 8
THREAD_BAR_WIDTH = 24
# An imbalance or a wait of this share of a region's time is coloured.
NOTABLE = 0.2
# Below this share of its time a region's busy time is the probes' own, and its spread says nothing.
NEGLIGIBLE = 0.01
OPEN_LINES = 4
UNMEASURED_LINES = 4
THROTTLED_MARK = "*"
SHORT_TITLES = {
    "bytes_sent": "sent",
    "bytes_received": "recv",
    "bytes_to_device": "to_dev",
    "bytes_from_device": "from_dev",
}
# These would crowd the table; the view by device has them.
DEVICE_DETAILS = {"launches", "transfers", "allocations", "peak_device_bytes"}


@dataclass(frozen=True, slots=True)
class Glyphs:
    levels: str
    work: str
    wait: str
    cut: str


UNICODE = Glyphs("▁▂▃▄▅▆▇█", "█", "░", "…")
ASCII = Glyphs("_.:-=+*#", "#", ".", "~")


def show(run: Run, view: str, console: Console, top: int | None = None) -> None:
    """Prints the `top` costliest rows; by default as many as fit a screen, and with 0 all."""
    glyphs = ASCII if console.options.ascii_only else UNICODE
    if view == "device":
        _show_devices(run, console, top, glyphs)
        return
    rows = VIEWS[view](run)
    if view in ("region", "construct", "callpath"):
        rows = with_time_outside(run, rows)
    notes = [
        *_census(run, is_brief=top != 0),
        *_notes(run, rows),
        *_circumstances(run, console.width, glyphs, is_brief=top != 0),
    ]
    shown = _costliest(rows, view, max(SCREEN_LINES - 6 - len(notes), 5) if top is None else top or len(rows))
    if len(shown) < len(rows):
        kept = {row.key for row in shown}
        rest = sum(row.figures.own_s for row in rows if row.key not in kept)
        hidden = plural(len(rows) - len(shown), "more row")
        notes.insert(0, Text(f"{duration(rest)} in {hidden}; 'report --all' shows all.", "dim"))
    for part in (_title(run), "", _table(shown, view, console.width, glyphs), "", *notes):
        console.print(part, highlight=False, crop=False, soft_wrap=isinstance(part, Text))


def _show_devices(run: Run, console: Console, top: int | None, glyphs: Glyphs) -> None:
    rows = by_device(run)
    notes = list(device_report.notes(run)) or ([] if rows else ["No work on a device was recorded."])
    shown = rows[: SCREEN_LINES - 5 - len(notes) if top is None else top or len(rows)]
    if len(shown) < len(rows):
        notes.insert(0, f"{plural(len(rows) - len(shown), 'more row')}; 'report --all' shows them.")
    columns = {"device": [Text(device_report.where(run, row)) for row in shown]}
    for figure, title in device_report.TITLES.items():
        has_room = console.width >= WIDE or figure not in ("transfers", "allocations")
        if has_room and any(figure in row.figures for row in rows):
            columns[title] = [Text(device_report.cell(row, figure)) for row in shown]
    named = [(run.regions[row.region].label, run.regions[row.region].place) for row in shown]
    table = [_lay_out("region", named, columns, {}, console.width, glyphs), ""] if rows else []
    for part in (_title(run), "", *table, *(Text(note, "dim") for note in notes)):
        console.print(part, highlight=False, crop=False, soft_wrap=isinstance(part, Text))


def _costliest(rows: list[Row], view: str, limit: int) -> list[Row]:
    """Keeps the rows' order. A call path is shown only with the paths above it."""
    if view != "callpath":
        return rows[:limit]
    weights = [row.figures.inclusive_s for row in rows]
    below: dict[int, float] = {}
    for index in reversed(range(len(rows))):
        depth = rows[index].depth
        weights[index] = max(weights[index], below.pop(depth + 1, 0))
        below[depth] = max(weights[index], below.get(depth, 0))
    return [rows[index] for index in sorted(sorted(range(len(rows)), key=lambda index: -weights[index])[:limit])]


def _title(run: Run) -> Text:
    ranks = len({process.rank for process in run.processes})
    parts = [f"{duration(run.wall_s)} wall"]
    if ranks > 1:
        parts.append(plural(ranks, "rank"))
    if len(run.processes) > ranks:
        parts.append(plural(len(run.processes), "process"))
    parts.append(plural(len(run.threads), "thread"))
    part = f" within {printable(run.within)}" if run.within else ""
    title = Text.assemble((printable(run.processes[0].program), "bold"), part, ": ", ", ".join(parts))
    return title if run.complete else title.append("  INCOMPLETE", "bold red")


def _census(run: Run, is_brief: bool) -> Iterator[Text]:
    others = census_report.left_out(run)
    style = "yellow" if any(each.status == SKIPPED for each in others) else "dim"
    if headline := census_report.headline(run):
        yield Text(headline + (". Left out:" if others else "."), style)
    shown = others[: UNMEASURED_LINES - 1] if is_brief and len(others) > UNMEASURED_LINES else others
    yield from (Text(f"  {printable(census_report.in_words(each))}", style) for each in shown)
    if len(shown) < len(others):
        yield Text(f"  and {len(others) - len(shown)} more; 'report --all' lists them.", style)


def _notes(run: Run, rows: list[Row]) -> Iterator[Text]:
    left_open = quality.open_paths(run)
    for entry in left_open[:OPEN_LINES]:
        path = " > ".join(f"{region.label} {region.place}".strip() for region in run.regions_along(entry.path))
        yield Text(printable(f"Open at the end on {thread_label(run, entry.thread)}: {path}"), "yellow")
    if len(left_open) > OPEN_LINES:
        yield Text(f"{plural(len(left_open) - OPEN_LINES, 'more thread')} had open regions; JSON lists all.", "yellow")
    if unended := [run.regions[index] for index in sorted(quality.unended_user_regions(run))]:
        more = f" and {len(unended) - 1} more" * (len(unended) > 1)
        where = printable(f"{unended[0].label} {unended[0].place}{more}")
        yield Text(f"Not left by its 'end', so timed until what holds it ended: {where}", "yellow")
    if unhooked := [region for region in run.regions if "unhooked" in region.flags]:
        more = f" and {len(unhooked) - 1} more" * (len(unhooked) > 1)
        where = printable(f"{unhooked[0].label} {unhooked[0].place}{more}")
        yield Text(f"No team was seen in the OpenMP library, so timed from outside (try --split): {where}", "yellow")
    yield from (Text(note, "dim") for note in device_report.notes(run))
    if any(row.figures.untimed_visits for row in rows):
        yield Text(f"{THROTTLED_MARK} throttled: all visits are counted, but only some were timed.", "dim")
    cost = quality.overhead(run)
    flushes = f", {duration(cost.flush_s)} in trace flushes" if cost.flush_s else ""
    yield Text(
        f"Times are summed over threads. Overhead about {cost.share:.1%}{flushes}.",
        "yellow" if cost.share > NOTABLE / 2 else "dim",
    )


def _circumstances(run: Run, width: int, glyphs: Glyphs, is_brief: bool) -> Iterator[Text]:
    """Briefly, they take two lines, which are cut to the screen."""
    words = {title: printable(text) for title, text in circumstances.in_words(run).items()}
    if not is_brief:
        yield from (Text(f"{title}: {text}", "dim") for title, text in words.items())
        return
    for titles in (("CPU time", "Machine"), ("Built by", "OpenMP", "Settings", "Commit", "Command")):
        line = "; ".join(f"{title} " * (title == "CPU time") + words[title] for title in titles if title in words)
        if line:
            yield Text(line if len(line) <= width else line[: width - 1] + glyphs.cut, "dim")


def _table(rows: list[Row], view: str, width: int, glyphs: Glyphs) -> Table:
    columns = {
        "visits": [_visits(row) for row in rows],
        "total": [_time(row, row.figures.inclusive_s) for row in rows],
        "self": [_time(row, row.figures.exclusive_s) for row in rows],
        "wait": [_wait(row) for row in rows],
    }
    for name in sorted({name for row in rows for name in row.figures.metrics} - DEVICE_DETAILS):
        columns[SHORT_TITLES.get(name, name.removesuffix("_s"))] = [
            _metric(name, row.figures.metrics.get(name)) for row in rows
        ]
    if view == "thread":
        columns |= _usage_columns(rows, width)
        longest = max((row.figures.own_s for row in rows), default=0)
        title = f"work {glyphs.work}  wait {glyphs.wait}"
        # The bars give way, since a thread's number is at the end of its label.
        spare = width - _taken(columns) - _width(view, [Text(row.label) for row in rows]) - 1
        bars = {
            title: [_work_and_wait(row, longest, min(max(spare, len(title)), THREAD_BAR_WIDTH), glyphs) for row in rows]
        }
    else:
        bars = {"imbalance": _spreads(rows, glyphs)}
        if len(columns) > 4 and not any(bars["imbalance"]):
            bars = {}
    named = [(row.label, row.region.place if row.region else "") for row in rows]
    return _lay_out(view, named, columns, bars, width, glyphs, [row.depth for row in rows])


def _lay_out(
    view: str,
    named: list[tuple[str, str]],
    columns: dict[str, list[Text]],
    bars: dict[str, list[Text]],
    width: int,
    glyphs: Glyphs,
    depths: list[int] | None = None,
) -> Table:
    """`named` has each row's label and place."""
    taken = _taken(columns | bars)
    names = _names(named, depths or [0] * len(named), max(width - taken, 24), glyphs)

    table = Table(
        box=None, padding=(0, 1, 0, 0), pad_edge=False, header_style="bold", width=taken + _width(view, names)
    )
    for title, cells in ({view: names} | columns | bars).items():
        justify: JustifyMethod = "right" if title in columns else "left"
        table.add_column(
            Text(printable(title), justify=justify), justify=justify, no_wrap=True, min_width=_width(title, cells)
        )
    for line in zip(names, *columns.values(), *bars.values(), strict=True):
        table.add_row(*line)
    return table


def _taken(columns: dict[str, list[Text]]) -> int:
    return sum(_width(title, cells) + 1 for title, cells in columns.items())


def _width(title: str, cells: list[Text]) -> int:
    return max([cell_len(title), *(cell.cell_len for cell in cells)])


def _names(named: list[tuple[str, str]], depths: list[int], room: int, glyphs: Glyphs) -> list[Text]:
    """Label and place side by side. Where room is short folders go first, and line numbers last."""
    deepest = room // 4
    labels = [" " * min(depth, deepest) + printable(label) for (label, _), depth in zip(named, depths, strict=True)]
    places = [printable(place) for _, place in named]
    label_room = max(map(cell_len, labels), default=0)
    if label_room + 1 + max(map(cell_len, places), default=0) <= room:
        pairs = [
            (label + " " * (label_room - cell_len(label)), place) for label, place in zip(labels, places, strict=True)
        ]
    else:
        pairs = [_squeeze(label, place, room, glyphs) for label, place in zip(labels, places, strict=True)]
    return [Text.assemble(label, " " * bool(place), (place, "cyan")) for label, place in pairs]


def _squeeze(label: str, place: str, room: int, glyphs: Glyphs) -> tuple[str, str]:
    def spare() -> int:
        return room - cell_len(label) - cell_len(place) - bool(place)

    if spare() < 0:
        place = place.rpartition("/")[2]
    if spare() < 0 and "-" in place.rpartition(":")[2] and ":" in place:
        place = place.rpartition("-")[0]
    while spare() < 0 and cell_len(label) > room // 3:
        label = label[:-2] + glyphs.cut
    while spare() < 0:
        place = glyphs.cut + place[2:]
    return label + " " * spare() * bool(place), place


def _usage_columns(rows: list[Row], width: int) -> dict[str, list[Text]]:
    usages = [row.thread.usage for row in rows if row.thread and row.thread.usage]
    if len(usages) < len(rows) or any(usage.cpu_s is None for usage in usages):
        return {}
    columns = {
        "cpu": [duration(usage.cpu_s or 0) for usage in usages],
        "no_core": [duration(usage.delay_s or 0) for usage in usages],
    }
    if width >= WIDE:
        columns["preempted"] = [count(usage.preemptions or 0) for usage in usages]
        columns["allowed"] = [ranges(usage.allowed_cores) for usage in usages]
        columns["last"] = [str(usage.last_core) for usage in usages]
    return {title: list(map(Text, cells)) for title, cells in columns.items()}


def _visits(row: Row) -> Text:
    if row.key == OUTSIDE and not row.figures.visits:
        return Text("-", "dim")
    return Text(count(row.figures.visits) + THROTTLED_MARK * bool(row.figures.untimed_visits))


def _time(row: Row, seconds: float) -> Text:
    return Text("-", "dim") if row.region and "count" in row.region.flags else Text(duration(seconds))


def _wait(row: Row) -> Text:
    figures = row.figures
    if not figures.wait_measured:
        return Text(f">{duration(figures.wait_s)}") if figures.wait_s else Text("-", "dim")
    text = _time(row, figures.wait_s)
    if figures.wait_s > NOTABLE * figures.inclusive_s:
        text.stylize("yellow")
    return text


def _metric(name: str, amount: float | None) -> Text:
    if amount is None:
        return Text("-", "dim")
    return Text(amount_text(name, amount))


def _spreads(rows: list[Row], glyphs: Glyphs) -> list[Text]:
    cells = []
    for row in rows:
        imbalance, busy = row.imbalance(), row.busy_s()
        if imbalance is None or busy.sum() < NEGLIGIBLE * row.figures.inclusive_s:
            cells.append(Text())
        else:
            cells.append(
                Text(f"{imbalance:3.0%} {_sparkline(busy, glyphs)}", "yellow" if imbalance > NOTABLE else "green")
            )
    return cells


def _sparkline(busy: Seconds, glyphs: Glyphs) -> str:
    """A bar for each thread. Of too many threads it shows a ranking, from the busiest to the idlest."""
    if len(busy) > BAR_WIDTH:
        busy = np.quantile(busy, np.linspace(1, 0, BAR_WIDTH))
    return "".join(glyphs.levels[round(value / busy.max() * (len(glyphs.levels) - 1))] for value in busy)


def _work_and_wait(row: Row, longest: float, width: int, glyphs: Glyphs) -> Text:
    scale = width / longest if longest else 0
    work = round(row.figures.exclusive_s * scale)
    wait = round(row.figures.own_s * scale) - work
    return Text.assemble((glyphs.work * work, "green"), (glyphs.wait * wait, "yellow"))
