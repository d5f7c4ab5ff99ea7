"""What `report --by caller` prints: each region and MPI call, split by the code that reached it."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from opari_py.analysis.callers import CallerRow, Callers
from opari_py.measurement.model import Region, Run
from opari_py.wording import count, duration, plural

if TYPE_CHECKING:
    from opari_py.output.terminal import Screen

_CSV_COLUMNS = (
    *("region", "name", "caller", "file", "line", "visits", "inclusive_s", "exclusive_s", "wait_s", "wait_measured"),
    *("function", "label", "instance", "address"),
)


def json_parts(run: Run) -> dict[str, Any]:
    return {"callers": list(map(_entry, Callers(run).all_rows()))}


def csv_rows(run: Run) -> Iterator[list[Any]]:
    yield list(_CSV_COLUMNS)
    for row in Callers(run).all_rows():
        yield list(map(_entry(row).get, _CSV_COLUMNS))


def _entry(row: CallerRow) -> dict[str, Any]:
    reach = row.reach
    return {
        "region": row.region.id,
        "name": row.region.name,
        "caller": reach.name or None,
        "file": reach.file or None,
        "line": reach.line or None,
        **{name: getattr(row, name) for name in ("visits", "inclusive_s", "exclusive_s", "wait_s", "wait_measured")},
        **{name: getattr(reach, name) or None for name in ("function", "label", "instance", "address")},
    }


def show(run: Run, screen: "Screen") -> None:
    """Each region has a line, and its callers stand under it."""
    callers = Callers(run)
    rows = callers.all_rows()
    remarks = list(_notes(callers, rows))
    room = screen.room(len(remarks), 2 * len(rows))
    by_region: dict[Region, list[CallerRow]] = {}
    for shown, row in enumerate(rows):
        if shown + len(by_region) * (screen.top is None) >= room - (screen.top is None):
            rest = f"{duration(sum(each.own_s for each in rows[shown:]))} in {plural(len(rows) - shown, 'more row')}"
            remarks.insert(0, f"{rest}; 'report --all' shows all.")
            break
        by_region.setdefault(row.region, []).append(row)
    named, depths, cells = [], [], []
    for region, its_rows in by_region.items():
        whole = [row for row in rows if row.region is region]
        named.append((region.label, region.place))
        depths.append(0)
        cells.append(_cells(whole))
        for row in its_rows if any(row.callers for row in whole) else ():
            named.append((row.reach.name or ("unnamed code" if row.callers else "caller not known"), row.reach.place))
            depths.append(2)
            cells.append(_cells([row]))
    columns = {title: [each[at] for each in cells] for at, title in enumerate(("visits", "inclusive", "work", "wait"))}
    screen.print(run, [screen.table("caller", named, columns, depths)] if rows else [], remarks)


def _cells(rows: list[CallerRow]) -> tuple[str, ...]:
    times = [duration(sum(getattr(row, name) for row in rows)) for name in ("inclusive_s", "exclusive_s", "wait_s")]
    return count(sum(row.visits for row in rows)), *times[:2], times[2] if rows[0].wait_measured else "?"


def _notes(callers: Callers, rows: list[CallerRow]) -> Iterator[str]:
    run = callers.run
    if not len(run.shares):
        yield "This run has no callers. They are recorded for C, C++ and Fortran that 'opari-py wrap' has linked."
        return
    gone = callers.names.gone
    if bare := sorted(
        {os.path.basename(row.reach.module) for row in rows if row.reach.address} - {*map(os.path.basename, gone)}
    ):
        yield f"There are no lines for {', '.join(bare)}; build with -g, which does not change the code."
    if gone:
        names = ", ".join(sorted(map(os.path.basename, gone)))
        yield f"There are no names for {names}, which has been rebuilt or removed since the run."
    if not run.streams and any(row.region.group == "mpi" for row in rows):
        yield "The waiting in MPI calls is part of their work; 'run --trace' tells the two apart."
