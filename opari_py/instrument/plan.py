"""Decides, for each directive of any language, whether it is measured, or why not. The back end says how."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic

from opari_py.diagnostics import Diagnostic
from opari_py.directives import Clause
from opari_py.directives.spelling import misspelt_clauses, nearest_directive
from opari_py.instrument.back_end import BackEnd, Candidate, Refusal, SiteT, StrategyT_co
from opari_py.instrument.model import Entry, Status
from opari_py.instrument.naming import as_unicode
from opari_py.instrument.selection import Selection
from opari_py.instrument.user_regions import USER_ENDS, pair_user_regions
from opari_py.model.descriptor import Descriptor

# Advice must not propose a clause that is there. A schedule keeps its arguments, and so does a fixed team size.
_ADVISED = frozenset(("collapse", "nowait", "ordered", "reduction", "if", "final", "grainsize", "num_tasks", "depend"))
_ADVISED |= {"nogroup", "num_threads", "read", "write", "capture", "compare"}
_FIXED_SIZE = re.compile(r"num_threads\(\d{1,6}\)")
_SWITCHES = ("inst on", "inst off")


@dataclass(frozen=True, slots=True)
class Probe(Generic[SiteT, StrategyT_co]):
    """A site that gets probes. `id` is the one that they pass."""

    site: SiteT
    id: str
    descriptor: Descriptor
    strategy: StrategyT_co


@dataclass(frozen=True, slots=True)
class Plan(Generic[SiteT, StrategyT_co]):
    """All three are in source order. A diagnostic has no place yet, and comes with the site that it is about."""

    entries: tuple[Entry, ...]
    probes: tuple[Probe[SiteT, StrategyT_co], ...]
    diagnostics: tuple[tuple[SiteT, Diagnostic], ...]


def make_plan(back_end: BackEnd[SiteT, StrategyT_co], selection: Selection) -> Plan[SiteT, StrategyT_co]:
    candidates = list(back_end.candidates)
    begins_of = pair_user_regions(candidates, ignores_case=back_end.family == "fortran")
    # Only Python's scanner decodes its source.
    readable: Callable[[str], str] = str if back_end.family == "python" else as_unicode
    entries = []
    probes: dict[Candidate[SiteT], Probe[SiteT, StrategyT_co]] = {}
    is_switched_off = False
    for candidate in candidates:
        directive = candidate.directive
        if directive.api == "pomp" and directive.name in ("noinstrument", "instrument"):
            is_switched_off = directive.name == "noinstrument"
        if directive.name not in USER_ENDS:
            for message in misspelt_clauses(directive):
                candidate.warn(message, "unknown-clause")
            refusal = _refusal(candidate, selection, is_switched_off)
        elif begin := next((begin for begin in begins_of.get(candidate, ()) if begin in probes), None):
            candidate.id, candidate.descriptor, refusal = begin.id, begin.descriptor, None
        else:
            refusal = Refusal(Status.DISABLED, "its region is not measured")

        _warn_of(refusal, candidate)
        answer = back_end.measure(candidate, refusal)
        clauses = (*directive.clauses, *(candidate.closer.clauses if candidate.closer else ()))
        if isinstance(answer, Refusal):
            status = answer.status
            if answer is not refusal:
                _warn_of(answer, candidate)
        else:
            status = Status.DECLARATIVE if directive.name in _SWITCHES else Status.MEASURED
            advised = candidate.descriptor.clauses
            if directive.api == "omp":
                # A namer may have added those of a directive that it took into this one.
                advised = f"{advised or ''} {readable(_advised(clauses))}".strip()
            candidate.descriptor = replace(
                candidate.descriptor, flags=answer.flags, trips=answer.trips, clauses=advised
            )
            probe_id = candidate.descriptor.probe_id(candidate.id)
            probes[candidate] = Probe(candidate.site, probe_id, candidate.descriptor, answer)
        if directive.name not in USER_ENDS:
            reason, texts = answer.reason and readable(answer.reason), tuple(readable(str(each)) for each in clauses)
            entries.append(Entry(candidate.id, candidate.descriptor, status, reason, texts))
    diagnostics = tuple(
        (candidate.site, diagnostic._replace(message=readable(diagnostic.message)))
        for candidate in candidates
        for diagnostic in candidate.diagnostics
    )
    return Plan(tuple(entries), tuple(probes.values()), diagnostics)


def _advised(clauses: tuple[Clause, ...]) -> str:
    schedules = ("".join(str(clause).split())[:60] for clause in clauses if clause.name == "schedule")
    names = {
        text if _FIXED_SIZE.fullmatch(text := "".join(str(clause).split())) else clause.name
        for clause in clauses
        if clause.name in _ADVISED
    }
    return " ".join((*schedules, *sorted(names)))


def _warn_of(refusal: Refusal | None, candidate: Candidate[SiteT]) -> None:
    if refusal and refusal.code:
        candidate.warn(f"'{candidate.directive.name}' is left as it is: {refusal.reason}", refusal.code)


def _refusal(candidate: Candidate[SiteT], selection: Selection, is_switched_off: bool) -> Refusal | None:
    directive = candidate.directive
    if directive.leaves and not directive.is_executable and not candidate.has_own_call:
        return Refusal(Status.DECLARATIVE)
    if is_switched_off:
        return Refusal(Status.DISABLED, "in a noinstrument section")
    if reason := selection.refusal(directive, candidate.id, candidate.descriptor):
        return Refusal(Status.DISABLED, reason)
    if candidate.enclosure:
        return Refusal(Status.ENCLOSED, candidate.enclosure)
    if selection.withholds and (refusal := selection.withholds(candidate.descriptor)):
        return refusal
    if candidate.id in selection.rejected:
        return Refusal(Status.SKIPPED, "the compiler fails with its probes, so it is NOT MEASURED", "fallback")
    if candidate.obstacle:
        return Refusal.of(candidate.obstacle)
    if not directive.leaves:
        return Refusal(Status.SKIPPED, f"unknown directive{nearest_directive(directive)}", "unknown-directive")
    return None
