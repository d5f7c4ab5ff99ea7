"""The figures that stand beside the findings."""

from collections.abc import Iterator

import numpy as np

from opari_py.advice.measured.overheads import without_core_s
from opari_py.advice.model import Step
from opari_py.analysis import quality
from opari_py.analysis.call_tree import Part
from opari_py.analysis.causes import Cause
from opari_py.analysis.efficiency import MOST_UNKNOWN
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.path_sums import sum_by
from opari_py.analysis.replay import Replay
from opari_py.analysis.replay.wait_states import WaitState
from opari_py.wording import duration

# A share of the run from which a doubt about the figures is worth a note.
_NOTABLE = 0.05
_WHY_UNKNOWN = {
    Cause.UNSEEN_WORK: "it lies in constructs that are timed from outside, and 'opari-py regions' says why",
    Cause.SWITCHED_OFF: "measuring was switched off with 'pomp inst off'",
    Cause.FILTERED: "it holds filtered regions, which may wait or work",
    Cause.UNPROBED: "teams, barriers, tasks or threads without probes ran in it",
    Cause.NO_CORE: "it looks like work, but the threads had no core",
    Cause.ELSEWHERE: "other threads or ranks were outside the region meanwhile, and may have worked there",
}


def wait_states(ledger: Ledger, replay: Replay) -> dict[str, float]:
    """In thread-seconds, as parts of the class `mpi`."""
    waits = replay.waits
    totals = sum_by(waits.state, waits.seconds * ledger.width(Cause.MPI)[waits.path], len(WaitState))
    return {state.name.lower(): float(totals[state]) for state in WaitState} if ledger.has_mpi else {}


def steps(ledger: Ledger, replay: Replay) -> tuple[Step, ...]:
    """The critical path by region, the longest first."""
    if replay.critical_path is None:
        return ()
    run = ledger.run
    regions = np.array([*(path.region for path in run.paths), len(run.regions)])
    waited_s = sum_by(replay.waits.path, replay.waits.seconds, ledger.tree.size)
    active_s = ledger.sums.work_s - waited_s
    active_s[-1] = ledger.seconds[Cause.WORK, -1]
    on_path_s, mean_s = sum_by(regions, replay.critical_path, 0), sum_by(regions, active_s, 0) / len(run.threads)
    return tuple(
        Step(region, seconds, max(seconds - mean, 0.0))
        for region, seconds, mean in sorted(
            zip((*run.regions, None), on_path_s.tolist(), mean_s.tolist(), strict=True), key=lambda row: -row[1]
        )
        if seconds > 0
    )


def notes(ledger: Ledger) -> Iterator[str]:
    run, tree = ledger.run, ledger.tree
    if not run.complete:
        yield "The run is incomplete: the figures cover only what was recorded."
    if not any(thread.usage for thread in run.threads) and without_core_s(ledger) > _NOTABLE * ledger.total_s:
        yield "The threads seem to have lacked cores, which inflates every wait. Mend that first, and measure again."
    if (share := quality.overhead(run).share) > _NOTABLE:
        yield f"Measuring took about {share:.0%} of the wall time, so short constructs look dearer than they are."
    for cause, why in _WHY_UNKNOWN.items():
        if (unknown_s := ledger.of(cause).sum()) > MOST_UNKNOWN / 2 * ledger.total_s:
            yield f"{duration(unknown_s)} is unknown: {why}."
    if ledger.hides_threads and not ledger.run.regions:
        yield "The program met no probe, so only its first thread was seen, and no efficiency is known."
    elif ledger.hides_threads:
        yield "Every team is timed from outside, so only its first thread was seen, and no efficiency is known."
    if (absent_s := ledger.of(Cause.ABSENT).sum()) > _NOTABLE * ledger.total_s:
        yield (
            f"{duration(absent_s)} of the idle time is of threads and processes that had not begun, had ended or were "
            "in no region. Each counts for the whole wall time, which lowers the efficiencies."
        )
    if ledger.of(Cause.DEVICE).sum() > _NOTABLE * ledger.total_s:
        yield "The efficiencies are the host's: time spent waiting for a device's kernels lowers them."
    if len(run.threads) == 1 and Part.TEAM in tree.parts:
        yield "The run had one thread, so nothing in it waits. Set OMP_NUM_THREADS, or use 'opari-py scale'."
