"""What the specification parts of a file say about a name."""

import re
from collections import defaultdict
from functools import cached_property

from opari_py.languages.fortran import statements
from opari_py.languages.fortran.outline import Outline, ProgramUnit
from opari_py.languages.fortran.statements import NAME, TYPE

_ENTITIES = re.compile(
    rf"({TYPE}|dimension|allocatable|pointer|target|save|volatile|external|value)(?:((?:,[^:]*)?)::|,?)({NAME}.*)"
)
_ENTITY = re.compile(rf"(?:^|,)({NAME})(\(\))?")
_INCLUDE = re.compile(r"(?m)^[ \t]*#[ \t:]*include")
_TYPE_DEFINITION = re.compile(rf"type(?:,.*)?(?:::)?{NAME}(?:\(\))?")
# Statements that give storage a second name, or a life beyond the call.
_SHARING = ("common", "equivalence", "namelist", "pointer(", "data")


class UnitNames:
    """A program unit's own names. Attributes are keywords, with `array`, `dummy`, `in` and `aliased` added."""

    def __init__(self) -> None:
        self.attributes: dict[str, set[str]] = defaultdict(set)
        # A USE or INCLUDE line may bring any name, and an INCLUDE line may say more of one that is declared here.
        self.uses_modules = False
        self.includes_files = False
        self.imported: set[str] = set()
        self.types_implicitly = True

    def read(self, text: str) -> None:
        shape = statements.skeleton(text)
        names = re.findall(NAME, text)
        if text.startswith("include'"):
            self.includes_files = True
        elif text.startswith("implicitnone"):
            self.types_implicitly = False
        elif text.startswith("use") and statements.is_preamble(text):
            _, only, listed = text.partition(",only:")
            self.uses_modules |= not only and not re.match(r"use(?:,intrinsic::)?(?:omp_lib|iso_\w+)$", text)
            self.imported.update(re.findall(NAME, listed))
        elif text.startswith(_SHARING) and "=" not in shape:
            for name in (*names[1:], re.sub("^(?:common|data)", "", names[0])):
                self.attributes[name].add("aliased")
        elif shape == "parameter()":
            for name in re.findall(rf"[(,]({NAME})=", text):
                self.attributes[name].add("parameter")
        elif statements.is_declaration(text) and (declaration := _ENTITIES.fullmatch(shape)):
            keyword, listed, entities = declaration.groups("")
            given = {keyword, *re.findall(NAME, listed), *(("in",) if ",intent(in)" in text else ())}
            for name, brackets in _ENTITY.findall(entities):
                self.attributes[name] |= given | ({"array"} if brackets or "dimension" in given else set())


class Declarations:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline

    @cached_property
    def has_header(self) -> bool:
        return bool(_INCLUDE.search(self.outline.source))

    def of(self, unit: ProgramUnit | None, name: str) -> tuple[ProgramUnit, set[str]] | None:
        """The unit or host that owns the name, and its attributes; None if it may come from another file."""
        types_implicitly = not self.has_header  # which may make any name a macro
        while unit:
            scope = self.scopes[unit]
            types_implicitly &= scope.types_implicitly
            if name in scope.attributes:
                is_open = scope.includes_files and not scope.attributes[name] & {"dummy", "parameter"}
                return None if is_open else (unit, scope.attributes[name])
            if scope.uses_modules or scope.includes_files or name in scope.imported:
                return None
            if unit.host is None:
                is_whole = unit.heading is not None or unit.has_end
                return (unit, set()) if types_implicitly and is_whole else None
            unit = unit.host
        return None

    def is_redefined(self, unit: ProgramUnit | None, intrinsic: str) -> bool:
        """Whether this file gives the name of an intrinsic procedure another meaning."""
        while unit and intrinsic not in (scope := self.scopes[unit]).attributes and intrinsic not in scope.imported:
            unit = unit.host
        return unit is not None or any(each.heading and each.heading.name == intrinsic for each in self.scopes)

    @cached_property
    def scopes(self) -> dict[ProgramUnit, UnitNames]:
        outline = self.outline
        scopes: dict[ProgramUnit, UnitNames] = defaultdict(UnitNames)
        is_in_type = False
        for index, item in outline.statements():
            if index in outline.headings:
                dummies = re.search(r"(?:subroutine|function)[\w$*]+\(([^()]*)\)", item.text)
                scope = scopes[outline.opened[index].original.unit]
                # A submodule's host, and a separate procedure's interface, are in another file.
                scope.uses_modules |= item.text.startswith(("submodule(", "moduleprocedure"))
                for name in dummies[1].split(",") if dummies else ():
                    scope.attributes[name].add("dummy")
            elif is_in_type or _defines_type(item.text):
                is_in_type = not item.text.startswith("endtype")
            elif (around := outline.scopes[index]) and around.kind is statements.StatementKind.UNIT:
                scopes[around.original.unit].read(item.text)
        for construct in outline.units:
            last = construct.unit.contains_at or construct.last
            span = outline.item(construct.first).start, outline.item(last).start if last else len(outline.source)
            scopes[construct.original.unit].includes_files |= bool(_INCLUDE.search(outline.source, *span))
        for scope in scopes.values():
            scope.attributes = dict(scope.attributes)
        return scopes


def _defines_type(text: str) -> bool:
    shape = statements.skeleton(text)
    return shape.startswith("type") and not shape.startswith("typeis()") and bool(_TYPE_DEFINITION.fullmatch(shape))
