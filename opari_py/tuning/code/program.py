"""All of a project's sources: what each piece of code may reach."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from opari_py.advice.source.listing import SiteListing, block_of
from opari_py.instrument.nesting import Node
from opari_py.languages.c.source_file import CSourceFile
from opari_py.languages.c.unit import Macro
from opari_py.languages.reaching import reachable
from opari_py.languages.site import Span
from opari_py.languages.source_file import names_in
from opari_py.tuning.code import libraries
from opari_py.tuning.code.c import CCode, CProject
from opari_py.tuning.code.c_declarations import FLOATING, INTEGER, NumberTypes
from opari_py.tuning.code.calls import Calls
from opari_py.tuning.code.extent import included_by
from opari_py.tuning.code.fortran import FortranCode
from opari_py.tuning.code.memory import Memory
from opari_py.tuning.code.model import Code, Routine, Variable

_TYPEDEF = re.compile(r"\btypedef\s+([\w\s]+?)\s+(\w+)\s*;")


class Program:
    def __init__(self, all_listings: Iterable[SiteListing]) -> None:
        listings = [listing for listing in all_listings if listing.is_readable]
        files = [listing.file for listing in listings if isinstance(listing.file, CSourceFile)]
        self._c = CProject(_shared_macros(listings), _number_types(files))
        of_modules: dict[str, list[Variable]] = {}
        self.codes: dict[str, Code] = {}
        for listing in listings:
            code = FortranCode(listing, of_modules) if listing.file.is_fortran else CCode(listing, self._c)
            self.codes[code.name] = code
            for variable in code.globals:
                (of_modules if listing.file.is_fortran else self._c.globals).setdefault(variable.name, []).append(
                    variable
                )
        self._c.functions.update(self._routines)
        self.memory = Memory(self.codes, self._routines, self._c)
        self.effects = Calls(self._routines, self.memory, self._c).effects

    def names_reached(self, code: Code, span: Span) -> set[str]:
        """In its text, and in every macro and function of the project that it may use."""
        names = names_in(code.file.code(span))
        arrays = {name for name in names & self._routines.keys() if code.variable(name, span.start).rank}
        return arrays | reachable(names - arrays, lambda name: self._names_in.get(name, ()))

    def names_in_calls(self, code: Code, span: Span) -> set[str]:
        """Only those in the functions that it calls."""
        called = {name for call in code.effects(span).calls for name in self._names_in.get(call.name, ())}
        return reachable(called, lambda name: self._names_in.get(name, ()))

    @cached_property
    def names_behind_pointers(self) -> set[str]:
        """Those that a pointer, a lambda or an operator may lead to, short of functions that start their own team."""
        starting = {
            routine.name
            for code in self.codes.values()
            for node in code.listing.constructs("parallel")
            if (routine := code.routine_at(node.site.span.start))
        }
        indirect = {name for code in self.codes.values() for name in code.indirect_names if name in self._routines}
        for code in (each for each in self.codes.values() if isinstance(each, CCode)):
            indirect.update(*(code.file.names_used(each) for each in code.lambdas if not code.listing.within(each)))
        return reachable(indirect, lambda name: () if name in starting else self._names_in.get(name, ()))

    def telling_threads_apart(self, names: set[str]) -> str | None:
        """The first of them that is threadprivate, or asks for a thread's number or the like."""
        kept = names & (self.threadprivate | libraries.HAS_STATE_BY_THREAD)
        return min(kept.union(filter(libraries.KNOWS_THREAD.fullmatch, names)), default=None)

    def routines_named(self, name: str) -> list[tuple[Code, Routine]]:
        return self._routines.get(name, [])

    def calling_teams(self, routine: Routine | None) -> Iterator[tuple[Code, Node]]:
        """The parallel regions that may call it."""
        return ((code, node) for code, node, names in self._teams if routine is None or routine.name in names)

    @cached_property
    def _teams(self) -> list[tuple[Code, Node, set[str]]]:
        teams = ((code, node) for code in self.codes.values() for node in code.listing.constructs("parallel"))
        return [(code, node, self.names_reached(code, block_of(node.site))) for code, node in teams]

    def directives_reached(self, code: Code, span: Span) -> Iterator[tuple[Routine, str]]:
        """The functions that it may call, each with the names of its directives."""
        for name in (each for each in self.names_reached(code, span) if each in self._routines):
            if code.variable(name, span.start).rank and name not in self.names_in_calls(code, span):
                continue
            for other, routine in self._routines.get(name, ()):
                yield from ((routine, node.site.directive.name) for node in other.listing.within(routine.body))

    @cached_property
    def threadprivate(self) -> set[str]:
        """Of a common block, every name that stands in a statement with it."""
        names: set[str] = set()
        for code in self.codes.values():
            directives = (node.site.directive for node in code.listing.nodes)
            lists = [each.argument.text for each in directives if each.name == "threadprivate" and each.argument]
            names |= names_in(code.file.fold(" ".join(lists)))
            names |= code.file.threadprivate if isinstance(code.file, CSourceFile) else set()
        for code in (each for each in self.codes.values() if each.file.is_fortran):
            commons = (
                each for each in code.file.statements(Span(0, len(code.listing.text))) if each.startswith("common")
            )
            names = names.union(*(listed for each in commons if (listed := names_in(each)) & names))
        return names - {"common"}

    @cached_property
    def _routines(self) -> dict[str, list[tuple[Code, Routine]]]:
        routines = defaultdict(list)
        for code in self.codes.values():
            for routine in code.routines:
                routines[routine.name].append((code, routine))
        return dict(routines)

    @cached_property
    def _names_in(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = defaultdict(set)
        for code in self.codes.values():
            for name, used in (*code.file.abbreviations.items(), *code.file.names_by_function.items()):
                names[name] |= used
            for name, label in (*code.c_names.items(), *code.renamed) if isinstance(code, FortranCode) else ():
                names[name].add(label)
        if any(code.file.is_fortran for code in self.codes.values()):
            for name in (each for each in self._routines if each.endswith("_")):
                names[name.removesuffix("_")].add(name)
        return names


def _shared_macros(listings: Sequence[SiteListing]) -> dict[str, list[Macro]]:
    """Those of headers, of included files, and of files that include one with code. A build may put any before any."""
    included = {listing: included_by(listing.text) for listing in listings}
    names = set().union(*included.values())
    with_directives = {os.path.basename(each.source.name) for each in listings if each.nodes}
    macros: dict[str, list[Macro]] = defaultdict(list)
    for listing, own in included.items():
        stem, suffix = os.path.splitext(os.path.basename(listing.source.name))
        is_shared = "h" in suffix.lower() or stem + suffix in names or own & with_directives
        if is_shared and isinstance(listing.file, CSourceFile):
            for name, definitions in listing.file.unit.macros.items():
                macros[name] += definitions
    return dict(macros)


def _number_types(files: list[CSourceFile]) -> NumberTypes:
    meanings: dict[str, set[str]] = defaultdict(set)
    for meaning, name in (found for file in files for found in _TYPEDEF.findall(file.unit.code)):
        meanings[name] |= set(meaning.split())
    words = {name: reachable((name,), lambda each: meanings.get(each, ())) for name in meanings}
    numbers = {name: found for name, found in words.items() if not found & {"struct", "union", "enum"}}
    floating = {name for name, found in numbers.items() if any(map(FLOATING.fullmatch, found))}
    integers = {name for name, found in numbers.items() if any(map(INTEGER.fullmatch, found))} - floating
    return NumberTypes(integers, floating, {name for name in integers if NumberTypes().is_unsigned(numbers[name])})
