"""A view as a table for a terminal."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from opari_py.analysis import quality
from opari_py.analysis.devices import by_device
from opari_py.analysis.views import OUTSIDE, VIEWS, Row, thread_label, with_time_outside
from opari_py.measurement.model import Run, Seconds
from opari_py.model.census import SKIPPED
from opari_py.output import OWN_VIEWS, census_report, circumstances, device_report, own_view
from opari_py.output.terminal import Glyphs, Screen, column_width, lay_out, width_taken
from opari_py.wording import amount_text, count, duration, plural, printable, ranges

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
FOLDED_MARK = "~"
SHORT_TITLES = {
    "bytes_sent": "sent",
    "bytes_received": "recv",
    "bytes_to_device": "to_dev",
    "bytes_from_device": "from_dev",
}
# These would crowd the table; the view by device has them.
DEVICE_DETAILS = {"launches", "transfers", "allocations", "peak_device_bytes"}


def show(run: Run, view: str, console: Console, top: int | None = None) -> None:
    """Prints the `top` costliest rows; by default as many as fit a screen, and with 0 all."""
    screen = Screen(console, top)
    if view in OWN_VIEWS:
        own_view(view).show(run, screen)
    elif view == "device":
        _show_devices(run, screen)
    else:
        _show_rows(run, view, screen)


def _show_rows(run: Run, view: str, screen: Screen) -> None:
    width, glyphs = screen.console.width, screen.glyphs
    rows = VIEWS[view](run)
    if view in ("region", "construct", "callpath"):
        rows = with_time_outside(run, rows)
    notes = [
        *_census(run, is_brief=screen.top != 0),
        *_folding(run, view),
        *_notes(run, rows),
        *_circumstances(run, width, glyphs, is_brief=screen.top != 0),
    ]
    shown = _costliest(rows, view, screen.room(len(notes) + 1, len(rows)))
    if len(shown) < len(rows):
        kept = {row.key for row in shown}
        rest = sum(row.figures.own_s for row in rows if row.key not in kept)
        hidden = plural(len(rows) - len(shown), "more row")
        notes.insert(0, Text(f"{duration(rest)} in {hidden}; 'report --all' shows all.", "dim"))
    if view == "callpath":
        shown = [replace(row, label=FOLDED_MARK * (row.key in run.folded_paths) + row.label) for row in shown]
    screen.print(run, [_table(shown, view, width, glyphs)], notes)


def _show_devices(run: Run, screen: Screen) -> None:
    rows = by_device(run)
    notes = list(device_report.notes(run)) or ([] if rows else ["No work on a device was recorded."])
    shown = rows[: screen.room(len(notes), len(rows))]
    if len(shown) < len(rows):
        notes.insert(0, f"{plural(len(rows) - len(shown), 'more row')}; 'report --all' shows them.")
    columns = {"device": [device_report.where(run, row) for row in shown]}
    for figure, title in device_report.TITLES.items():
        has_room = screen.console.width >= WIDE or figure not in ("transfers", "allocations")
        if has_room and any(figure in row.figures for row in rows):
            columns[title] = [device_report.cell(row, figure) for row in shown]
    named = [(run.regions[row.region].label, run.regions[row.region].place) for row in shown]
    screen.print(run, [screen.table("region", named, columns)] if rows else [], notes)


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


def _census(run: Run, is_brief: bool) -> Iterator[Text]:
    others = census_report.left_out(run)
    style = "yellow" if any(each.status == SKIPPED for each in others) else "dim"
    if headline := census_report.headline(run):
        yield Text(printable(headline) + (". Left out:" if others else "."), style)
    shown = others[: UNMEASURED_LINES - 1] if is_brief and len(others) > UNMEASURED_LINES else others
    yield from (Text(f"  {printable(census_report.in_words(each))}", style) for each in shown)
    if len(shown) < len(others):
        yield Text(f"  and {len(others) - len(shown)} more; 'report --all' lists them.", style)


def _folding(run: Run, view: str) -> Iterator[Text]:
    if run.folded_paths and view == "callpath":
        yield Text(f"{FOLDED_MARK} folded: also holds visits that had more regions around them.", "dim")
    elif run.folded_paths:
        yield Text(f"{plural(len(run.folded_paths), 'call path')} folded; that changes no figure here.", "dim")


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
        spare = width - width_taken(columns) - column_width(view, [Text(row.label) for row in rows]) - 1
        bars = {
            title: [_work_and_wait(row, longest, min(max(spare, len(title)), THREAD_BAR_WIDTH), glyphs) for row in rows]
        }
    else:
        bars = {"imbalance": _spreads(rows, glyphs)}
        if len(columns) > 4 and not any(bars["imbalance"]):
            bars = {}
    named = [(row.label, row.region.place if row.region else "") for row in rows]
    return lay_out(view, named, columns, bars, width, glyphs, [row.depth for row in rows])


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
    return glyphs.bars(busy)


def _work_and_wait(row: Row, longest: float, width: int, glyphs: Glyphs) -> Text:
    scale = width / longest if longest else 0
    work = round(row.figures.exclusive_s * scale)
    wait = round(row.figures.own_s * scale) - work
    return Text.assemble((glyphs.work * work, "green"), (glyphs.wait * wait, "yellow"))
