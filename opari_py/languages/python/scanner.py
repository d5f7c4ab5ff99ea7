"""Finds each directive of a Python module, and the statements that it applies to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import libcst as cst

from opari_py.directives import Association, Directive, Trait, parse
from opari_py.languages.python.blocks import (
    Block,
    Comment,
    Flow,
    ModuleOutline,
    Statement,
    prologue_end,
    small_statements,
    string_value,
)
from opari_py.languages.python.model import PythonDialect, PythonScan, PythonSite, Scope, Translator, WithHeader
from opari_py.languages.python.names import Names
from opari_py.languages.python.spelling import Spelled, is_pyccel_comment, read, read_comment, read_string
from opari_py.languages.site import Obstacle

_SHARES_LINE = Obstacle("shared-line", "it shares its line with other code")
_NO_STATEMENT = Obstacle("no-statement", "no statement follows it in its block")
# PyOMP takes a variable too. That may hold any directive, `target` included.
_COMPUTED = Spelled(
    Directive("omp", "openmp", (), Association.NONE, frozenset({Trait.DEVICE})),
    PythonDialect.NUMBA,
    Obstacle("computed-directive", "its text is not a literal"),
)


@dataclass(frozen=True, slots=True)
class _Mark:
    """A directive on lines of its own: a comment, or a string as a statement."""

    reading: Spelled
    line: int
    last: int
    column: int


@dataclass(frozen=True, slots=True)
class _Place:
    """What holds throughout a block.

    OMP4Py wants certain statements directly in a construct, and in as many nested loops as it collapses: `rigid` counts
    the levels for which that still holds.
    """

    scope: Scope
    indent: str | None
    prologue_end: int = 0
    rigid: int = 0


def scan(lines: Sequence[str]) -> PythonScan:
    """Raises libcst's ParserSyntaxError."""
    text = "".join(lines)
    module = cst.parse_module(text)
    scanner = _Scanner(ModuleOutline(module, lines), Names(module))
    top = scanner.outline.top()
    prologue = prologue_end(top, may_have_docstring=True)
    scanner.block(top, _Place(Scope("<module>"), "", prologue))
    sites = tuple(sorted(scanner.sites, key=lambda site: (site.line, site.column)))
    firsts = [item.first for item in top.items if isinstance(item, Statement) and item.first > prologue]
    import_line = min([*firsts[:1], *(site.first for site in sites)], default=1)
    dialects, names = {site.dialect for site in sites}, scanner.names
    is_compiled = names.is_for_pythran(text, PythonDialect.STRING in dialects)
    is_compiled |= names.is_for_pyccel(PythonDialect.PYCCEL in dialects)
    return PythonScan(sites, import_line, module.default_indent, is_compiled)


