"""What `advise` finds."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from opari_py.diagnostics import Diagnostic
from opari_py.measurement.model import Region, Run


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


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The dearest first; then what can still be changed, by its measured time; then in the order of the source."""

    def rank(finding: Finding) -> tuple[float, bool, float, str, int]:
        file, line = (finding.place.file, finding.place.line) if finding.place else ("", 0)
        return -(finding.lost_s or 0), finding.is_done, -(finding.measured_s or 0), file, line

    return tuple(sorted(findings, key=rank))


@dataclass(frozen=True, slots=True)
class Step:
    """A region's seconds on the critical path, and how far they exceed its mean over the threads."""

    region: Region | None
    seconds: float
    imbalance_s: float


@dataclass(frozen=True, slots=True)
class Advice:
    """`time` gives each class its thread-seconds. `wait_states` and `critical_path` need a trace."""

    run: Run | None
    findings: tuple[Finding, ...]
    time: dict[str, float] = field(default_factory=dict)
    efficiency: dict[str, float] = field(default_factory=dict)
    wait_states: dict[str, float] = field(default_factory=dict)
    critical_path: tuple[Step, ...] = ()
    # What a reader should know about how far the figures go.
    notes: tuple[str, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
