"""What the rules for a run have to go by."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from opari_py.advice.model import Place
from opari_py.analysis.callers import Callers
from opari_py.analysis.causes import Cause
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.lines import Lines
from opari_py.analysis.replay import Replay
from opari_py.measurement.model import Region, SampleState, Seconds
from opari_py.measurement.samples import sampling_of
from opari_py.model.roles import RegionRole


@dataclass(frozen=True, slots=True)
class Loss:
    """What some causes cost in one region, on the call paths where they cost anything."""

    region: Region
    paths: list[int]
    seconds: float

    @property
    def place(self) -> Place:
        return Place.of(self.region)

    def sum(self, by_path: Seconds) -> float:
        return float(by_path[self.paths].sum())

    def worst(self, by_path: Seconds) -> int:
        return self.paths[int(by_path[self.paths].argmax())]


@dataclass(frozen=True)
class Facts:
    """`least_s` is the smallest loss worth a finding. `replay` is None without a trace, and `lines` without samples."""

    ledger: Ledger
    replay: Replay | None
    least_s: float
    lines: Lines | None = None

    @cached_property
    def callers(self) -> Callers:
        return Callers(self.ledger.run)

    @property
    def is_fully_sampled(self) -> bool:
        """Then time without samples was not spent in user code. The timer's samples include the kernel's time."""
        run, sampling = self.ledger.run, sampling_of(self.ledger.run.processes)
        is_whole = run.complete and not (run.samples.state == SampleState.LOST).any()
        return is_whole and sampling is not None and sampling.sources == {"perf"}

    @property
    def against_other_work(self) -> str:
        """What keeps a machine's other work from delaying the threads."""
        known = [process.circumstances for process in self.ledger.run.processes if process.circumstances]
        if known and all((each.setting("OMP_PROC_BIND") or "false").lower() != "false" for each in known):
            return "keep other jobs off the threads' cores"
        return "pin the threads (OMP_PLACES=cores OMP_PROC_BIND=spread), and keep other jobs off their cores"

    def is_of_tasks(self, path: int) -> bool:
        """Whether the team around runs tasks, and no worksharing loop."""
        tree = self.ledger.tree
        roles = {tree.region(each).role for each, team in enumerate(tree.team[:-1]) if team == tree.team[path]}
        return RegionRole.TASK in roles and not roles & {RegionRole.LOOP, RegionRole.TEAM_LOOP}

    def losses(self, *causes: Cause) -> Iterator[Loss]:
        return self.by_region(self.ledger.of(*causes))

    def by_region(self, by_path: Seconds) -> Iterator[Loss]:
        run = self.ledger.run
        paths: dict[int, list[int]] = defaultdict(list)
        for path in np.flatnonzero(by_path[:-1] > 0).tolist():
            paths[run.paths[path].region].append(path)
        for region, found in paths.items():
            yield Loss(run.regions[region], found, float(by_path[found].sum()))