class _Scanner:
    def __init__(self, outline: ModuleOutline, names: Names) -> None:
        self.outline = outline
        self.names = names
        self.sites: list[PythonSite] = []

    def block(self, block: Block, place: _Place) -> int:
        """Returns the last line of its statements and directives."""
        items = [self.statement(item, place) if isinstance(item, Statement) else item for item in self.marked(block)]
        closers = _pair(items)
        closing = set(closers.values())
        for index, item in enumerate(items):
            if isinstance(item, _Mark) and index not in closing:
                self.mark(item, items, index, closers.get(index), place)
        return max((item.last for item in items), default=0)

    def marked(self, block: Block) -> list[_Mark | Statement]:
        """The block without its ordinary comments."""
        items: list[_Mark | Statement] = []
        pending = list(reversed(block.items))
        while pending:
            item = pending.pop()
            if isinstance(item, Statement):
                items.append(_string_mark(item) or item)
                continue
            text, last = item.text.rstrip(), item.line
            while is_pyccel_comment(text) and text.endswith("&") and pending:
                following = pending[-1]
                if not (isinstance(following, Comment) and is_pyccel_comment(following.text)):
                    break
                text, last = f"{text[:-1]} {following.text.partition('$')[2].rstrip()}", following.line
                pending.pop()
            if reading := read_comment(text):
                items.append(_Mark(reading, item.line, last, item.column))
        return items

    def mark(self, mark: _Mark, items: list[_Mark | Statement], index: int, closer: int | None, place: _Place) -> None:
        directive, obstacle = mark.reading.directive, mark.reading.obstacle
        end = index
        if closer is not None:
            end = closer
        elif directive.is_end:
            obstacle = obstacle or Obstacle("unbalanced", f"no '#$ omp {directive.name}' is open in its block")
        elif _runs_to_end(mark.reading):
            obstacle = obstacle or Obstacle("unbalanced", f"no '#$ omp end {directive.name}' follows in its block")
        elif directive.association is not Association.NONE:
            end = next((at for at in range(index, len(items)) if isinstance(items[at], Statement)), index)
            obstacle = obstacle or _unfit(items[end], place)
        code = [item for item in items[index : end + 1] if isinstance(item, Statement)]
        site = self.site(replace(mark.reading, obstacle=obstacle), mark, items[end].last, code, place)
        self.sites.append(replace(site, is_closed=closer is not None))

    def site(
        self, reading: Spelled, at: _Mark | Statement, last: int, code: list[Statement], place: _Place
    ) -> PythonSite:
        flow = Flow([statement.node for statement in code])
        is_section = reading.dialect is PythonDialect.OMP4PY and reading.directive.name == "section"
        first = max(at.line, place.prologue_end + 1)
        return PythonSite(
            reading.directive,
            reading.dialect,
            place.scope,
            line=at.line,
            column=at.column + 1,
            end_line=last,
            first=first,
            last=max(last, first - 1),
            indent=place.indent or "",
            has_code=any(statement.first >= first for statement in code),
            suspends=flow.suspends,
            escapes=flow.escapes,
            obstacle=reading.obstacle or (_SHARES_LINE if place.indent is None else None),
            enclosure="OMP4Py allows no statement here" if place.rigid and not is_section else None,
        )

    def statement(self, statement: Statement, place: _Place) -> Statement:
        """Returns it with the directives that trail its blocks."""
        node = statement.node
        reading = self.reading_of(statement, place.scope)
        is_definition = isinstance(node, cst.FunctionDef | cst.ClassDef)
        scope = self.scope_of(statement, place) if is_definition else place.scope
        rigid = _rigid_levels(reading) if reading else max(place.rigid - 1, 0)
        lasts = [
            self.block(block, _Place(scope, block.indent, prologue_end(block, is_definition), rigid))
            for block in statement.blocks
        ]
        statement = replace(statement, last=max([statement.last, *lasts]))
        if reading:
            site = self.site(reading, statement, statement.last, [statement], place)
            header = self.header_of(statement, scope) if reading.dialect is PythonDialect.OMP4PY else None
            self.sites.append(replace(site, header=header, is_prange=isinstance(node, cst.For)))
        return statement

    def scope_of(self, statement: Statement, place: _Place) -> Scope:
        node, outer = statement.node, place.scope
        assert isinstance(node, cst.FunctionDef | cst.ClassDef)
        name = f"{outer.name}.{node.name.value}" if outer.outer else node.name.value
        translator = self.names.translator(node) if outer.translator is Translator.NONE else outer.translator
        can_suspend = isinstance(node, cst.FunctionDef) and bool(node.asynchronous or Flow([node.body]).suspends)
        return Scope(name, statement.first, statement.line, place.indent or "", translator, can_suspend, outer)

    def reading_of(self, statement: Statement, scope: Scope) -> Spelled | None:
        """The directive that is part of the statement itself."""
        node = statement.node
        if isinstance(node, cst.If):
            return read_string(string_value(node.test) or "")
        if isinstance(node, cst.For) and isinstance(node.iter, cst.Call) and self.names.is_prange(node.iter.func):
            return Spelled(parse("omp", "parallel for"), PythonDialect.NUMBA)
        if isinstance(node, cst.With):
            return next(filter(None, (self.read_call(item.item, scope) for item in node.items)), None)
        smalls = small_statements(node)
        for expression in (small.value for small in smalls if isinstance(small, cst.Expr)):
            reading = self.read_call(expression, scope) or read_string(string_value(expression) or "")
            if reading and len(smalls) > 1:
                return replace(reading, obstacle=reading.obstacle or _SHARES_LINE)
            if reading and reading.directive.association is Association.NONE:
                return reading
        return None

    def read_call(self, call: cst.BaseExpression, scope: Scope) -> Spelled | None:
        if not (isinstance(call, cst.Call) and len(call.args) == 1 and self.names.is_like_omp(call.func)):
            return None
        text = string_value(call.args[0].value)
        is_numba = scope.translator in (Translator.JIT, Translator.CLOSED) or self.names.is_from("numba", call.func)
        if text is None:
            return _COMPUTED if is_numba and self.names.is_omp(call.func) else None
        reading = read("omp", text, PythonDialect.NUMBA if is_numba else PythonDialect.OMP4PY)
        return reading if reading.directive.leaves or self.names.is_omp(call.func) else None

    def header_of(self, statement: Statement, scope: Scope) -> WithHeader | None:
        """None if the construct cannot be taken apart, or may be somebody else's `omp`."""
        node = statement.node
        if not isinstance(node, cst.With) or len(node.items) > 1 or node.items[0].asname:
            return None
        if scope.translator is not Translator.OMP4PY and "omp4py" not in self.names.modules:
            return None
        call = node.items[0].item
        assert isinstance(call, cst.Call)
        callee = self.outline.module.code_for_node(call.func)
        positions = self.outline.positions
        if isinstance(node.body, cst.IndentedBlock):
            return WithHeader(callee, positions[node.body.header].start.line, statement.blocks[0].indent)
        if statement.line != statement.last:
            return None
        line = self.outline.lines[statement.line - 1]
        start, end = positions[node.body.body[0]].start.column, positions[node.body.body[-1]].end.column
        return WithHeader(callee, statement.line, None, (line[:start].strip(), line[start:end]))


