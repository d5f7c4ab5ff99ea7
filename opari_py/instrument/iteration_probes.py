"""Where `wrap --iterations` puts a probe at the top of a worksharing loop's body.

A call there keeps that loop from being vectorised. So it stands only where the body has a real loop or call already.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from opari_py.instrument.back_end import Strategy
from opari_py.instrument.loop_shapes import trips_of
from opari_py.instrument.plan import Probe
from opari_py.languages.c.blocks import LIGHT_CALLS
from opari_py.languages.reaching import reachable
from opari_py.languages.site import Site, Span
from opari_py.languages.source_file import SourceFile
from opari_py.model.roles import RegionRole

# A compiler unrolls a loop of so few iterations, and may then vectorise the one around it.
_UNROLLED_TRIPS = 16
_PLAIN_LOOPS = ("for", "do", "parallel for", "parallel do")
_CALL_THE_LIBRARY = (RegionRole.CRITICAL, RegionRole.ORDERED, RegionRole.TASK, RegionRole.LOCK_WAIT)
_EVERYTHING = Span(0, sys.maxsize)
# A member, or a name with a scope, is most likely from a header that is inlined.
_C_CALL = re.compile(r"(?<![\w.>:])([A-Za-z_]\w*)\s*\(|::(sleep_(?:for|until))\b")
_C_DECLARED = re.compile(r"\b(?!return\b|else\b|do\b)\w+[\s>&]+(\w+)\s*\(")
_NO_CALL = re.compile(rf"{LIGHT_CALLS}|for|while|do|catch|auto|bool|char|short|swap|move|get|clamp|__\w+|_mm\w+|\w+_t")
_FORTRAN_CALL = re.compile(r"(?:^|\))call([a-z]\w*)(?:\(|$)")
_FORTRAN_HEADING = re.compile(r"(?<!end)(?:function|subroutine)([a-z]\w*)")


class IterationBodies:
    """`sites` are all of the file's."""

    def __init__(self, file: SourceFile, sites: Iterable[Site]) -> None:
        self._file = file
        self._sites = list(sites)

    def of(self, site: Site) -> Span | None:
        """The body of the innermost loop that the directive shares out, if it may have a probe."""
        directive = site.directive
        has_scan = any("inscan" in each.modifiers for each in directive.arguments_of("reduction"))
        is_bound = has_scan or directive.arguments_of("ordered") or directive.has_clause("order")
        if directive.name not in _PLAIN_LOOPS or is_bound or site.opacity or site.is_conditional:
            return None
        if not (body := self._body(site)):
            return None
        # A directive among the loops' heads, such as `tile`, needs them as they are.
        if any(site.span.start < other.span.start < body.start for other in self._sites):
            return None
        functions = reachable(self._file.names_used(body), lambda name: self._file.names_by_function.get(name, ()))
        bodies = [body, *(each.body for each in self._file.functions if each.name in functions)]
        return body if any(map(self._stays_scalar, bodies)) else None

    def _body(self, site: Site) -> Span | None:
        if not (controls := self._file.loop_controls(site)) or not site.block:
            return None
        if self._file.is_fortran:
            return site.loop_bodies[-1] if "room-in-body" in site.hints else None
        loops = self._file.loops_within(site.block)[: len(controls)]
        if [loop.variable for loop in loops] != [control.counter for control in controls]:
            return None
        return Span(loops[-1].span.start + len(loops[-1].header), loops[-1].span.end)

    def _stays_scalar(self, span: Span) -> bool:
        if any(span.holds(site.span.start) and site.directive.role in _CALL_THE_LIBRARY for site in self._sites):
            return True
        trips = (trips_of(loop.header, self._file) for loop in self._file.loops_within(span))
        return any(count is None or count > _UNROLLED_TRIPS for count in trips) or self._calls_outside(span)

    def _calls_outside(self, span: Span) -> bool:
        """Whether it calls a routine whose code the compiler does not have."""
        file = self._file
        if file.is_fortran:
            called = {name for text in file.statements(span) for name in _FORTRAN_CALL.findall(text)}
            return bool(called - file.names_by_function.keys() or file.names_used(span) & self._interfaces)
        called = {plain or scoped for plain, scoped in _C_CALL.findall(file.code(span))}
        unknown = called - file.names_by_function.keys() - file.abbreviations.keys() - self._objects
        return any(not _NO_CALL.fullmatch(name) for name in unknown)

    @cached_property
    def _objects(self) -> set[str]:
        """The names that may be of variables, such as a lambda or a matrix, whose `()` is inlined."""
        file = self._file
        declared = {name for each in file.functions for name in _C_DECLARED.findall(file.code(each.body))}
        return declared | set(re.findall(r"\b([A-Za-z_]\w*)\b(?!\s*\()", file.code(_EVERYTHING)))

    @cached_property
    def _interfaces(self) -> set[str]:
        """The Fortran routines that an interface block declares."""
        names, depth = set(), 0
        for text in self._file.statements(_EVERYTHING):
            depth += text == "interface"
            depth -= depth > 0 and text.startswith("endinterface")
            if depth and not text.startswith("end") and (heading := _FORTRAN_HEADING.search(text)):
                names.add(heading[1])
        return names


def with_iteration_probes(probes: Iterable[Probe[Site, Strategy]]) -> Iterator[Probe[Site, Strategy]]:
    """After each loop's probe, one for its body if it is to have one."""
    for probe in probes:
        yield probe
        if body := probe.strategy.iteration_body:
            site = replace(probe.site, span=Span(body.start, body.start), block=body, closer=None, repairs=())
            yield replace(probe, site=site, strategy=Strategy("next_iteration"))
