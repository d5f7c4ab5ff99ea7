"""The regions, call paths and metrics of all processes, each under one index."""

import contextlib
import re
from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import numpy as np

from opari_py.measurement.functions import code_of
from opari_py.measurement.model import Caller, CallPath, Frame, Indices, Region
from opari_py.measurement.places import located
from opari_py.measurement.symbols import Code
from opari_py.model.descriptor import Descriptor, region_id
from opari_py.model.roles import RegionRole
from opari_py.resources import PACKAGE

# OPARI_PY_ID_TOOL: an adapter's region, which it knows by an address.
OF_TOOL = 1 << 61


def role_of(descriptor: Descriptor) -> RegionRole:
    """The role that it carries. That of an older run comes from the table which the runtime has for older mirrors."""
    name = descriptor.name if descriptor.group == "mpi" else descriptor.construct
    return descriptor.role or _role_by_name(descriptor.group, name)


@cache
def _role_by_name(group: str, name: str) -> RegionRole:
    table = Path(PACKAGE, "runtime/core/roles_by_name.h").read_text(encoding="ascii")
    for role, of_group, patterns in re.findall(r'{"(.*)", "(.*)", "(.*)"}', table):
        if of_group == group and any(fnmatchcase(name, pattern) for pattern in patterns.split(",")):
            return RegionRole(role)
    return RegionRole.APPLICATION


