"""A change that may make the program faster, and what becomes of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from opari_py.advice.model import Place
from opari_py.advice.source.listing import SiteListing, Unproved
from opari_py.equivalence import Replacement
from opari_py.languages.site import Site, Span
from opari_py.wording import plural


class ClauseEdit(NamedTuple):
    """Edits of one directive can be combined. `unshared` names variables that leave its `shared` clause."""

    site: Site
    added: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    unshared: frozenset[str] = frozenset()


class Claim(NamedTuple):
    """What a change alters or relies on: one aspect of the directives in `span`, or all of it if `aspect` is empty."""

    span: Span
    aspect: str = ""

    def meets(self, other: "Claim") -> bool:
        overlaps = self.span.start < other.span.end and other.span.start < self.span.end
        return overlaps and (self.aspect == other.aspect or not (self.aspect and other.aspect))


@dataclass(frozen=True, slots=True, eq=False)
class Change:
    """Changes of one kind at one place are alternatives, and the mildest comes first.

    `bound_s` is the most wall time that the profile gives reason to hope for. If the probes can show the change's
    effect, `timed_at` has the construct in whose time they will.
    """

    kind: str
    place: Place
    action: str
    reason: str
    bound_s: float
    claims: tuple[Claim, ...]
    clause_edits: tuple[ClauseEdit, ...] = ()
    replacements: tuple[Replacement, ...] = ()
    # For the check of the rewrite: the directives and clauses that it is meant to alter, and the directives it may add.
    alters: tuple[str, ...] = ()
    adds: tuple[str, ...] = ()
    timed_at: Site | None = None
    unproved: tuple[Unproved, ...] = ()
    reorders_sum: bool = False

    @property
    def key(self) -> str:
        return f"{self.place.file}:{self.place.line}: {self.action}"

    def excludes(self, other: "Change") -> bool:
        is_near = self.place.file == other.place.file
        return is_near and any(mine.meets(theirs) for mine in self.claims for theirs in other.claims)


# By the name of the file.
Listings = Mapping[str, SiteListing]
# Changes that can be made together.
Variant = tuple[Change, ...]


def with_changes(variant: Variant, changes: Iterable[Change]) -> Variant:
    """They take the place of any that they exclude."""
    for change in changes:
        variant = (*(each for each in variant if not each.excludes(change)), change)
    return variant


def described(variant: Variant) -> str:
    return variant[0].key + f" and {plural(len(variant) - 1, 'other change')}" * (len(variant) > 1)


def key_of(variant: Variant) -> str:
    return "; ".join(sorted(change.key for change in variant))


class Gain(NamedTuple):
    """The old time over the new, with its interval, from so many runs of each."""

    speedup: float
    low: float
    high: float
    runs: int
    old_s: float
    new_s: float

    @property
    def saved_s(self) -> float:
        return self.new_s * (self.speedup - 1)

    def __str__(self) -> str:
        return f"{self.speedup:.2f}x, between {self.low:.2f} and {self.high:.2f}"


class Rejection(NamedTuple):
    change: Change
    reason: str


class Kept(NamedTuple):
    """`gain` is that of the whole patch over the patch without this change, and those that it was timed together with.

    `share` is its own part of the time saved; None if that was not measured.
    """

    change: Change
    gain: Gain
    share: float | None
    timed_together: int


class Offer(NamedTuple):
    """A change that was faster and passed the check, but is not proved safe. `patch` has the safe ones too."""

    change: Change
    gain: Gain
    patch: bytes


class Setting(NamedTuple):
    variables: dict[str, str]
    reason: str
    gain: Gain


@dataclass(frozen=True, slots=True)
class Request:
    """`build` and `check` are for the shell. `tolerance` is a share of a number."""

    build: str
    command: tuple[str, ...]
    check: str | None = None
    sources: tuple[str, ...] = ()
    budget_s: float = 600
    tolerance: float = 0


@dataclass(frozen=True, slots=True)
class Result:
    """`gain` is None if there is no patch. `check` says in words what each run was held to."""

    request: Request
    machine: str | None = None
    threads: int | None = None
    processes: int = 1
    check: str | None = None
    patch: bytes = b""
    gain: Gain | None = None
    kept: tuple[Kept, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    offers: tuple[Offer, ...] = ()
    settings: tuple[Setting, ...] = ()
    is_complete: bool = True
    builds: int = 0
    runs: int = 0
