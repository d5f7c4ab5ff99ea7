"""A Cube4 file, for Cube.

It is a tar file of one XML description and, for each metric, a matrix of call paths by threads.
"""

import struct
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import numpy as np
from numpy.typing import NDArray

from opari_py import __version__
from opari_py.analysis.views import outside_regions_s
from opari_py.files import writing_output
from opari_py.measurement.model import NO_PARENT, Run
from opari_py.model.metrics import Adding, MetricUnit, metric_named
from opari_py.model.progress import Progress
from opari_py.output import scorep_terms as terms
from opari_py.wording import printable

_SPARSE_INDEX = 1
_UNITS = {MetricUnit.SECONDS: "sec", MetricUnit.BYTES: "bytes", MetricUnit.COUNT: "occ"}


@dataclass(frozen=True, slots=True)
class _CubeMetric:
    """`values` has one for each node, and `at_root` one for each thread."""

    name: str
    title: str
    unit: str
    values: NDArray[np.generic]
    at_root: NDArray[np.generic] | int = 0
    kind: str = "FLOAT"  # of 64 bits, like DOUBLE, which cube_info prints without decimals


def write(run: Run, path: Path, progress: Progress) -> None:
    metrics, walk = list(_metrics(run)), list(_walk(run))
    order = [each for each in walk if each is not None]
    with writing_output(path) as file, tarfile.open(fileobj=file, mode="w|", format=tarfile.USTAR_FORMAT) as archive:
        _add(archive, "anchor.xml", (line.encode() + b"\n" for line in _anchor(run, metrics, walk)))
        for number, metric in enumerate(metrics):
            heading = b"CUBEX.INDEX" + struct.pack("<ihBi", 1, 0, _SPARSE_INDEX, len(order))
            _add(archive, f"{number}.index", iter((heading, np.arange(len(order), dtype="<i4").tobytes())))
            _add(archive, f"{number}.data", _rows(run, metric, order))
            progress(number + 1, len(metrics))


def _add(archive: tarfile.TarFile, name: str, pieces: Iterator[bytes]) -> None:
    with tempfile.TemporaryFile() as spool:
        spool.writelines(pieces)
        member = tarfile.TarInfo(name)
        member.size = spool.tell()
        spool.seek(0)
        archive.addfile(member, spool)


def _metrics(run: Run) -> Iterator[_CubeMetric]:
    """All are exclusive. Cube adds them up along the tree."""
    nodes, is_main = run.nodes, np.array([thread.is_main for thread in run.threads])
    yield _CubeMetric("time", "Time", "sec", nodes.exclusive_s + nodes.wait_s, outside_regions_s(run))
    yield _CubeMetric("wait", "Waiting", "sec", nodes.wait_s)
    yield _CubeMetric("visits", "Visits", "occ", nodes.visits, is_main, "UINT64")
    if nodes.untimed.any():
        yield _CubeMetric(
            "untimed_visits", "Visits that were throttled, and are not in Time", "occ", nodes.untimed, 0, "UINT64"
        )
    for index, metric in enumerate(map(metric_named, run.metrics)):
        chosen = run.values.metric == index
        values = np.bincount(run.values.node[chosen], run.values.sum[chosen], len(nodes)) / metric.divisor
        if metric.adding is not Adding.PEAK:
            own = _less_children(run, values) if metric.adding is Adding.NESTED else values
            yield _CubeMetric(metric.name, metric.name, _UNITS[metric.unit], own)


def _less_children(run: Run, inclusive: NDArray[np.generic]) -> NDArray[np.generic]:
    """A counter's reading includes the regions nested on the same thread."""
    nodes, count = run.nodes, len(run.threads)
    keys, first = np.unique(nodes.path.astype(np.int64) * count + nodes.thread, return_index=True)
    parents = np.array([path.parent for path in run.paths], np.int64)[nodes.path] * count + nodes.thread
    at = np.minimum(np.searchsorted(keys, parents), len(keys) - 1)
    is_nested = keys[at] == parents
    own = inclusive.astype(np.float64)
    np.subtract.at(own, first[at[is_nested]], own[is_nested].copy())
    return own


