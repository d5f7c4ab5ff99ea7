"""The run's heading, regions and call paths. The page refers to both by their index in the run."""

from dataclasses import asdict

import numpy as np

from opari_py.analysis import quality
from opari_py.analysis.totals import Totals
from opari_py.analysis.trace.spans import activity_of, nanoseconds
from opari_py.analysis.views import Row, by_region, outside_regions_s, thread_label
from opari_py.measurement.model import Run
from opari_py.model.metrics import metric_named
from opari_py.output import census_report, circumstances
from opari_py.output.html_report.packing import Block
from opari_py.output.text_report import NEGLIGIBLE

MOST_NOTES = 200


def heading(run: Run) -> Block:
    left_open = quality.open_paths(run)
    return {
        "program": run.processes[0].program,
        "folder": str(run.folder),
        "started_ms": run.started_ns // 10**6,
        "wall_s": run.wall_s,
        "ranks": len({process.rank for process in run.processes}),
        "processes": len(run.processes),
        "threads": len(run.threads),
        "hosts": len({process.host for process in run.processes}),
        "first_host": run.processes[0].host,
        "complete": run.complete,
        "within": run.within,
        "circumstances": circumstances.in_words(run),
        "census": census_report.headline(run),
        "unmeasured": [census_report.in_words(each) for each in census_report.left_out(run)],
        "overhead": asdict(quality.overhead(run)),
        "units": {metric.name: metric.unit for metric in map(metric_named, run.metrics)},
        "problems": [problem.message for problem in run.problems[:MOST_NOTES]],
        "problem_count": len(run.problems),
        "open": [{"thread": thread_label(run, each.thread), "path": each.path} for each in left_open[:MOST_NOTES]],
        "open_count": len(left_open),
    }


def regions(run: Run) -> list[Block]:
    """A region that no thread visited has no figures."""
    entries: list[Block] = [
        {
            "id": region.id,
            "label": region.label,
            "group": region.group,
            "activity": activity_of(region).name.lower(),
            "function": region.function,
            "file": region.file,
            "line": region.line,
            "end_line": region.end_line,
            "counted": "count" in region.flags,
        }
        for region in run.regions
    ]
    left_open, cut_short = quality.open_regions(run), quality.regions_where(run, run.nodes.cut_short)
    for row in by_region(run):
        marks = {"open": row.key in left_open, "cut_short": row.key in cut_short}
        entries[row.key] |= asdict(row.figures) | marks | {"imbalance": _imbalance(row)}
    return entries


def _imbalance(row: Row) -> float | None:
    return row.imbalance() if row.busy_s().sum() >= NEGLIGIBLE * row.figures.inclusive_s else None


def paths(run: Run) -> Block:
    totals = Totals(run, run.nodes.path)
    sums = np.zeros((4, len(run.paths)), np.int64)
    sums[:, totals.keys] = totals.visits, *map(nanoseconds, (totals.exclusive_s, totals.wait_s)), totals.untimed
    return {
        "parent": np.array([path.parent for path in run.paths], np.int64),
        "region": np.array([path.region for path in run.paths], np.int64),
        **dict(zip(("visits", "work_ns", "wait_ns", "untimed"), sums, strict=True)),
        "outside_s": float(outside_regions_s(run).sum()),
    }
