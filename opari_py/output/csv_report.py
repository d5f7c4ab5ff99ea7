"""A view as CSV, one line a row."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from opari_py.analysis.devices import FIGURES, by_device
from opari_py.analysis.views import VIEWS, Row
from opari_py.measurement.model import Run
from opari_py.output import OWN_VIEWS, PLACE_FIELDS, device_report, own_view

_REGION_COLUMNS = ("id", *PLACE_FIELDS)
_LEADING_COLUMNS = {
    "region": _REGION_COLUMNS,
    "callpath": ("path", "depth", *_REGION_COLUMNS),
    "thread": ("rank", "process", "thread"),
}
_FIGURE_COLUMNS = ("visits", "inclusive_s", "exclusive_s", "wait_s", "min_s", "max_s", "imbalance", "throttled")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def render(run: Run, view: str) -> Iterator[str]:
    if view in OWN_VIEWS:
        yield from map(line, own_view(view).csv_rows(run))
        return
    if view == "device":
        yield from _devices(run)
        return
    rows = VIEWS[view](run)
    metrics = sorted({name for row in rows for name in row.figures.metrics})
    yield line([*_LEADING_COLUMNS.get(view, (view,)), *_FIGURE_COLUMNS, *metrics])
    for row in rows:
        figures = row.figures
        wait_s = figures.wait_s if figures.wait_measured or figures.wait_s else None
        times = (figures.inclusive_s, figures.exclusive_s, wait_s, figures.min_s, figures.max_s)
        throttled = "true" if figures.untimed_visits else "false"
        amounts = (figures.metrics.get(name) for name in metrics)
        yield line([*_leading(run, row, view), figures.visits, *times, row.imbalance(), throttled, *amounts])


def _devices(run: Run) -> Iterator[str]:
    yield line([*_REGION_COLUMNS, *device_report.FIELDS, *FIGURES])
    for row in by_device(run):
        region = (getattr(run.regions[row.region], name) for name in _REGION_COLUMNS)
        yield line([*region, *device_report.fields(run, row).values(), *map(row.figures.get, FIGURES)])


def _leading(run: Run, row: Row, view: str) -> list[Any]:
    if row.thread:
        return [row.thread.rank, run.processes[row.thread.process].number, row.thread.number]
    if not row.region:
        return [row.label]
    cells = [getattr(row.region, name) for name in _REGION_COLUMNS]
    if view == "callpath":
        path = " > ".join(f"{region.label} {region.place}".strip() for region in run.regions_along(row.key))
        return [path, row.depth, *cells]
    return cells


def line(cells: list[Any]) -> str:
    """One record. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    inert = (
        f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell for cell in cells
    )
    csv.writer(text).writerow(inert)
    return text.getvalue().removesuffix("\r\n") + "\n"
