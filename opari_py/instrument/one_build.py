"""Narrows a file's directives to those that one build compiles, where its macros are known."""

from dataclasses import dataclass

from opari_py.instrument.dialects import Dialect
from opari_py.instrument.edits import Edit
from opari_py.instrument.naming import Label, Namer
from opari_py.languages.branches import Decision, decide_branches
from opari_py.languages.conditions import Macros
from opari_py.languages.positions import Positions
from opari_py.languages.site import Scan, Site


@dataclass(frozen=True, slots=True)
class Build:
    """`checks` stop a build with other macros, in which the probes would be wrong."""

    scan: Scan
    positions: Positions
    labels: list[Label]
    checks: tuple[Edit, ...] = ()


def scan_for_build(text: str, macros: Macros | None, dialect: Dialect, namer: Namer) -> Build:
    """Without `macros`, that is every build."""
    scan = dialect.scan(text)
    positions = Positions(text, scan.markers)
    labels = namer.labels(scan.sites, positions)
    decided = macros and decide_branches(text, macros, is_fortran=dialect.family == "fortran")
    if not decided or not decided.decisions:
        return Build(scan, positions, labels)
    narrowed = dialect.scan(decided.text)
    positions = Positions(text, narrowed.markers)
    # A region keeps the id that it has in every other build, and under the wrapper.
    ids = {_key(site): label.id for site, label in zip(scan.sites, labels, strict=True)}
    labels = [
        label._replace(id=ids.get(_key(site), label.id))
        for site, label in zip(narrowed.sites, namer.labels(narrowed.sites, positions), strict=True)
    ]
    is_general = _suit_every_build(narrowed.sites, scan.sites)
    return Build(narrowed, positions, labels, () if is_general else tuple(map(_check, decided.decisions)))


def _key(site: Site) -> tuple[int, str]:
    return site.span.start, site.directive.name


def _suit_every_build(kept: tuple[Site, ...], every: tuple[Site, ...]) -> bool:
    """The macros have changed no site that is kept, and have dropped none that lies in or around one."""
    dropped = set(every).difference(kept)
    overlaps = (one.span.start < other.end and other.span.start < one.end for one in dropped for other in kept)
    return set(kept) <= set(every) and not any(overlaps) and all(site.directive.api != "pomp" for site in dropped)


def _check(decision: Decision) -> Edit:
    wrong = f"!({decision.condition})" if decision.value else decision.condition
    message = "#error opari-py instrumented this file for other macros: run it again with the commands of this build"
    return Edit(decision.offset, decision.offset, (f"#if {wrong}", message, "#endif"))
