"""Ranks findings by the wall time that mending them would save with another number of threads."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from opari_py.advice.measured import cores
from opari_py.advice.measured.imbalance import ANY_THREAD
from opari_py.advice.model import Advice, Finding, Place
from opari_py.analysis.prediction import Limit, Prediction, Predictor
from opari_py.analysis.prediction.model import RegionTime
from opari_py.measurement.model import NO_PARENT
from opari_py.wording import duration, plural

_SERIAL, _IMBALANCE, _TOO_LITTLE = "serial-time", "load-imbalance", "limited-parallelism"
_SHARE_OUT = "If it has independent parts, share them out with a worksharing loop or tasks."
# For each limit: the finding's code, what happens with that many threads, and a change to try.
_FINDINGS = {
    Limit.SERIAL: (
        _SERIAL,
        "the main thread still works alone here.",
        "If its loops have independent iterations, parallelise them.",
    ),
    Limit.ONE_THREAD: (_TOO_LITTLE, "the rest of the team waits while one works here.", _SHARE_OUT),
    Limit.EVERY_THREAD: (_TOO_LITTLE, "each repeats this work, so it gets no shorter.", _SHARE_OUT),
    Limit.FEW_ITERATIONS: (
        _TOO_LITTLE,
        "there are too few iterations, chunks or sections to go round.",
        "Use smaller chunks; or, if it holds a loop with independent iterations, share that out too, as collapse does.",
    ),
    Limit.SPAN: (
        _TOO_LITTLE,
        "most wait for the longest chain of these tasks.",
        "If the tasks have independent parts, make more and smaller ones. Drop any dependence that is not needed.",
    ),
    Limit.FIXED_TEAM: (
        _TOO_LITTLE,
        "this team keeps its smaller size.",
        "Look at its num_threads and if clauses, and at calls of omp_set_num_threads.",
    ),
    Limit.UNEVEN: (
        _IMBALANCE,
        "some take longer here, and the others wait for them.",
        f"{ANY_THREAD}, use a dynamic schedule with small chunks. If single iterations are long, split them.",
    ),
    Limit.LOCK: (
        "lock-contention",
        "they queue for this lock.",
        "Move all that touches no shared data out of it. If it only accumulates, use a reduction.",
    ),
    Limit.FORKS: (
        "fork-join-overhead",
        "starting this team and meeting at its barriers take much of its time.",
        "Give each execution more work, or open one parallel region around several.",
    ),
    Limit.SCHEDULING: ("scheduling-overhead", "they queue for the next chunk.", "Use larger chunks."),
}
# Sharing a region's work evenly removes all other limits, but not these.
_OVERHEADS = (Limit.FORKS, Limit.SCHEDULING)
# More threads shorten none of these, so they keep the wall time that they cost in the run.
_LASTING = ("mpi-time", "repeated-transfer", "compile-time")
# Of the regions that lose most, so many have their gains simulated.
_MOST_SIMULATED = 24


@dataclass(frozen=True, slots=True)
class _Gain:
    """What the run would save if `limits` of that row were gone. The first of them is the largest."""

    row: RegionTime
    limits: tuple[Limit, ...]
    seconds: float
    if_twice_as_fast_s: float | None = None

    @property
    def keys(self) -> list[tuple[str, str | None]]:
        """As in `Finding.priced`."""
        return [(_FINDINGS[limit][0], self.row.region.id if self.row.region else None) for limit in self.limits]


def at_threads(advice: Advice, threads: int, least_percent: float) -> Advice:
    """Adds the losses that only show there, from `least_percent` of the predicted wall time up."""
    assert advice.run
    predictor = Predictor(advice.run)
    prediction = predictor.predict(threads, with_gains=0)
    gains = list(_gains(predictor, prediction))
    by_key = {key: gain for gain in gains for key in gain.keys}
    findings, unclaimed = [], {id(gain): gain for gain in gains}
    for finding in advice.findings:
        found = (by_key.get(key) for key in _keys(finding, by_key))
        own = [unclaimed.pop(id(gain)) for gain in found if gain and id(gain) in unclaimed]
        if own:
            evidence = (*_evidence(max(own, key=lambda gain: gain.seconds), threads), *finding.evidence)
            finding = replace(finding, gain_s=sum(gain.seconds for gain in own), evidence=evidence)
        elif finding.code in _LASTING and finding.lost_s:
            finding = replace(finding, gain_s=min(finding.lost_s / len(advice.run.threads), prediction.wall_s))
        findings.append(finding)
    least_s = least_percent / 100 * prediction.wall_s
    findings += (_foreseen(gain, threads) for gain in unclaimed.values() if gain.seconds >= least_s and gain.seconds)
    findings.sort(key=lambda finding: (finding.code != cores.CODE, -(finding.gain_s or 0)))
    note = (
        "Each thread is taken to have a core, and memory bandwidth and NUMA are not modelled; see 'opari-py predict'."
    )
    return replace(advice, findings=tuple(findings), prediction=prediction, notes=(*advice.notes, note))


def _gains(predictor: Predictor, prediction: Prediction) -> Iterator[_Gain]:
    index_of = defaultdict(lambda: NO_PARENT, {id(region): index for index, region in enumerate(predictor.run.regions)})
    losing = []
    for row in prediction.regions:
        limits = sorted(row.limits.keys() & _FINDINGS.keys(), key=lambda limit: -row.limits[limit])
        yield from (_Gain(row, (limit,), row.limits[limit]) for limit in limits if limit in _OVERHEADS)
        if unshared := tuple(limit for limit in limits if limit not in _OVERHEADS):
            losing.append((sum(row.limits[limit] for limit in unshared), row, unshared))
    for _, row, unshared in sorted(losing, key=lambda each: -each[0])[:_MOST_SIMULATED]:
        yield _Gain(row, unshared, *predictor.gains_s(prediction, index_of[id(row.region)]))


def _keys(finding: Finding, known: dict[tuple[str, str | None], _Gain]) -> Iterator[tuple[str, str | None]]:
    for part in finding.parts or (finding,):
        for key in part.priced or [(part.code, part.place.region if part.place else None)]:
            # Serial code outside any region is placed at a team beside it.
            yield (_SERIAL, None) if key[0] == _SERIAL and key not in known else key


def _evidence(gain: _Gain, threads: int) -> Iterator[str]:
    text = f"with {plural(threads, 'thread')} it is predicted to take {duration(gain.row.wall_s)} of wall time"
    if gain.if_twice_as_fast_s:
        text += f"; were its code twice as fast, the run would gain {duration(gain.if_twice_as_fast_s)}"
    yield text


def _foreseen(gain: _Gain, threads: int) -> Finding:
    code, what_happens, fix = _FINDINGS[gain.limits[0]]
    place = Place.of(gain.row.region) if gain.row.region else None
    message = f"With {plural(threads, 'thread')}, {what_happens}"
    return Finding(code, place, None, message, fix, tuple(_evidence(gain, threads)), gain_s=gain.seconds)