def _string_mark(statement: Statement) -> _Mark | None:
    match small_statements(statement.node):
        case [cst.Expr(value=value)] if reading := read_string(string_value(value) or ""):
            return _Mark(reading, statement.line, statement.last, statement.column)
    return None


def _unfit(item: _Mark | Statement, place: _Place) -> Obstacle | None:
    """Why a directive cannot mark this as its statement."""
    if isinstance(item, _Mark):
        return _NO_STATEMENT
    if isinstance(item.node, cst.FunctionDef | cst.ClassDef) or item.last <= place.prologue_end:
        return Obstacle("no-statement", "a definition follows it, where a statement should")
    return None


def _rigid_levels(reading: Spelled) -> int:
    directive = reading.directive
    if reading.dialect is not PythonDialect.OMP4PY:
        return 0
    if directive.association is Association.LOOP:
        return directive.loop_depth or 1
    return int(directive.has_leaf("sections", "atomic") or directive.association is Association.NONE)


def _runs_to_end(reading: Spelled) -> bool:
    is_block = reading.directive.association in (Association.BLOCK, Association.SEPARATOR)
    return reading.dialect is PythonDialect.PYCCEL and is_block


def _pair(items: list[_Mark | Statement]) -> dict[int, int]:
    """The index of the end of each Pyccel construct and user region that has its end in this block."""
    closers: dict[int, int] = {}
    opened: list[tuple[int, Directive]] = []
    for index, item in enumerate(items):
        if isinstance(item, Statement):
            continue
        directive = item.reading.directive
        is_pyccel = item.reading.dialect is PythonDialect.PYCCEL and directive.api == "omp"
        if (is_pyccel and directive.is_end) or directive.name == "inst end":
            matches = (at for at in reversed(range(len(opened))) if _closes(directive, opened[at][1]))
            if (at := next(matches, None)) is not None:
                closers[opened.pop(at)[0]] = index
        elif (is_pyccel and directive.association is not Association.NONE) or directive.name == "inst begin":
            opened.append((index, directive))
    return closers


def _closes(end: Directive, opener: Directive) -> bool:
    if end.api == "pomp":
        return opener.api == "pomp" and end.argument == opener.argument
    # Pyccel takes `end parallel` for the end of `parallel sections`.
    is_short = opener.association is Association.BLOCK and opener.name.startswith(f"{end.name} ")
    return end.name == opener.name or is_short
