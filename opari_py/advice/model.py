"""What `advise` finds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from opari_py.analysis.caller_names import Reach
from opari_py.analysis.causes import TimeClass
from opari_py.analysis.prediction import Prediction
from opari_py.diagnostics import Diagnostic
from opari_py.measurement.model import Region, Run
from opari_py.model.census import SKIPPED

HEALTHY = "Nothing to change was found."
CLASS_NAMES = {name.value: name.value.replace("_", " ") for name in TimeClass}
CLASS_NAMES |= {"serial_idle": "idle in serial code", "mpi": "MPI"}
# Shares of the thread time up to which a run without findings is healthy.
_MOST_UNKNOWN, _MOST_UNEXPLAINED = 0.05, 0.1


@dataclass(frozen=True, slots=True)
class Place:
    """`region` is the id of a measured region, and `label` what a person calls it."""

    file: str
    line: int
    end_line: int
    label: str = ""
    function: str = ""
    region: str | None = None

    @classmethod
    def of(cls, region: Region) -> "Place":
        return cls(region.file, region.line, region.end_line, region.label, region.function, region.id)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.label


@dataclass(frozen=True, slots=True)
class Finding:
    """`lost_s` is in thread-seconds, and None without a run. `place` is None for code that no region marks.

    A finding from the source has only a bound for its price, and `measured_s` is the time of the constructs that it
    is about.
    """

    code: str
    place: Place | None
    lost_s: float | None
    message: str
    fix: str
    evidence: tuple[str, ...] = ()
    measured_s: float | None = None
    is_bound: bool = False
    # Smaller losses of the same kind that `lost_s` includes.
    other_places: int = 0
    has_patch: bool = False
    # The compiler has made the change itself.
    is_done: bool = False
    # The file from whose present text it was made. None if it comes from a run.
    path: str | None = None
    # The codes of other findings that priced the same seconds, and are now part of this one.
    also: tuple[str, ...] = ()
    # What `lost_s` is made of, by kind of loss and region id; and the small findings that this one sums up.
    priced: Mapping[tuple[str, str | None], float] = field(default_factory=dict, repr=False, compare=False)
    parts: tuple["Finding", ...] = field(default=(), repr=False)
    # Of a region with several callers, the one that most of the loss comes from; of an MPI call, its own.
    caller: Reach | None = None
    # The wall seconds that mending it would save with the threads of `Advice.prediction`.
    gain_s: float | None = None


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """First a lack of cores, which distorts all else. Then by price, by measured time, and in the source's order."""

    def rank(finding: Finding) -> tuple[bool, float, bool, float, str, int]:
        file, line = (finding.place.file, finding.place.line) if finding.place else ("", 0)
        is_later = finding.code != "shared-cores"
        return is_later, -(finding.lost_s or 0), finding.is_done, -(finding.measured_s or 0), file, line

    return tuple(sorted(findings, key=rank))


@dataclass(frozen=True, slots=True)
class Step:
    """A region's seconds on the critical path, and how far they exceed its mean over the threads."""

    region: Region | None
    seconds: float
    imbalance_s: float


@dataclass(frozen=True, slots=True)
class Advice:
    """`time` gives each class its thread-seconds. `wait_states` and `critical_path` need a trace.

    An efficiency that the run cannot support is None. `efficiency_range` then has the least and the most that the
    parallel one may be, if that is known. `least_s` is the smallest loss that makes a finding.
    """

    run: Run | None
    findings: tuple[Finding, ...]
    time: dict[str, float] = field(default_factory=dict)
    efficiency: dict[str, float | None] = field(default_factory=dict)
    wait_states: dict[str, float] = field(default_factory=dict)
    critical_path: tuple[Step, ...] = ()
    # What a reader should know about how far the figures go.
    notes: tuple[str, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    efficiency_range: tuple[float, float] | None = None
    least_s: float = 0.0
    # The run with another number of threads, if the findings are ranked for that.
    prediction: Prediction | None = None

    @property
    def conclusion(self) -> str | None:
        """What to say where there is no open finding. A run is called healthy only if nearly all of it is explained."""
        if any(not finding.is_done for finding in self.findings):
            return None
        total_s = sum(self.time.values())
        if self.run and not self.run.complete:
            return "There is no finding in what was recorded."
        if total_s and (unknown := self.time["unknown"] / total_s) > _MOST_UNKNOWN:
            return f"There is no finding in what was measured, but {unknown:.0%} of the thread time is unknown."
        lost = {name: seconds for name, seconds in self.time.items() if name not in ("useful", "unknown")}
        if total_s and lost[name := max(lost, key=lost.__getitem__)] > _MOST_UNEXPLAINED * total_s:
            share = f"{lost[name] / total_s:.0%} of the thread time is in the class '{CLASS_NAMES[name]}'"
            if self.least_s > _MOST_UNEXPLAINED * total_s:
                return f"The run is too short for a finding, although {share}."
            return f"No rule names a cause, although {share}. 'advise --min-share 0' shows the smaller losses."
        if self.run and any(each.status == SKIPPED for each in self.run.census):
            return "There is no finding in what was measured. 'opari-py report' lists the directives that were not."
        return HEALTHY
