"""What passes between the planner and a back end. There is one for native probes, one for Python and one for POMP2."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

from opari_py.diagnostics import Diagnostic
from opari_py.directives import Directive
from opari_py.directives.splitting import Split
from opari_py.instrument.model import Status
from opari_py.languages.site import Obstacle, Span
from opari_py.model.descriptor import Descriptor

SiteT = TypeVar("SiteT")
StrategyT_co = TypeVar("StrategyT_co", bound="Strategy", covariant=True)


@dataclass(eq=False, slots=True)
class Candidate(Generic[SiteT]):
    """A directive that may get probes, with what its language knows against that. `site` is the scanner's record."""

    site: SiteT
    directive: Directive
    id: str
    descriptor: Descriptor
    obstacle: Obstacle | None
    # Why no probe may stand here. That is no fault of the source, and gets no warning.
    enclosure: str | None
    # The clauses of its end directive count too.
    closer: Directive | None = None
    # A user region whose site includes its end, so that no other candidate need end it.
    holds_its_end: bool = False
    # The back end has a call for it, although the table has no probes.
    has_own_call: bool = False
    diagnostics: list[Diagnostic] = field(default_factory=list)

    def warn(self, message: str, code: str) -> None:
        self.diagnostics.append(Diagnostic("warning", message, code))


class Refusal(NamedTuple):
    """Why a directive gets no probes. With a `code`, the user is warned."""

    status: Status
    reason: str | None = None
    code: str | None = None

    @classmethod
    def of(cls, obstacle: Obstacle) -> "Refusal":
        return cls(Status.SKIPPED, obstacle.reason, obstacle.code)


@dataclass(frozen=True, slots=True)
class Strategy:
    """How a directive is measured. `macro` names its template, and `reason` says why that is not the table's."""

    macro: str
    flags: tuple[str, ...] = ()
    reason: str | None = None
    split: Split | None = None
    # The id of the untied task that goes on after this directive.
    resumes: str | None = None
    # For the descriptor.
    trips: str | None = None
    # The loop body at whose top a probe stands.
    iteration_body: Span | None = None


class BackEnd(Protocol[SiteT, StrategyT_co]):
    """Knows one kind of probe. `family` is `c`, `fortran` or `python`."""

    family: str

    @property
    def candidates(self) -> Iterable[Candidate[SiteT]]:
        """The file's directives, in source order."""

    def measure(self, candidate: Candidate[SiteT], refusal: Refusal | None) -> StrategyT_co | Refusal:
        """Called once for each candidate, in order, with the planner's reason to leave it alone if there is one."""
