"""Finds the program units of a file and the constructs in them. Directives play no part in that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from opari_py.languages.fortran import statements
from opari_py.languages.fortran.items import ConditionalLine, Item, Listing, check_depth
from opari_py.languages.fortran.statements import LOOPS, Heading, Opening, StatementKind

_NO_IMPLICIT_EXTERNALS = re.compile(r"implicitnone\((?:type,)?external")


@dataclass(slots=True, eq=False)
class ProgramUnit:
    """`heading` is None for a main program without a PROGRAM statement, and for the text of an include file."""

    heading: Heading | None
    host: "ProgramUnit | None"
    is_interface_body: bool = False
    has_end: bool = False
    contains_at: int | None = None
    forbids_implicit_externals: bool = False
    # It has a SAVE statement without a list.
    saves_all: bool = False
    # Its DO and END DO statements do not match, so macros or include files must hold some.
    is_unbalanced: bool = False

    @property
    def name(self) -> str:
        own = self.heading.name if self.heading else "main" if self.has_end else ""
        host = self.host.name if self.host else ""
        return f"{host}::{own}" if host else own

    @property
    def needs_explicit_externals(self) -> bool:
        return self.forbids_implicit_externals or (self.host is not None and self.host.needs_explicit_externals)


@dataclass(slots=True, eq=False)
class ControlConstruct:
    """`first` and `lasts` index the listing. Preprocessor branches may give a construct several last statements."""

    opening: Opening
    kind: StatementKind
    first: int
    parent: "ControlConstruct | None"
    unit: ProgramUnit
    depth: int
    lasts: list[int] = field(default_factory=list)
    # The construct that an earlier preprocessor branch opens in its place.
    twin: "ControlConstruct | None" = None

    @property
    def original(self) -> "ControlConstruct":
        construct = self
        while construct.twin:
            construct = construct.twin
        return construct

    @property
    def last(self) -> int | None:
        lasts = self.original.lasts
        return lasts[0] if len(lasts) == 1 else None


class Outline:
    def __init__(self, source: str, listing: Listing) -> None:
        self.source = source
        self.items = listing.items
        # For each item, the innermost construct around it. A construct holds its last statement but not its first.
        self.scopes: list[ControlConstruct | None] = []
        self.opened: dict[int, ControlConstruct] = {}
        self.units: list[ControlConstruct] = []
        self.headings: set[int] = set()
        # For each `#else`, where its `#endif` is.
        self.endifs: dict[int, int] = {}
        self._top: ControlConstruct | None = None
        self._groups: list[tuple[ControlConstruct | None, list[ControlConstruct | None], list[int]]] = []
        for index, item in enumerate(self.items):
            self.scopes.append(self._top)
            if isinstance(item, ConditionalLine):
                self._branch(index, item)
            elif item.api is None:
                self._statement(index, item)
        while self._top:
            self._top.unit.is_unbalanced |= self._top.kind is not StatementKind.UNIT
            self._top = self._top.parent

    def item(self, index: int) -> Item:
        item = self.items[index]
        assert isinstance(item, Item)
        return item

    def statements(self) -> Iterator[tuple[int, Item]]:
        """Each with its index."""
        return ((index, item) for index, item in enumerate(self.items) if isinstance(item, Item) and item.api is None)

    def statements_in(self, first: int, last: int) -> list[Item]:
        return [item for item in self.items[first : last + 1] if isinstance(item, Item) and item.api is None]

    def unit_at(self, index: int) -> ProgramUnit | None:
        scope = self.scopes[index]
        return scope.original.unit if scope else None

    def _statement(self, index: int, statement: Item) -> None:
        text, top = statement.text, self._top
        in_interface = top is not None and top.kind is StatementKind.INTERFACE
        if top is None or in_interface or (top.unit.contains_at and top.kind is StatementKind.UNIT):
            is_list = in_interface and text.startswith("moduleprocedure")
            heading = None if is_list else statements.heading(text, is_outermost=top is None)
            if heading or top is None:
                unit = ProgramUnit(heading, top.unit if top else None, in_interface)
                self._open(index, Opening(StatementKind.UNIT), unit)
                self.units.append(self.opened[index])
                if heading:
                    self.headings.add(index)
                    return
                self._adopt_directives(index)
        assert self._top
        unit = self._top.unit
        if text.startswith("end") and (kind := statements.ending(text)):
            self._close(index, kind, statement)
        elif opening := statements.opening(text):
            self._open(index, opening, unit)
        elif text == "contains" or (text.startswith("endtype") and "=" not in text):
            unit.contains_at = index if text == "contains" else None
        elif text == "save":
            unit.saves_all = True
        elif text.startswith("implicitnone(") and _NO_IMPLICIT_EXTERNALS.match(text):
            unit.forbids_implicit_externals = True
        while statement.label and self._top and self._top.opening.label == statement.label:
            self._pop(index)

    def _adopt_directives(self, index: int) -> None:
        """A unit without a heading begins with the directives before its first statement."""
        while index >= 0 and self.scopes[index] is None:
            self.scopes[index] = self._top
            index -= 1

    def _open(self, index: int, opening: Opening, unit: ProgramUnit) -> None:
        depth = self._top.depth + 1 if self._top else 1
        check_depth(depth, self.item(index).start)
        self._top = ControlConstruct(opening, opening.kind, index, self._top, unit, depth)
        self.opened[index] = self._top

    def _close(self, index: int, kind: StatementKind, statement: Item) -> None:
        assert self._top
        unit = self._top.unit
        if self._top.kind is StatementKind.UNIT and statement.text.startswith("endblockdata"):
            kind = StatementKind.UNIT
        if kind is StatementKind.UNIT:
            while self._top.kind is not StatementKind.UNIT and self._top.parent:
                unit.is_unbalanced = True
                self._top = self._top.parent
            # Without a heading, END SUBROUTINE means that a macro wrote one.
            unit.has_end = unit.heading is not None or statement.text in ("end", "endprogram")
            self._pop(index)
        elif self._top.kind is kind or (kind is StatementKind.DO and self._top.kind in LOOPS):
            self._pop(index)
        else:
            unit.is_unbalanced = True

    def _pop(self, index: int) -> None:
        assert self._top
        self._top.lasts.append(index)
        self._top = self._top.parent

    def _branch(self, index: int, conditional: ConditionalLine) -> None:
        """Each branch starts from the state at the `#if`; what follows goes on from the first that changed it."""
        keyword = conditional.keyword
        if keyword == "if":
            self._groups.append((self._top, [], []))
            self._top = None if conditional.is_definition else self._top
            return
        before, results, elses = self._groups[-1]
        if self._top is not before and not conditional.is_definition:
            results.append(self._top)
        self._top = before
        if keyword == "else":
            elses.append(index)
            return
        self._groups.pop()
        self.endifs.update(dict.fromkeys(elses, index))
        if results:
            self._top = results[0]
        for other in results[1:]:
            _join(self._top, other)


def _join(first: ControlConstruct | None, other: ControlConstruct | None) -> None:
    if first and other and first.depth != other.depth:
        first.unit.is_unbalanced = True
        return
    while first and other and first is not other:
        is_alike = first.kind is other.kind or (first.kind in LOOPS and other.kind in LOOPS)
        if is_alike and first.original is not other.original:
            other.original.twin = first.original
            if first.unit.heading and other.unit.heading and other.unit.heading.is_pure is not False:
                first.unit.heading = first.unit.heading._replace(is_pure=other.unit.heading.is_pure)
        first, other = first.parent, other.parent
