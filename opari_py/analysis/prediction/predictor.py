"""A whole run's wall time with another number of threads in each process."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from opari_py.analysis.call_tree import CallTree, Part
from opari_py.analysis.cores import lack_of_cores
from opari_py.analysis.path_sums import sum_by
from opari_py.analysis.prediction.model import (
    AS_IT_IS,
    Assumption,
    Forecast,
    Limit,
    Prediction,
    RegionTime,
    Times,
    WhatIf,
)
from opari_py.analysis.prediction.process import ProcessModel
from opari_py.analysis.prediction.scaled import Corrections
from opari_py.analysis.prediction.teams import USUAL_MEETING_S
from opari_py.diagnostics import OpariError
from opari_py.measurement.model import NO_PARENT, Run
from opari_py.wording import duration

# Of a large job, only the processes that may be the slowest are modelled.
_BUSIEST_PROCESSES = 4
# So many of the longest regions have their gains worked out.
_WITH_GAINS = 8
# An assumption about a region that never takes this share of the time is not worth a word.
_NOTABLE = 0.01
_CANNOT_BE_SHARED = (Limit.MPI, Limit.DEVICE, Limit.UNKNOWN)


class Predictor:
    """`others` are runs of the same program by their numbers of threads. Raises OpariError if there is no team."""

    def __init__(self, run: Run, others: Mapping[int, Run] | None = None) -> None:
        self.run, self._others = run, others or {}
        tree = CallTree(run)
        self._stages = [[ProcessModel(tree, each) for each in _busiest(tree, stage)] for stage in _stages(run)]
        self._models = [model for stage in self._stages for model in stage]
        if not any(model.teams for model in self._models):
            message = "it has no parallel region whose threads were measured, so nothing can be predicted"
            raise OpariError(message, "no-prediction", str(run.folder))
        self.measured_threads = max(model.threads for model in self._models)
        self._corrections = {model: Corrections(model, self._others) for model in self._models}
        of_models = ([each for team in model.teams for each in team.graphs] for model in self._models)
        self._graphs = max(of_models, key=lambda graphs: sum(sum(each.work_s.values()) for each in graphs))
        self._has_mpi = Part.MPI in tree.parts
        self._rest_s = max(run.wall_s - self._slowest(None, AS_IT_IS).total_s, 0)

    def forecast(self, threads: Iterable[int]) -> Forecast:
        predictions = tuple(self.predict(count) for count in threads)
        scaled = tuple(sorted({*self._others, self.measured_threads})) if self._others else ()
        return Forecast(self.run, self.measured_threads, predictions, self.assumptions(predictions), scaled)

    def wall_s(self, threads: int, what_if: WhatIf = AS_IT_IS) -> float:
        return self.times(threads, what_if).total_s

    def gains_s(self, prediction: Prediction, region: int) -> tuple[float, float]:
        """What the run would save if the region were balanced, and if its code were twice as fast."""
        changes = (WhatIf(region, is_balanced=True), WhatIf(region, factor=0.5))
        balanced_s, faster_s = (max(prediction.wall_s - self.wall_s(prediction.threads, each), 0) for each in changes)
        return balanced_s, faster_s

    def times(self, threads: int, what_if: WhatIf = AS_IT_IS) -> Times:
        times = self._slowest(threads, what_if)
        times[NO_PARENT, Limit.MPI if self._has_mpi else Limit.SERIAL] += self._rest_s
        return times

    def predict(self, threads: int, with_gains: int = _WITH_GAINS) -> Prediction:
        times = self.times(threads)
        limits: dict[int, dict[Limit, float]] = defaultdict(dict)
        for (region, limit), seconds in times.items():
            if seconds > 0:
                limits[region][limit] = float(seconds)
        rows, bare = [], Prediction(threads, times.total_s, ())
        for place, region in enumerate(sorted(limits, key=lambda region: -sum(limits[region].values()))):
            row = RegionTime(None if region == NO_PARENT else self.run.regions[region], limits[region])
            if place < with_gains and row.limit not in _CANNOT_BE_SHARED:
                balanced_s, faster_s = self.gains_s(bare, region)
                row = replace(row, gain_if_balanced_s=balanced_s, gain_if_twice_as_fast_s=faster_s)
            if graphs := [each for each in self._graphs if region in each.work_s]:
                work_s = sum(sum(each.work_s.values()) for each in graphs)
                row = replace(row, work_s=work_s, span_s=sum(each.span_s for each in graphs))
            rows.append(row)
        return replace(bare, regions=tuple(rows))

    def assumptions(self, predictions: Iterable[Prediction]) -> tuple[Assumption, ...]:
        """Those about the whole run, and then those about the regions that matter most."""
        shares: dict[object, float] = defaultdict(float)
        for prediction in predictions:
            for row in prediction.regions:
                shares[row.region] = max(shares[row.region], row.wall_s / prediction.wall_s)
        found = dict.fromkeys(each for model in self._models for each in model.work.assumptions)
        notable = [each for each in found if shares[each.region] >= _NOTABLE or each.code in _ALWAYS_SAID]
        return (*self._general_assumptions(), *sorted(notable, key=lambda each: -shares[each.region]))

    def _slowest(self, threads: int | None, what_if: WhatIf) -> Times:
        """Processes that run side by side wait for the slowest. Without `threads`, each has as many as it had."""
        whole = Times()
        for stage in self._stages:
            options = [self._of_process(model, threads or model.threads, what_if, len(stage) > 1) for model in stage]
            whole.add(max(options, key=lambda times: times.total_s))
        return whole

    def _of_process(self, model: ProcessModel, threads: int, what_if: WhatIf, has_peers: bool) -> Times:
        times = model.serial_times(threads, what_if)
        for team in model.teams:
            times.add(self._corrections[model].applied(team, threads, team.times(threads, what_if)))
        # Much of a rank's time in MPI is waiting for a slower one. What even the slowest spends there is in `_rest_s`.
        for key in [key for key in times if has_peers and key[1] is Limit.MPI]:
            del times[key]
        return times

    def _general_assumptions(self) -> Iterable[Assumption]:
        if self._others:
            most = max(*self._others, self.measured_threads)
            message = f"Memory bandwidth and NUMA count only as far as 'scale' measured them, up to {most} threads."
        else:
            message = "Memory bandwidth and NUMA are not modelled; give 'predict' the runs of 'scale' to count them."
        yield Assumption("memory", f"Each thread is taken to have a core of its own. {message}")
        if self.measured_threads > 1:
            yield Assumption("forks", "The cost of a fork or a barrier is taken to grow as the threads' logarithm.")
        else:
            usual = f"Each fork, join and barrier is taken to cost {duration(USUAL_MEETING_S)} for each doubling."
            yield Assumption("forks", f"One thread does not show what it costs to meet or to share data. {usual}")
        if (lack := lack_of_cores(self.run)).matters:
            message = f"Threads lacked a core for {duration(lack.seconds)}, which counts as work; measure again."
            yield Assumption("shared-cores", message)
        if self._graphs and any(map(_leaves_threads_asleep, self._models)):
            message = "With OMP_WAIT_POLICY=passive, LLVM's library may leave threads asleep while tasks are ready."
            yield Assumption("sleeping-threads", f"{message} That is not modelled; KMP_BLOCKTIME=0 avoids it.")
        if len(self._models) > len(self._stages):
            message = "Processes that ran side by side are taken to wait for the slowest, and MPI to keep its time."
            yield Assumption("processes", message)
        if not self.run.complete:
            yield Assumption("incomplete", "The run is incomplete, and only what it recorded is predicted.")


# These regions take no time in a prediction because of what was assumed.
_ALWAYS_SAID = ("lock-unknown", "nested-team", "unknown-time")


def _leaves_threads_asleep(model: ProcessModel) -> bool:
    circumstances = model.work.run.processes[model.work.process].circumstances
    policy = (circumstances and circumstances.setting("OMP_WAIT_POLICY")) or ""
    return model.work.is_llvm and policy.lower() == "passive"


def _stages(run: Run) -> list[list[int]]:
    """The processes, grouped where their lives overlap."""
    stages: list[list[int]] = []
    end_s = -np.inf
    for index in sorted(range(len(run.processes)), key=lambda index: run.processes[index].start_s):
        if run.processes[index].start_s >= end_s:
            stages.append([])
        stages[-1].append(index)
        end_s = max(end_s, run.processes[index].end_s)
    return stages


def _busiest(tree: CallTree, processes: list[int]) -> list[int]:
    """Those with the most time outside MPI, and the one with the most serial time."""
    if len(processes) <= _BUSIEST_PROCESSES:
        return processes
    run, nodes = tree.run, tree.run.nodes
    process_of = np.array([thread.process for thread in run.threads])[nodes.thread]
    on_main_s = (nodes.exclusive_s + nodes.wait_s) * np.array([thread.is_main for thread in run.threads])[nodes.thread]
    busy_s = np.array([process.end_s - process.start_s for process in run.processes])
    busy_s -= sum_by(process_of, on_main_s * tree.where(Part.MPI)[nodes.path], len(busy_s))
    serial_s = busy_s - sum_by(process_of, on_main_s * (np.array(tree.team) != NO_PARENT)[nodes.path], len(busy_s))
    most = sorted(processes, key=lambda index: -busy_s[index])[:_BUSIEST_PROCESSES]
    return sorted({*most, max(processes, key=lambda index: serial_s[index])})
