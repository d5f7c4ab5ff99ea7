"""Writes what a running program recorded between two moments as a run of its own.

A profile's cells keep their numbers while it grows, so the later copy less the earlier one is again a profile.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from opari_py.measurement import layout
from opari_py.measurement.callers import settle_shares
from opari_py.measurement.cells import Cells
from opari_py.measurement.folder import files_by_run
from opari_py.measurement.header import DamagedFile, Header, read_header
from opari_py.measurement.layout import Records
from opari_py.measurement.profile_file import close_open_nodes, lane_ends
from opari_py.measurement.tally_kinds import TallyKind

# By tag: the record, and those of its fields that only add up.
_SUMS = {
    layout.NODE: (layout.NODE_CELL, ("visits", "untimed", "inclusive", "work", "wait", "startup", "forking")),
    layout.SHARE: (layout.SHARE_CELL, ("visits", "inclusive", "work", "wait")),
    layout.VALUE: (layout.VALUE_CELL, ("count", "sum")),
    layout.TALLY: (layout.TALLY_CELL, ("count", "ticks", "amount")),
    layout.HOLDS: (layout.HOLDS_CELL, ("count", "ticks")),
    layout.USAGE: (layout.USAGE_CELL, ("cpu_ns", "delay_ns", "preemptions")),
}
_NO_SHORTEST = -1


@dataclass(frozen=True, slots=True)
class Moment:
    """A folder with copies of a run's profiles. `own` is the header of the process that took them."""

    folder: Path
    own: Header


def take_moment(run: Path, token: str, pid: int, into: Path) -> Moment:
    """The process `pid` must just have brought its header up to date. Raises OSError if it has no profile."""
    into.mkdir()
    for file in files_by_run(run).get(token, ()):
        if file.suffix == ".profile":
            shutil.copyfile(file, into / file.name)
    own = [header for header in _headers(into) if header.pid == pid]
    if not own:
        raise FileNotFoundError(f"this process has no profile in {run}")
    return Moment(into, max(own, key=lambda header: header.latest_ns))


def write_stretch(start: Moment, end: Moment, folder: Path, program: str) -> None:
    """Processes that recorded nothing in between are left out. The one that took the moments is called `program`."""
    folder.mkdir(parents=True)
    earlier = {header.file.name: header for header in _headers(start.folder)}
    for header in _headers(end.folder):
        profile, is_own = _Profile(header, end.own), header.file.name == end.own.file.name
        if before := earlier.get(header.file.name):
            profile.subtract(_Profile(before, start.own), start.own)
        if profile.drop_unused() or is_own:
            if is_own:
                profile.header["program"] = program.encode()
            (folder / header.file.name).write_bytes(profile.data)


def _headers(folder: Path) -> list[Header]:
    headers = []
    for file in folder.iterdir():
        try:
            headers.append(read_header(file))
        except DamagedFile:
            continue  # Its process is only just starting.
    return headers


