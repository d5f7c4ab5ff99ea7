"""The archive's global definitions. A thread's index is that of its location too."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import _otf2

from opari_py.analysis.trace.device_work import DeviceLane
from opari_py.measurement.communicators import OTHER_JOB, Communicators
from opari_py.measurement.devices import device_name
from opari_py.measurement.model import Region, Run
from opari_py.output import scorep_terms as terms
from opari_py.wording import printable

_MACHINE = 0


class Attribute(IntEnum):
    """Of work on a device."""

    LAUNCHED_BY = 0
    LAUNCHED_AT = 1
    BYTES = 2


@dataclass(slots=True)
class Location:
    name: str
    group: int
    is_device: bool = False
    events: int = 0


def _constant(prefix: str, words: str) -> Any:
    return getattr(_otf2, f"{prefix}_{words.upper().replace(' ', '_')}")


class Definitions:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.communicators = Communicators(run)
        self.locations = [
            Location(f"OMP thread {each.number}" if each.number else "Master thread", each.process)
            for each in run.threads
        ]
        # A name, a process, and for a device the group that made it.
        self._groups: list[tuple[str, int, int | None]] = [
            (f"MPI Rank {process.rank}" + f" process {process.number}" * bool(process.number), number, None)
            for number, process in enumerate(run.processes)
        ]
        self._regions: dict[tuple[str, str, str, Region | None], int] = {}
        self._references: list[int] = []
        self._locations_in: Counter[int] = Counter()
        self._teams: dict[tuple[int, ...], int] = {}
        self._end_ns = 0
        self._rank_locations = self._locate_ranks()

    def _locate_ranks(self) -> list[int]:
        """Each rank's first thread. A missing rank gets an empty location, so that ranks keep their numbers."""
        run, found = self.run, {}
        for index, thread in reversed(list(enumerate(run.threads))):
            if any(note.startswith("communicator") for note in run.processes[thread.process].notes[:4]):
                found[thread.rank] = index
        size = 1 + max((max(group) for each in self.communicators.all for group in each.groups), default=-1)
        for rank in range(size):
            if rank not in found:
                found[rank] = len(self.locations)
                self.locations.append(Location("Master thread", len(self._groups)))
                self._groups.append((f"MPI Rank {rank} (missing)", 0, None))
        return [found[rank] for rank in range(size)]

    def add_device_lane(self, lane: DeviceLane) -> int:
        group = (device_name(lane.device), lane.process, lane.process)
        if group not in self._groups:
            self._groups.append(group)
        self.locations.append(Location(lane.name, self._groups.index(group), is_device=True))
        return len(self.locations) - 1

    def reference(self, location: int) -> int:
        """The location's id, as Score-P makes it. Scalasca takes it for the id of the thread's implicit task."""
        for each in self.locations[len(self._references) :]:
            self._references.append(self._locations_in[each.group] << 32 | each.group)
            self._locations_in[each.group] += 1
        return self._references[location]

    def note_events(self, location: int, count: int, last_ns: int) -> None:
        self.locations[location].events = count
        self._end_ns = max(self._end_ns, last_ns)

    def region(self, region: Region | None, name: str, role: str) -> int:
        paradigm = terms.paradigm(region) if region else "openmp"
        return self._regions.setdefault((name, role, paradigm, region), len(self._regions))

    def program(self, name: str) -> int:
        return self._regions.setdefault((name, "artificial", "user", None), len(self._regions))

    def team(self, members: tuple[int, ...]) -> int:
        """Teams are communicators, numbered after MPI's."""
        return len(self.communicators.all) + self._teams.setdefault(members, len(self._teams))

    def write(self, writer: Any) -> None:
        strings: dict[str, int] = {}

        def string(text: str) -> int:
            if text not in strings:
                strings[text] = len(strings)
                _otf2.GlobalDefWriter_WriteString(writer, strings[text], printable(text))
            return strings[text]

        _otf2.GlobalDefWriter_WriteClockProperties(writer, 10**9, 0, self._end_ns, self.run.started_ns)
        string("")
        for name, paradigm, kind in (("MPI", "mpi", "process"), ("OpenMP", "openmp", "thread fork join")):
            _otf2.GlobalDefWriter_WriteParadigm(
                writer, _constant("PARADIGM", paradigm), string(name), _constant("PARADIGM_CLASS", kind)
            )
        for attribute in Attribute if any(location.is_device for location in self.locations) else ():
            form = _otf2.TYPE_LOCATION if attribute is Attribute.LAUNCHED_BY else _otf2.TYPE_UINT64
            _otf2.GlobalDefWriter_WriteAttribute(writer, attribute, string(attribute.name.lower()), string(""), form)
        self._write_system(writer, string)
        for (name, role, paradigm, region), number in self._regions.items():
            place = (string(terms.file(region)), region.line, region.end_line) if region else (string(""), 0, 0)
            names = (string(name), string(name), string(region.function if region else ""))
            kinds = (_constant("REGION_ROLE", role), _constant("PARADIGM", paradigm), _otf2.REGION_FLAG_NONE)
            _otf2.GlobalDefWriter_WriteRegion(writer, number, *names, *kinds, *place)
        self._write_communicators(writer, string)

    def _write_system(self, writer: Any, string: Callable[[str], int]) -> None:
        processes = self.run.processes
        hosts = {host: number for number, host in enumerate(dict.fromkeys(each.host for each in processes), 1)}
        _otf2.GlobalDefWriter_WriteSystemTreeNode(
            writer, _MACHINE, string("machine"), string("machine"), _otf2.UNDEFINED_SYSTEM_TREE_NODE
        )
        for host, number in hosts.items():
            _otf2.GlobalDefWriter_WriteSystemTreeNode(writer, number, string(host), string("node"), _MACHINE)
        for number, (name, process, maker) in enumerate(self._groups):
            kind = _constant("LOCATION_GROUP_TYPE", "process" if maker is None else "accelerator")
            made_by = _otf2.UNDEFINED_LOCATION_GROUP if maker is None else maker
            _otf2.GlobalDefWriter_WriteLocationGroup(
                writer, number, string(name), kind, hosts[processes[process].host], made_by
            )
        for number, location in enumerate(self.locations):
            kind = _constant("LOCATION_TYPE", "accelerator stream" if location.is_device else "cpu thread")
            _otf2.GlobalDefWriter_WriteLocation(
                writer, self.reference(number), string(location.name), kind, location.events, location.group
            )

    def _without_gaps(self, ranks: tuple[int, ...]) -> tuple[int, ...]:
        """A missing rank stands in for a member that is not known, so that the others keep their places."""
        if OTHER_JOB not in ranks:
            return ranks
        known = set(ranks)
        missing = (
            rank for rank, at in enumerate(self._rank_locations) if at >= len(self.run.threads) and rank not in known
        )
        filled = (next(missing, OTHER_JOB) if rank == OTHER_JOB else rank for rank in ranks)
        return tuple(rank for rank in filled if rank != OTHER_JOB)

    def _write_communicators(self, writer: Any, string: Callable[[str], int]) -> None:
        groups: dict[tuple[str, str, tuple[int, ...]], int] = {}

        def group(kind: str, paradigm: str, members: tuple[int, ...]) -> int:
            if (key := (kind, paradigm, members)) not in groups:
                groups[key] = len(groups)
                kinds = (_constant("GROUP_TYPE", kind), _constant("PARADIGM", paradigm), _otf2.GROUP_FLAG_NONE)
                _otf2.GlobalDefWriter_WriteGroup(writer, groups[key], string(""), *kinds, list(members))
            return groups[key]

        group("comm locations", "openmp", tuple(map(self.reference, range(len(self.run.threads)))))
        if self._rank_locations:
            group("comm locations", "mpi", tuple(map(self.reference, self._rank_locations)))
        no_parent, no_flags = _otf2.UNDEFINED_COMM, _otf2.COMM_FLAG_NONE
        for number, each in enumerate(self.communicators.all):
            sides = [group("comm group", "mpi", self._without_gaps(ranks)) for ranks in each.groups]
            name = string(each.made_by if each.made_by.isupper() else f"{each.made_by} {number}")
            is_intra_parent = each.parent is not None and len(self.communicators.all[each.parent].groups) == 1
            write = _otf2.GlobalDefWriter_WriteComm if len(sides) == 1 else _otf2.GlobalDefWriter_WriteInterComm
            write(writer, number, name, *sides, each.parent if is_intra_parent else no_parent, no_flags)
        for members in self._teams:
            name = string(f"team of {len(members)}")
            _otf2.GlobalDefWriter_WriteComm(
                writer, self.team(members), name, group("comm group", "openmp", members), no_parent, no_flags
            )
        for number, communicator in enumerate(self.communicators.windows):
            _otf2.GlobalDefWriter_WriteRmaWin(
                writer, number, string(f"window {number}"), communicator, _otf2.RMA_WIN_FLAG_NONE
            )
