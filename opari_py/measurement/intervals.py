"""A profile's figures over time. The runtime's side is runtime/core/intervals.c."""

import numpy as np

from opari_py.measurement import layout
from opari_py.measurement.cells import Cells
from opari_py.measurement.header import Header
from opari_py.measurement.layout import Records
from opari_py.measurement.model import NO_PARENT, Counts, Flags, Indices, Intervals, Nodes

_HIGHEST_LEVEL = 40


def read_intervals(cells: Cells, header: Header, region_of: dict[int, int], tick_s: float) -> Intervals:
    """Those in which something happened. A series that a kill caught while its intervals were joined is left out."""
    _, stored = cells.tagged(layout.INTERVALS, layout.INTERVALS_CELL)
    if not len(stored):
        return Intervals.empty()
    known = {0: NO_PARENT, **region_of}
    series, of_cell = np.unique(stored["region"], return_inverse=True)
    highest = np.zeros(len(series), np.int64)
    np.maximum.at(highest, of_cell, stored["level"])
    is_sound = (highest <= _HIGHEST_LEVEL) & np.isin(series, list(known))
    is_sound[of_cell[stored["level"] != highest[of_cell]]] = False
    stored = stored[is_sound[of_cell]]

    sums = stored["sums"].reshape(-1)
    number = (stored["first"][:, None] + np.arange(layout.INTERVALS_IN_CELL)).reshape(-1)
    width_s = (header.interval_ticks * tick_s * 2.0 ** stored["level"]).repeat(layout.INTERVALS_IN_CELL)
    region = np.array([known[cell] for cell in stored["region"].tolist()], np.int32).repeat(layout.INTERVALS_IN_CELL)
    figures = (sums["work"] * tick_s, sums["wait"] * tick_s, sums["visits"].copy())
    intervals = Intervals(np.zeros(len(sums), np.int32), region, number * width_s, (number + 1) * width_s, *figures)
    return intervals.pick((np.minimum.reduce(figures) >= 0) & (np.maximum.reduce(figures) > 0))


def last_stretches(
    header: Header, threads: Records, region: Indices, is_waiting: Flags, lane_ends: Counts, tick_s: float
) -> Intervals:
    """What no probe came to hand in: each thread's time after its last one, in the region that it was in."""
    start_s, end_s = (
        (ticks - header.first_ticks).astype(np.float64) * tick_s for ticks in (threads["last"], lane_ends)
    )
    none, length_s = np.zeros(len(threads), np.int32), end_s - start_s
    figures = (length_s * ~is_waiting, length_s * is_waiting, none.astype(np.int64))
    return Intervals(none, region, start_s, end_s, *figures).pick((region != NO_PARENT) | (threads["member"] == 0))


def one_interval(threads: Records, nodes: Nodes, life_s: float) -> Intervals:
    """A process that ends within its first interval records none."""
    is_main = threads["member"][nodes.thread] == 0
    outside_s = max(life_s - (nodes.exclusive_s + nodes.wait_s)[is_main].sum(), 0)
    columns = zip((nodes.exclusive_s, nodes.wait_s, nodes.visits), (outside_s, 0, 0), strict=True)
    region, zeros = np.append(nodes.region, np.int32(NO_PARENT)), np.zeros(len(nodes) + 1)
    return Intervals(zeros.astype(np.int32), region, zeros, zeros + life_s, *(np.append(*pair) for pair in columns))