class Catalogue:
    def __init__(self) -> None:
        self.regions: list[Region] = []
        self.code: dict[int, Code] = {}
        self.folded_paths: set[int] = set()
        self.folded_away: set[int] = set()
        self._by_text: dict[tuple[int, bytes], int] = {}
        self._by_place: dict[tuple[str, str, int, str | None], int] = {}
        self._given: dict[tuple[int, bytes], tuple[str, Descriptor]] = {}
        self._seen: set[int] = set()
        self._unseen: set[int] = set()
        self._paths: dict[tuple[int, int], int] = {}
        self._metrics: dict[str, int] = {}
        self._frames: dict[Frame, int] = {}
        self._callers: dict[Caller, int] = {}

    def locate(self, texts: list[tuple[int, bytes]]) -> None:
        """Adds those of these regions that must be looked up, all at once. Copies of one line become one region."""
        new = {}
        for number, text in texts:
            if number & OF_TOOL and (number, text) not in self._by_text and (code := code_of(text)):
                with contextlib.suppress(ValueError):
                    given = Descriptor.decode(text.decode(errors="replace"))
                    given = replace(given, role=role_of(given), flags=(*given.flags, "by-address"))
                    new[number, text] = (given, code)
        for key, given in zip(new, located(list(new.values())) if new else (), strict=True):
            where = f"{given.line}+{new[key][1].offset:#x}" if "nearby" in given.flags else given.line
            stable_id = region_id(given.file, given.group, given.construct, where)
            self._add_text(key, stable_id, given)

    def region(self, number: int, text: bytes) -> int:
        """Raises ValueError if the text is no descriptor."""
        index = self._by_text.get((number, text))
        if index is None:
            given = Descriptor.decode(text.decode(errors="replace"))
            index = self._add_text((number, text), given.probe_id(f"{number:012x}"), given)
            if given.group == "function" and (code := code_of(text)):
                self.code.setdefault(index, code)
        return index

    def _add_text(self, key: tuple[int, bytes], id: str, given: Descriptor) -> int:
        self._given[key] = id, given
        index = self._by_text[key] = self._add_region(id, given)
        return index

    def absorb(self, other: "Catalogue") -> dict[str, Indices]:
        """Adds what it lacks of the other, in that one's order. Returns the indices here of the other's entries."""
        regions = [0] * len(other.regions)
        for key, index in other._by_text.items():
            regions[index] = self._by_text[key] if key in self._by_text else self._add_text(key, *other._given[key])
        for index, code in other.code.items():
            self.code.setdefault(regions[index], code)
        self.mark_seen([regions[index] for index in other._seen])
        self.mark_unseen([regions[index] for index in other._unseen])
        paths: list[int] = []
        for parent, region in other._paths:
            paths.append(self.path(parent if parent < 0 else paths[parent], regions[region]))
        self.folded_paths |= {paths[index] for index in other.folded_paths}
        self.folded_away |= {regions[index] for index in other.folded_away}
        frames: list[int] = []
        for frame in other._frames:
            frames.append(self.frame(frame.caller if frame.caller < 0 else frames[frame.caller], frame.code))
        callers = [
            self.caller(
                Caller(
                    each.label,
                    tuple(frames[at] for at in each.frames),
                    frames[each.body] if each.body >= 0 else each.body,
                )
            )
            for each in other._callers
        ]
        metrics = [self.metric(name) for name in other._metrics]
        tables = {"region": regions, "path": paths, "frame": frames, "caller": callers, "metric": metrics}
        return {name: np.array(table, np.int32) for name, table in tables.items()}

    def _add_region(self, id: str, given: Descriptor) -> int:
        # Two programs or libraries of one run may use one id for different code. A mirror's probes have no source.
        place = (id, given.file, given.line)
        index = self._by_place.setdefault((*place, None), len(self.regions))
        if index < len(self.regions) and given.source and self.regions[index].source not in (None, given.source):
            index = self._by_place.setdefault((*place, given.source), len(self.regions))
        if index == len(self.regions):
            texts = (given.group, given.construct, given.name, given.function, given.file)
            clauses = None if given.clauses is None else tuple(given.clauses.split())
            known = (clauses, int(given.trips) if given.trips else None, given.source, given.build)
            self.regions.append(Region(id, *texts, given.line, given.end_line, role_of(given), given.flags, *known))
        elif self.regions[index].end_line == given.line < given.end_line:
            # Only a process that has reached the end of a mirror's region knows its line.
            self.regions[index] = replace(self.regions[index], end_line=given.end_line)
        return index

    def distinguish_ids(self) -> None:
        """Of the regions in different sources that share an id, the first by line keeps it."""
        seen: Counter[str] = Counter()
        sourced = (index for index, region in enumerate(self.regions) if region.source)
        for index in sorted(sourced, key=lambda index: (self.regions[index].line, self.regions[index].source)):
            region = self.regions[index]
            if seen[region.id]:
                self.regions[index] = replace(region, id=region_id(region.file, region.id, "namesake", seen[region.id]))
            seen[region.id] += 1

    def mark_seen(self, taskloops: list[int]) -> None:
        """Taskloops whose tasks a hook has timed have the figures of one with probes inside."""
        for index in set(taskloops) - self._seen:
            self._seen.add(index)
            others = (flag for flag in self.regions[index].flags if flag not in ("outside", "by-task"))
            self.regions[index] = replace(self.regions[index], flags=(*others, "by-task"))

    def mark_unseen(self, teams: list[int]) -> None:
        """Combined constructs whose fork no hook saw have the figures of one that is timed from outside."""
        self._unseen.update(teams)
        for index in set(teams):
            if "unhooked" not in (region := self.regions[index]).flags:
                self.regions[index] = replace(region, flags=(*region.flags, "outside", "unhooked"))

    def path(self, parent: int, region: int) -> int:
        return self._paths.setdefault((parent, region), len(self._paths))

    def metric(self, name: str) -> int:
        return self._metrics.setdefault(name, len(self._metrics))

    def frame(self, caller: int, code: Code) -> int:
        return self._frames.setdefault(Frame(caller, code), len(self._frames))

    def caller(self, caller: Caller) -> int:
        return self._callers.setdefault(caller, len(self._callers))

    @property
    def callers(self) -> tuple[Caller, ...]:
        return tuple(self._callers)

    @property
    def frames(self) -> tuple[Frame, ...]:
        return tuple(self._frames)

    @property
    def paths(self) -> tuple[CallPath, ...]:
        return tuple(CallPath(*key) for key in self._paths)

    @property
    def metrics(self) -> tuple[str, ...]:
        return tuple(self._metrics)
