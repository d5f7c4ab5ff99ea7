"""Samples for the page: seconds for each line of the source, and functions for the flame graph."""

from collections import defaultdict

import numpy as np

from opari_py.analysis.lines import Lines, is_users
from opari_py.analysis.sampled_calls import Call, call_tree
from opari_py.measurement.model import NO_PARENT
from opari_py.output.html_report.packing import Block

# Of all sampled time. A narrower frame could not be seen.
_NARROWEST = 0.001

# By file and line: the seconds there and in the libraries that it calls, and what others waited for those.
Heat = dict[str, dict[int, list[float]]]


def heat_of(lines: Lines) -> Heat:
    heat: Heat = defaultdict(lambda: defaultdict(lambda: [0.0, 0.0]))
    for column, weights in enumerate((lines.work_s, lines.blamed_s)):
        for spot, seconds in lines.by_own_spot(weights).items():
            if is_users(spot):
                heat[spot.file][spot.line][column] += seconds
    return heat


def block(lines: Lines, heat: Heat) -> Block:
    counted_s = lines.work_s * ((lines.samples.path != NO_PARENT) | lines.is_serial)
    least_s = _NARROWEST * counted_s.sum()
    calls = []
    for index in np.flatnonzero(lines.by_path(counted_s) > least_s).tolist():
        path = index if index < len(lines.run.paths) else NO_PARENT
        root = call_tree(lines.stacks(counted_s * lines.on_paths([path])))
        calls.append([path, [_frame(call, least_s) for call in root.notable_callees(least_s)]])
    listed = [[file, [[line, *figures] for line, figures in by_line.items()]] for file, by_line in heat.items()]
    return {"lines": listed, "calls": calls}


def _frame(call: Call, least_s: float) -> Block:
    """Below a function stand those that it calls, and its own lines."""
    inside = [_frame(callee, least_s) for callee in call.notable_callees(least_s)]
    if len(call.by_spot) > 1:
        inside += [
            {"label": f"line {spot.line}", "file": spot.file, "line": spot.line, "seconds": seconds, "inside": []}
            for spot, seconds in call.own_s.items()
            if seconds >= least_s and spot.line
        ]
    hottest = call.hottest
    place = {"file": hottest.file if hottest.line else hottest.place, "line": hottest.line}
    return {"label": call.name, **place, "seconds": call.seconds, "inside": inside}
