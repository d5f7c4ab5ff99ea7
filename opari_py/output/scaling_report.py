"""What `scale` prints."""

import json
import textwrap
from dataclasses import asdict
from typing import Any

from opari_py.analysis.causes import TimeClass
from opari_py.analysis.growth import NOT_KNOWN
from opari_py.analysis.scaling import Curve, Point, Scaling
from opari_py.output.plain_table import plain_table
from opari_py.wording import duration, plural, printable

_ROWS_SHOWN = 12
_WIDTH = 100
# A region that never takes this share of the wall time has no row.
_NOTABLE = 0.005
_REASONS = {
    TimeClass.USEFUL: "its work itself grows",
    TimeClass.UNKNOWN: "time grows that the probes cannot account for",
    TimeClass.IMBALANCE: "its work is uneven",
    TimeClass.SYNCHRONISATION: "its threads wait for locks, barriers or tasks",
    TimeClass.LIMITED_PARALLELISM: "it has too little to do at once",
    TimeClass.MANAGEMENT: "starting its teams and tasks takes the time",
    TimeClass.SERIAL_IDLE: "it is serial",
    TimeClass.MPI: "threads do not shorten MPI's time",
    TimeClass.DEVICE_WAIT: "threads do not shorten the device's time",
}


def _name(curve: Curve) -> str:
    return printable(f"{curve.region.label} {curve.region.place}".strip()) if curve.region else "outside any region"


def _cell(point: Point) -> str:
    if point.speedup is None or point.efficiency is None:
        return duration(point.seconds) if point.seconds else "-"
    return f"{duration(point.seconds)} {point.speedup:5.2f}x {point.efficiency:4.0%}"


def _row(name: str, points: tuple[Point, ...], excess_s: float) -> list[str]:
    first = duration(points[0].seconds) if points[0].seconds else "-"
    return [name, first, *map(_cell, points[1:]), "-" * (excess_s < 0) + duration(abs(excess_s))]


def as_text(scaled: Scaling) -> str:
    program = scaled.program
    headings = ("region", *(plural(point.threads, "thread") for point in program), "excess")
    notable = [
        curve
        for curve in scaled.regions
        if any(own.seconds > _NOTABLE * whole.seconds for own, whole in zip(curve.points, program, strict=True))
    ]
    rows = [_row("whole program", program, sum(curve.excess_s for curve in scaled.regions))]
    rows += (_row(_name(curve), curve.points, curve.excess_s) for curve in notable[:_ROWS_SHOWN])
    lines = [
        plain_table(headings, rows, figures=slice(1, None)),
        "",
        "Each cell: wall time, speed-up, efficiency. Excess: time at the most threads beyond perfect scaling.",
    ]
    if len(notable) > _ROWS_SHOWN:
        lines.append(f"{plural(len(notable) - _ROWS_SHOWN, 'more region')}; JSON lists all.")
    if limit := scaled.limiting:
        share = limit.excess_s / program[-1].seconds
        cost = f"{duration(limit.excess_s)} of excess, {share:.0%} of the run on {program[-1].threads} threads"
        lines.append(f"Scaling is limited by {'the code ' * (not limit.region)}{_name(limit)} ({cost}):")
        lines.append(f"{_REASONS[limit.mostly]}.")
        if growth := scaled.growth:
            why = "Why is not known. " if growth.cause == NOT_KNOWN else ""
            lines += textwrap.wrap(printable(why + growth.evidence), _WIDTH, break_on_hyphens=False)
    else:
        lines.append("Nothing limits scaling this far.")
    return "\n".join(lines)


def _entry(curve: Curve) -> dict[str, Any]:
    fields = ("id", "file", "line", "end_line", "function", "construct", "name")
    return {
        **{field: getattr(curve.region, field, None) for field in fields},
        "points": [asdict(point) for point in curve.points],
        "excess_s": curve.excess_s,
        "mostly": curve.mostly,
    }


def as_json(scaled: Scaling) -> str:
    document = {
        "schema": 1,
        "program": [asdict(point) for point in scaled.program],
        "limiting": scaled.limiting and _entry(scaled.limiting),
        "growth": scaled.growth and asdict(scaled.growth),
        "regions": [_entry(curve) for curve in scaled.regions],
    }
    return json.dumps(document, indent=1)


FORMATS = {"text": as_text, "json": as_json}