class _Profile:
    """A copy that can be changed, of a profile at the moment that `clock` was written, with no region left open."""

    def __init__(self, header: Header, clock: Header) -> None:
        cells = Cells(header)
        self.data = bytearray(cells.all(np.dtype((np.void, layout.CELL_SIZE))).tobytes())
        self.header = np.frombuffer(self.data, layout.HEADER, 1)
        self.ticks_off = header.ticks_off(clock.latest_ticks)
        self.header["chunk_size"] = 0
        if not header.finished and Path(f"/proc/{header.pid}").exists():  # such as a worker of a pool that stays
            self.header[["finished", "latest_ticks", "latest_ns"]] = (1, clock.latest_ticks, clock.latest_ns)
        if self.header["finished"]:
            self._close_regions(cells)
        settle_shares(self.cells(layout.SHARE_CELL), self.cells(layout.NODE_CELL), self.numbers(layout.SHARE))
        # The shortest and the longest visit may be earlier ones. Those of the other regions would pass for all.
        nodes, numbers = self.cells(layout.NODE_CELL), self.numbers(layout.NODE)
        nodes["shortest"][numbers], nodes["longest"][numbers] = _NO_SHORTEST, 0

    def cells(self, kind: np.dtype[np.void]) -> Records:
        """All of them, whatever their tags, so that a cell's number is its index."""
        return np.frombuffer(self.data, kind)

    def numbers(self, tag: int) -> Records:
        numbers = np.flatnonzero(self.cells(layout.PATH_CELL)["tag"] == tag)
        return numbers[numbers >= layout.HEADER_CELLS]

    def _close_regions(self, cells: Cells) -> None:
        thread_numbers, threads = cells.tagged(layout.THREAD, layout.THREAD_CELL)
        numbers, nodes = cells.tagged(layout.NODE, layout.NODE_CELL)
        is_known = np.isin(nodes["thread"], thread_numbers)
        numbers, nodes = numbers[is_known], nodes[is_known]
        left, ends = lane_ends(cells, threads, max([*self.header["latest_ticks"].tolist(), *threads["last"].tolist()]))
        close_open_nodes(nodes, np.searchsorted(thread_numbers, nodes["thread"]).astype(np.int32), threads, ends, left)
        nodes["depth"] = 0
        self.cells(layout.NODE_CELL)[numbers] = nodes

    def subtract(self, before: "_Profile", start: Header) -> None:
        if not before.header["finished"]:  # It had died already.
            self.cells(layout.NODE_CELL)["tag"][self.numbers(layout.NODE)] = 0
            return
        for tag, (kind, sums) in _SUMS.items():
            numbers = before.numbers(tag)
            for name in sums:
                column = self.cells(kind)[name]
                column[numbers] = np.maximum(column[numbers] - before.cells(kind)[name][numbers], 0)
        for tag in (layout.LOOP_VISIT, layout.STEPS):
            self.cells(layout.PATH_CELL)["tag"][before.numbers(tag)] = 0
        self._subtract_sole_callers(before)
        self._settle_what_is_no_sum(before)
        self._begin_at(start, before)

    def _subtract_sole_callers(self, before: "_Profile") -> None:
        """A node gets its first share only with its second caller, and that share has all that came before."""
        shares, new = (
            self.cells(layout.SHARE_CELL),
            np.setdiff1d(self.numbers(layout.SHARE), before.numbers(layout.SHARE)),
        )
        new = new[np.isin(shares["node"][new], before.numbers(layout.NODE))]
        node = before.cells(layout.NODE_CELL)[shares["node"][new]]
        for name in _SUMS[layout.SHARE][1]:
            earlier = node[name] + node["untimed"] * (name == "visits")
            shares[name][new] -= earlier * (shares["caller"][new] == node["caller"])

    def _settle_what_is_no_sum(self, before: "_Profile") -> None:
        values, numbers = self.cells(layout.VALUE_CELL), before.numbers(layout.VALUE)
        values["largest"][numbers] = np.minimum(values["largest"][numbers], values["sum"][numbers])
        tallies, numbers = self.cells(layout.TALLY_CELL), before.numbers(layout.TALLY)
        numbers = numbers[tallies["kind"][numbers] != TallyKind.LOOPS]  # Its detail is the latest schedule.
        tallies["detail"][numbers] -= before.cells(layout.TALLY_CELL)["detail"][numbers]

    def _begin_at(self, start: Header, before: "_Profile") -> None:
        header = self.header
        header["realtime_ns"] += start.latest_ns - header["first_ns"]
        header[["first_ticks", "first_ns", "loaded_ns"]] = (start.latest_ticks, start.latest_ns, start.latest_ns)
        # The system's accounts are taken only by a process that finishes.
        header["cpu_ns"] = np.where(before.header["cpu_ns"], header["cpu_ns"] - before.header["cpu_ns"], 0)
        threads, numbers = self.cells(layout.THREAD_CELL), self.numbers(layout.THREAD)
        threads["last"][numbers] = np.maximum(threads["last"][numbers], start.latest_ticks)
        threads["off_seen"][numbers] = np.maximum(threads["off_seen"][numbers], before.ticks_off)
        threads["flush_time"][numbers] = 0

    def drop_unused(self) -> bool:
        """Frees the cells of whatever took no part. False if no region did."""
        nodes, tallies = self.cells(layout.NODE_CELL), self.cells(layout.TALLY_CELL)
        threads, paths = self.cells(layout.THREAD_CELL), self.cells(layout.PATH_CELL)
        visited = self._keep(layout.NODE, nodes["visits"] + nodes["untimed"] + nodes["inclusive"] > 0)
        counted = self._keep(layout.TALLY, tallies["count"] + tallies["ticks"] > 0)
        self._keep(layout.VALUE, self.cells(layout.VALUE_CELL)["count"] > 0)
        self._keep(layout.THREAD, self._marked(nodes["thread"][visited]) | (threads["member"] == 0))
        is_used = self._marked(np.concatenate((nodes["path"][visited], tallies["path"][counted])))
        for number in self.numbers(layout.PATH)[::-1].tolist():  # A parent precedes its children.
            is_used[paths["parent"][number]] |= is_used[number]
        self._keep(layout.REGION, self._marked(paths["region"][self._keep(layout.PATH, is_used)]))
        return bool(len(visited))

    def _marked(self, numbers: Records) -> Records:
        return np.isin(np.arange(len(self.data) // layout.CELL_SIZE), numbers)

    def _keep(self, tag: int, is_kept: Records) -> Records:
        numbers = self.numbers(tag)
        self.cells(layout.PATH_CELL)["tag"][numbers[~is_kept[numbers]]] = 0
        kept: Records = numbers[is_kept[numbers]]
        return kept
