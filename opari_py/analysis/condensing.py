"""Sums a part of a large run over its threads, and keeps of each thread only what one view's text shows."""

from dataclasses import fields, replace
from typing import TypeVar

import numpy as np

from opari_py.analysis.grouping import combined
from opari_py.analysis.path_sums import sum_by
from opari_py.analysis.quality import probed_visits
from opari_py.analysis.totals import number_rows
from opari_py.analysis.views import busy_s, keys_of_view, sum_of_own_s
from opari_py.measurement.model import NO_KEY, Busy, Columns, Condensed, Counts, Flags, Run, ThreadSums

Table = TypeVar("Table", bound=Columns)

CONDENSED_VIEWS = ("region", "construct", "callpath", "group")
_EXTREMES = {"min_s": np.fmin, "max_s": np.fmax, "entered_s": np.fmax, "largest": np.maximum}
_BY_PEER = ("bytes_sent", "bytes_received")


def condense(view: str, run: Run) -> Run:
    """A row's `thread` is then one of those that it stands for. Nodes that were left open stay by themselves."""
    nodes, (keys, outermost) = run.nodes, keys_of_view(run, view)
    if outermost is not None:
        nodes = replace(nodes, in_own_construct=~outermost, in_own_group=~outermost)
    has_finished = np.array([run.processes[thread.process].finished for thread in run.threads], np.bool_)[nodes.thread]
    flags = (has_finished, nodes.wait_unknown, nodes.cut_short, nodes.in_own_construct, nodes.open)
    kinds = nodes.path.astype(np.int64) << len(flags) | sum(
        flag.view(np.uint8) << bit for bit, flag in enumerate(flags)
    )
    summed, row = _summed(nodes, combined(nodes.thread * (nodes.open & ~has_finished), kinds))
    is_by_peer = np.array([name in _BY_PEER for name in run.metrics], np.bool_)[run.values.metric]
    values = replace(
        run.values, node=row[run.values.node].astype(np.int32), key=np.where(is_by_peer, NO_KEY, run.values.key)
    )
    samples, shares = run.samples, run.shares
    return replace(
        run,
        nodes=summed,
        values=_summed(values, combined(values.node, values.metric, values.key))[0],
        samples=_summed(samples, combined(samples.path, samples.frame, samples.state))[0],
        shares=_summed(shares, combined(shares.path, shares.caller))[0],
        condensed=Condensed(
            ThreadSums(sum_of_own_s(run), *probed_visits(run)), _busy(run, keys.astype(np.int64), outermost)
        ),
    )


def _summed(table: Table, keys: Counts) -> tuple[Table, Counts]:
    """A row for each key, and the new row of each old one. Indices and flags are those of any row with that key."""
    distinct, row = number_rows(keys)
    examples = np.zeros(len(distinct), np.int64)
    examples[row] = np.arange(len(row))
    summed = table.pick(examples)
    for name in (field.name for field in fields(table)):
        column, sums = getattr(table, name), getattr(summed, name)
        if name in _EXTREMES:
            _EXTREMES[name].at(sums, row, column)
        elif column.itemsize == np.dtype(np.int64).itemsize:
            sums[:] = 0
            np.add.at(sums, row, column)
    return summed, row


def _busy(run: Run, keys: Counts, outermost: Flags | None) -> tuple[Busy, ...]:
    nodes, count = run.nodes, len(run.threads)
    cells, row = number_rows(keys * count + nodes.thread)
    columns = (nodes.inclusive_s if outermost is None else nodes.inclusive_s * outermost, nodes.wait_s, nodes.forking_s)
    seconds = busy_s(*(sum_by(row, column, len(cells)) for column in columns)).astype(np.float32)
    path = np.zeros(len(cells), np.int64)
    path[row] = nodes.path
    starts = np.flatnonzero(np.diff(cells // max(count, 1), prepend=-1))
    return tuple(map(Busy, path[starts].tolist(), np.split(seconds, starts[1:])))
