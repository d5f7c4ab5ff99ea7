"""Counters, and the optional programs and libraries."""

import shutil
from collections.abc import Iterator
from importlib.util import find_spec

from opari_py.doctor.bench import Bench, Check
from opari_py.measurement.symbols import line_finders

_COUNTERS = {
    "Software counters": (("cpu_time", "page-faults", "context-switches"), "lower kernel.perf_event_paranoid"),
    "Hardware counters": (
        ("cycles", "instructions", "cache-misses"),
        "lower kernel.perf_event_paranoid; a virtual machine must pass the counters through",
    ),
}


def examine(bench: Bench) -> Iterator[Check]:
    for subject, (names, remedy) in _COUNTERS.items():
        run = bench.run("parallel", OPARI_PY_METRICS=",".join(names)).run
        recorded = {metric.removesuffix("_ns") for metric in run.metrics} if run else set()
        found = [name for name in names if name in recorded]
        yield Check(subject, bool(found), ", ".join(found) or "none", "" if len(found) == len(names) else remedy)
    finder = next(filter(None, map(shutil.which, line_finders())), None)
    remedy = "install binutils, for the lines of `run --ompt` and `wrap --functions`"
    yield Check("Source lines", bool(finder), finder or "no addr2line", "" if finder else remedy)
    has_otf2 = find_spec("_otf2") is not None
    remedy = "pip install 'opari-py[otf2]'"
    yield Check("OTF2 export", has_otf2, "installed" if has_otf2 else "no library", "" if has_otf2 else remedy)
