"""One process as its main thread goes through it: serial code, and one team after another."""

from opari_py.analysis.call_tree import TEAMS, CallTree, Part
from opari_py.analysis.prediction.model import Limit, Times, WhatIf
from opari_py.analysis.prediction.task_log import read_graphs
from opari_py.analysis.prediction.teams import Team
from opari_py.analysis.prediction.work import Work
from opari_py.measurement.model import NO_PARENT
from opari_py.measurement.tally_kinds import TallyKind

_UNSHARED = {Part.MPI: Limit.MPI, Part.DEVICE: Limit.DEVICE, Part.UNSEEN_TEAM: Limit.UNKNOWN}
_HIDDEN_TEAMS = (TallyKind.FILTERED_TEAM, TallyKind.UNPROBED_TEAM, TallyKind.OFF_IN_WORK)


class ProcessModel:
    """`threads` is the size of its teams, but for those that choose their own."""

    def __init__(self, tree: CallTree, process: int) -> None:
        self.work = work = Work(tree, process)
        outermost = [path for path in tree.paths(*TEAMS) if tree.outermost_team[path] == path]
        seen = [path for path in outermost if tree.parts[path] is Part.TEAM and work.visits[path, work.main]]
        self.threads = self._usual_size(seen)
        self._serial = self._outside_teams()
        self.teams: list[Team] = []
        graphs = read_graphs(work)
        for path in seen:
            if reason := self._why_opaque(path):
                self._keep(path, reason)
            else:
                self.teams.append(Team(work, path, self._is_fixed(path), graphs))
        for path in outermost:
            if tree.parts[path] is Part.UNSEEN_TEAM and work.visits[path, work.main]:
                self._keep(path, "This team was timed only from outside")
            elif work.visits[path].any() and path not in seen:
                message = "Another thread than the main one starts this team, so it is taken to keep its time."
                work.assume("unknown-time", message, path)

    def serial_times(self, threads: int, what_if: WhatIf) -> Times:
        """All but the time of its `teams`."""
        times = Times()
        for (region, limit), seconds in self._serial.items():
            times[region, limit] = seconds * what_if.factor_of(region) / (threads if what_if.balances(region) else 1)
        return times

    def _keep(self, path: int, reason: str) -> None:
        work = self.work
        self._serial[work.region_of(path), Limit.UNKNOWN] += work.inclusive_s[path, work.main]
        work.assume("unknown-time", f"{reason}, so it is taken to keep its time.", path)

    def _why_opaque(self, team: int) -> str | None:
        work, tree = self.work, self.work.tree
        for path in range(team, tree.size - 1):
            if tree.outermost_team[path] != team or not work.visits[path].any():
                continue
            region = tree.region(path)
            if "polls" in region.flags or (region.construct == "ordered" and region.has_clause("depend", "doacross")):
                return "The threads of this team wait for each other in a way that is not modelled"
            if tree.parts[path] is Part.UNSEEN_TASKS or len(work.tallies(TallyKind.UNSEEN_TASKLOOP, path)):
                return "This team runs tasks that were not timed"
        return None

    def _usual_size(self, teams: list[int]) -> int:
        work = self.work
        free = [path for path in teams if not work.tree.region(path).has_clause("num_threads")]
        return max((len(work.members(path)) for path in free or teams), default=1)

    def _is_fixed(self, path: int) -> bool:
        work, region = self.work, self.work.tree.region(path)
        size = len(work.members(path))
        is_literal = any(clause.startswith("num_threads(") for clause in region.clauses or ())
        if size != self.threads or is_literal:
            work.assume("team-size", f"This team is taken to keep its size of {size}.", path)
            return True
        if region.has_clause("num_threads"):
            work.assume("team-size", "Its 'num_threads' clause is taken to follow the number of threads.", path)
        return False

    def _outside_teams(self) -> Times:
        work, tree, times = self.work, self.work.tree, Times()
        process, on_main_s = work.run.processes[work.process], work.own_s[:, work.main].copy()
        on_main_s[NO_PARENT] = max(process.end_s - process.start_s - on_main_s.sum(), 0)
        for kind in _HIDDEN_TEAMS:
            gaps = work.tallies(kind)
            for thread, path, seconds in zip(gaps.thread.tolist(), gaps.path.tolist(), gaps.seconds, strict=True):
                if work.run.threads[thread].is_main and tree.team[path] == NO_PARENT:
                    hidden_s = min(seconds, on_main_s[path])
                    on_main_s[path] -= hidden_s
                    times[work.region_of(path), Limit.UNKNOWN] += hidden_s
        for path in (*range(tree.size - 1), NO_PARENT):
            if tree.team[path] == NO_PARENT and on_main_s[path]:
                times[work.region_of(path), _UNSHARED.get(tree.parts[path], Limit.SERIAL)] += on_main_s[path]
        return times