def _walk(run: Run) -> Iterator[int | None]:
    """Call paths depth first, from the root, NO_PARENT; None after each one's children."""
    children = defaultdict(list)
    for number, path in enumerate(run.paths):
        children[path.parent].append(number)
    pending: list[int | None] = [NO_PARENT]
    while pending:
        yield (current := pending.pop())
        if current is not None:
            pending += (None, *reversed(children[current]))


def _rows(run: Run, metric: _CubeMetric, order: list[int]) -> Iterator[bytes]:
    yield b"CUBEX.DATA"
    by_path = np.argsort(run.nodes.path, kind="stable")
    bounds = np.searchsorted(run.nodes.path[by_path], np.arange(len(run.paths) + 1))
    for path in order:
        row = np.zeros(len(run.threads), "<f8" if metric.kind == "FLOAT" else "<u8")
        if path == NO_PARENT:
            row[:] = metric.at_root
        else:
            nodes = by_path[bounds[path] : bounds[path + 1]]
            np.add.at(row, run.nodes.thread[nodes], metric.values[nodes].astype(row.dtype))
        yield row.tobytes()


def _elements(**texts: object) -> str:
    return "".join(f"<{tag}>{escape(printable(str(text)))}</{tag}>" for tag, text in texts.items())


def _anchor(run: Run, metrics: list[_CubeMetric], walk: list[int | None]) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<cube version="4.4">'
    yield f'<attr key="Creator" value="opari-py {__version__}"/>\n<attr key="Complete" value="{run.complete}"/>'
    yield "<doc>\n<mirrors>\n</mirrors>\n</doc>\n<metrics>"
    for number, metric in enumerate(metrics):
        yield f'<metric id="{number}" type="EXCLUSIVE">'
        yield _elements(
            disp_name=metric.title, uniq_name=metric.name, dtype=metric.kind, uom=metric.unit, url="", descr=""
        )
        yield {"time": "", "wait": "</metric>\n</metric>"}.get(metric.name, "</metric>")  # waiting is a part of time
    yield "</metrics>\n<program>"
    described = [
        (terms.file(each), each.line, each.end_line, terms.name(each), terms.paradigm(each), terms.cube_role(each))
        for each in run.regions
    ]
    described.append(("", 0, 0, run.processes[0].program, "user", "artificial"))
    for number, (file, line, end_line, name, paradigm, role) in enumerate(described):
        yield f'<region id="{number}" mod={quoteattr(printable(file))} begin="{line or -1}" end="{end_line or -1}">'
        yield _elements(name=name, mangled_name=name, paradigm=paradigm, role=role, url="", descr="") + "</region>"
    number = 0
    for path in walk:
        callee = len(run.regions) if path is None or path == NO_PARENT else run.paths[path].region
        yield "</cnode>" if path is None else f'<cnode id="{number}" calleeId="{callee}">'
        number += path is not None
    yield "</program>\n<system>"
    yield from _system(run)
    yield "<topologies>\n</topologies>\n</system>\n</cube>"


def _system(run: Run) -> Iterator[str]:
    """Threads keep the run's order, which is that of the matrices' columns; so a host may appear more than once."""
    yield '<systemtreenode Id="0">' + _elements(name="machine", **{"class": "machine"})
    by_host = groupby(enumerate(run.threads), lambda pair: run.processes[pair[1].process].host)
    for node, (host, on_host) in enumerate(by_host, 1):
        yield f'<systemtreenode Id="{node}">' + _elements(name=host, **{"class": "node"})
        for process, threads in groupby(on_host, lambda pair: pair[1].process):
            yield f'<locationgroup Id="{process}">' + _elements(
                name=f"MPI Rank {run.processes[process].rank}", rank=process, type="process"
            )
            for number, thread in threads:
                about = _elements(name=f"Thread {thread.number}", rank=thread.number, type="thread")
                yield f'<location Id="{number}">{about}</location>'
            yield "</locationgroup>"
        yield "</systemtreenode>"
    yield "</systemtreenode>"
