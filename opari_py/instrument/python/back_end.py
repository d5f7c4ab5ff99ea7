"""The back end for probes in Python source."""

from collections.abc import Iterator
from dataclasses import replace

from opari_py.directives import Trait
from opari_py.instrument.back_end import Candidate, Refusal, Strategy
from opari_py.instrument.naming import describe_directive, with_ids
from opari_py.instrument.python.strategy import choose, is_jitted
from opari_py.instrument.user_regions import USER_ENDS
from opari_py.languages.python.model import PythonDialect, PythonSite, Translator
from opari_py.languages.site import Obstacle

_ENDS_IN_NUMBA = Obstacle("jump-out", "it ends in another block, which numba compiles")


class PythonBackEnd:
    """`file` is the module's name in the project. `source` is for the descriptors."""

    family = "python"

    def __init__(self, sites: list[PythonSite], file: str, source: str | None = None) -> None:
        self.candidates = list(_candidates(sites, file, source))
        self.offloading = {
            site.scope
            for site in sites
            if site.dialect is PythonDialect.NUMBA and Trait.DEVICE in site.directive.traits
        }
        self.open_sites: list[PythonSite] = []

    def measure(self, candidate: Candidate[PythonSite], refusal: Refusal | None) -> Strategy | Refusal:
        site = candidate.site
        if refusal:
            return refusal
        if site.directive.name in USER_ENDS:
            return Strategy("user_end")
        self.open_sites = [outer for outer in self.open_sites if outer.last >= site.line]
        if obstacle := self.obstacle(site):
            return Refusal.of(obstacle)
        self.open_sites.append(site)
        return choose(site)

    def obstacle(self, site: PythonSite) -> Obstacle | None:
        if self.open_sites and site.last > (outer := self.open_sites[-1]).last:
            return Obstacle("unbalanced", f"it ends after the construct that begins on line {outer.line}")
        if site.scope.translator is Translator.CLOSED:
            return Obstacle("compiled-function", "its function is compiled for a place where no probe can run")
        if is_jitted(site) and (site.escapes or site.suspends):
            return Obstacle("jump-out", "control may jump out of it, and numba allows no 'try' to catch that")
        if is_jitted(site) and self.offloading and site.scope not in self.offloading:
            return Obstacle("device-code", "a target region may call its function")
        return None


def _candidates(sites: list[PythonSite], file: str, source: str | None) -> Iterator[Candidate[PythonSite]]:
    described = (describe_directive(site.directive, site.scope.name, file, site.line, site.end_line) for site in sites)
    last_line_in_numba = 0
    for site, (id, descriptor) in zip(
        sites, with_ids((replace(each, source=source), "") for each in described), strict=True
    ):
        name, obstacle = site.directive.name, site.obstacle
        enclosure = _enclosure(site, name not in USER_ENDS and site.line <= last_line_in_numba)
        if site.dialect is PythonDialect.NUMBA:
            last_line_in_numba = max(last_line_in_numba, site.last)
        if site.is_prange:
            descriptor = replace(descriptor, name="prange")
        elif name == "inst begin" and not site.is_closed:
            # Its end is in another block, and whatever lies between the two may suspend or leave.
            site = replace(site, suspends=site.scope.can_suspend, escapes=True)
        elif name == "inst end" and is_jitted(site):
            obstacle = _ENDS_IN_NUMBA
        yield Candidate(site, site.directive, id, descriptor, obstacle, enclosure, holds_its_end=site.is_closed)


def _enclosure(site: PythonSite, is_in_numba_construct: bool) -> str | None:
    name = site.directive.name
    if is_in_numba_construct:
        return "numba compiles the construct around it as a whole"
    if site.dialect is PythonDialect.NUMBA and name.partition(" ")[0] in ("task", "taskloop"):
        return "its time is in the parallel region that calls its function"
    if site.dialect is PythonDialect.OMP4PY and name == "section" and site.header is None:
        return site.enclosure or "no probe may stand around it, nor in it as it is written"
    return site.enclosure
