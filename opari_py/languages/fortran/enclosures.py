"""Places where Fortran, or a device, allows no call to a probe."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from opari_py.directives import Trait
from opari_py.languages.fortran import statements
from opari_py.languages.fortran.items import Item
from opari_py.languages.fortran.marks import Mark
from opari_py.languages.fortran.outline import Outline, ProgramUnit
from opari_py.languages.fortran.statements import NAME, StatementKind
from opari_py.languages.fortran.walk import next_statement
from opari_py.languages.reaching import reachable

_REFERENCE = re.compile(rf"(?:\bcall|%)({NAME})|\b({NAME})\(")
_RENAMING = re.compile(rf"(?<![\w$])({NAME})=>({NAME})")
_GENERIC_BINDING = re.compile(rf"generic[^:]*::({NAME})=>(.*)")
_SPECIFICS = re.compile(r"(?:module)?procedure(?:::)?([\w$,]+)")
_INTERFACE = re.compile(rf"interface({NAME})")
_CONSTRUCTS = {
    StatementKind.CONCURRENT: "no probe may stand inside 'do concurrent'",
    StatementKind.MASK: "no probe may stand inside 'where' or 'forall'",
}
_SPECIFICATION = "no probe may stand among declarations"
# OpenMP 6.0 lets these stand in a pure procedure, beside declarative directives and loop transformations.
_PURE_DIRECTIVES = ("simd", "scan", "metadirective", "begin metadirective")


class Enclosures:
    def __init__(self, outline: Outline, marks: list[Mark]) -> None:
        self.outline = outline
        self.marks = marks

    def of(self, mark: Mark) -> str | None:
        scope = self.outline.scopes[mark.index]
        if scope is None:
            # Without any statement, the file is for including, as a lone `barrier` may be.
            return _SPECIFICATION if self.outline.opened else None
        unit = scope.original.unit
        while scope and scope.kind is not StatementKind.UNIT:
            if scope.kind in _CONSTRUCTS:
                return _CONSTRUCTS[scope.kind]
            scope = scope.parent
        return self._of_unit(unit) or self._of_position(mark, unit)

    def _of_unit(self, unit: ProgramUnit) -> str | None:
        heading = unit.heading
        if heading and heading.is_procedure and (heading.is_kernel or heading.name in self._device_names):
            return "no probe may stand in a procedure that runs on a device or in SIMD lanes"
        is_pure = heading.is_pure if heading else False if unit.has_end else None
        if heading and is_pure is None:
            is_pure = self._declared_purity.get(heading.name)
        if is_pure:
            return "no probe may stand in a pure procedure"
        if is_pure is None and unit not in self._impure_units:
            return "the procedure may be pure, and no probe may stand in one"
        return None

    def _of_position(self, mark: Mark, unit: ProgramUnit) -> str | None:
        if mark.item.api is None:
            return None
        if unit.is_interface_body or (unit.contains_at is not None and unit.contains_at < mark.index):
            return _SPECIFICATION
        later = next_statement(self.outline, mark.index)
        if later is not None and statements.is_declaration(self.outline.item(later).text):
            return _SPECIFICATION
        earlier = self.outline.items[mark.index - 1]
        if isinstance(earlier, Item) and earlier.api is None and statements.is_select(earlier.text):
            return "no probe may stand before the first case of a 'select'"
        return None

    @cached_property
    def _declared_purity(self) -> dict[str, bool | None]:
        bodies = (each.unit.heading for each in self.outline.units if each.unit.is_interface_body)
        return {heading.name: heading.is_pure for heading in bodies if heading}

    @cached_property
    def _impure_units(self) -> set[ProgramUnit | None]:
        """Those with a directive that a pure procedure cannot hold."""
        return {
            self.outline.unit_at(mark.index)
            for mark in self.marks
            if mark.directive.api in ("omp", "routine")
            and mark.directive.is_executable
            and mark.directive.name not in _PURE_DIRECTIVES
            and not all(Trait.TRANSFORMS in leaf.traits for leaf in mark.directive.leaves)
        }

    @cached_property
    def _device_names(self) -> set[str]:
        """By name alone: of two procedures that share a name, both count."""
        if not (roots := list(self._device_roots())):
            return set()
        leads_to: dict[str, set[str]] = defaultdict(set)
        for each in self.outline.units:
            if each.unit.heading and each.unit.heading.is_procedure:
                last = each.unit.contains_at or each.last or len(self.outline.items)
                leads_to[each.unit.heading.name] |= _references(self.outline.statements_in(each.first + 1, last))
        for alias, name in self._aliases():
            leads_to[alias].add(name)
        return reachable(roots, leads_to.__getitem__)

    def _device_roots(self) -> Iterator[str]:
        covered = -1
        for mark in self.marks:
            directive = mark.directive
            if Trait.DEVICE in directive.traits and mark.first is not None and (mark.last or 0) > covered:
                covered = mark.last or 0
                yield from _references(self.outline.statements_in(mark.first, covered))
            elif directive.name in ("declare target", "declare simd", "routine"):
                lists = [*filter(None, [directive.argument]), *directive.arguments_of("to", "enter", "link", "local")]
                yield from (name.lower() for arguments in lists for name in arguments.groups[-1])
                unit = self.outline.unit_at(mark.index)
                if not lists and unit and unit.heading:
                    yield unit.heading.name

    def _aliases(self) -> Iterator[tuple[str, str]]:
        """Generic names, type-bound procedures and renamings, each with a procedure that it may stand for."""
        for index, item in self.outline.statements():
            if not item.text.startswith(("use", "procedure", "moduleproc", "generic")):
                continue
            yield from _RENAMING.findall(item.text.removeprefix("procedure"))
            scope = self.outline.scopes[index]
            if binding := _GENERIC_BINDING.fullmatch(item.text):
                yield from ((binding[1], name) for name in binding[2].split(","))
            elif scope and (specifics := _SPECIFICS.fullmatch(item.text)):
                generic = _INTERFACE.fullmatch(self.outline.item(scope.first).text)
                yield from ((generic[1], name) for name in specifics[1].split(",") if generic)


def _references(code: Iterable[Item]) -> set[str]:
    return {called or applied for statement in code for called, applied in _REFERENCE.findall(statement.text)}
