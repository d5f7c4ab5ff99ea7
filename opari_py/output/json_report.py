"""A run as JSON. `regions` is always there; another view adds a list of its own."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from opari_py.analysis import quality
from opari_py.analysis.devices import by_device
from opari_py.analysis.totals import Figures
from opari_py.analysis.views import VIEWS, Row, by_region, outside_regions_s
from opari_py.measurement.devices import devices_of, shown_device
from opari_py.measurement.model import Region, Run, Thread
from opari_py.model.metrics import metric_named
from opari_py.model.roles import RegionRole
from opari_py.output import OWN_VIEWS, PLACE_FIELDS, census_report, circumstances, device_report, own_view

SCHEMA = 1
# These stand beside the times; any other metric goes under `metrics`.
NAMED_METRICS = ("bytes_sent", "bytes_received", "bytes_to_device", "bytes_from_device", "kernel_s")


def render(run: Run, view: str) -> Iterator[str]:
    """An entry a line, so that a large run is never held as one text."""
    parts = own_view(view).json_parts(run) if view in OWN_VIEWS else {}
    yield json.dumps(summary(run))[:-1]
    yield from _list("regions", region_entries(run))
    if view in OWN_VIEWS:
        for name, part in parts.items():
            yield from _list(name, iter(part)) if isinstance(part, list) else [f',\n"{name}": {json.dumps(part)}']
    elif view == "device":
        yield from _list("devices", _device_entries(run))
    elif view != "region":
        yield from _list(f"{view}s", (_entry(run, row, view) for row in VIEWS[view](run)))
    yield "}\n"


def _list(name: str, entries: Iterator[dict[str, Any]]) -> Iterator[str]:
    yield f',\n"{name}": ['
    for number, entry in enumerate(entries):
        yield (",\n " if number else "\n ") + json.dumps(entry)
    yield "]"


def summary(run: Run) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "complete": run.complete,
        "wall_s": run.wall_s,
        "outside_s": float(outside_regions_s(run).sum()),
        "compile_s": float(run.nodes.exclusive_s[np.isin(run.nodes.region, _compilers(run))].sum()),
        **({"within": run.within} if run.within else {}),
        "folded_paths": len(run.folded_paths),
        "overhead": asdict(quality.overhead(run)),
        "problems": [
            {"code": problem.code, "file": problem.file, "message": problem.message} for problem in run.problems
        ],
        "open": [
            {**thread_fields(run, entry.thread), "path": [region.id for region in run.regions_along(entry.path)]}
            for entry in quality.open_paths(run)
        ],
        "processes": [
            {
                "rank": process.rank,
                "process": process.number,
                **{name: getattr(process, name) for name in ("pid", "host", "program", "start_s", "end_s", "finished")},
                **under_what,
            }
            for process, under_what in zip(run.processes, circumstances.process_fields(run), strict=True)
        ],
        "directives": census_report.fields(run),
        "sources": circumstances.source_entries(run),
    }


def _compilers(run: Run) -> list[int]:
    """`regions` lists only what stands in the program, so the time of these has a field of its own."""
    return [index for index, region in enumerate(run.regions) if region.role is RegionRole.COMPILER]


def region_entries(run: Run) -> Iterator[dict[str, Any]]:
    marks = {"open": quality.open_regions(run), "cut_short": quality.regions_where(run, run.nodes.cut_short)}
    lists: dict[int, dict[str, list[Any]]] = defaultdict(dict)
    for work in by_device(run):
        lists[work.region].setdefault("devices", []).append(device_report.fields(run, work) | work.figures)
    for region, metric in sorted(run.unknown):
        lists[region].setdefault("unknown", []).append(metric_named(metric).name)
    compilers = _compilers(run)
    for row in (row for row in by_region(run) if row.key not in compilers):
        entry = _entry(run, row, "region") | lists.get(row.key, {})
        yield entry | {mark: True for mark, regions in marks.items() if row.key in regions}


def _device_entries(run: Run) -> Iterator[dict[str, Any]]:
    for process in run.processes:
        for number, device in sorted(devices_of(process).items()):
            about = {"api": device.api, "type": device.type, "timing": device.timing}
            yield {
                "rank": process.rank,
                "process": process.number,
                "device": shown_device(number),
            } | about


def _entry(run: Run, row: Row, view: str) -> dict[str, Any]:
    if row.thread:
        own = {"flush_s": row.thread.flush_s} | circumstances.usage_fields(row.thread)
        return thread_fields(run, row.thread) | figure_fields(row.figures) | own
    entry = region_fields(row.region) if row.region else {view: row.label}
    if view == "callpath":
        entry |= {"depth": row.depth, "path": [region.id for region in run.regions_along(row.key)]}
        entry |= {"folded": True} if row.key in run.folded_paths else {}
    threads = [thread_fields(run, thread) | figure_fields(figures) for thread, figures in row.threads()]
    return entry | figure_fields(row.figures) | {"imbalance": row.imbalance(), "threads": threads}


def region_fields(region: Region) -> dict[str, Any]:
    fields = {name: getattr(region, name) for name in ("id", *PLACE_FIELDS)}
    return fields | {"module": region.module} if region.module else fields


def thread_fields(run: Run, thread: Thread) -> dict[str, Any]:
    return {"rank": thread.rank, "process": run.processes[thread.process].number, "thread": thread.number}


def figure_fields(figures: Figures) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "visits": figures.visits,
        "inclusive_s": figures.inclusive_s,
        "exclusive_s": figures.exclusive_s,
        "wait_s": figures.wait_s,
        "min_s": figures.min_s,
        "max_s": figures.max_s,
    }
    if not figures.wait_measured:
        fields["wait_measured"] = False
    if figures.untimed_visits:
        fields |= {"throttled": True, "untimed_visits": figures.untimed_visits}
    for name, amount in figures.metrics.items():
        (fields if name in NAMED_METRICS else fields.setdefault("metrics", {}))[name] = amount
    return fields
