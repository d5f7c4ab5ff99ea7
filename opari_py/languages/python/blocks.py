"""A libcst tree as blocks of statements and comment lines, each with its lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider


@dataclass(frozen=True, slots=True)
class Comment:
    text: str
    line: int
    column: int


@dataclass(frozen=True, slots=True)
class Statement:
    """`first` is the line of its first decorator, if it has one; `line` that of its keyword."""

    node: cst.CSTNode
    first: int
    line: int
    last: int
    column: int
    blocks: tuple["Block", ...]


@dataclass(frozen=True, slots=True)
class Block:
    """`indent` is None for a body on the line of its header, where nothing can be inserted."""

    items: tuple[Comment | Statement, ...]
    indent: str | None


class ModuleOutline:
    def __init__(self, module: cst.Module, lines: Sequence[str]) -> None:
        self.module = module
        self.lines = lines
        self.positions = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)

    def top(self) -> Block:
        module = self.module
        return Block((*self.comments(module.header), *self.items(module.body), *self.comments(module.footer)), "")

    def comments(self, lines: Sequence[cst.EmptyLine]) -> Iterator[Comment]:
        for line in lines:
            if line.comment:
                start = self.positions[line.comment].start
                yield Comment(line.comment.value, start.line, start.column)

    def items(self, nodes: Sequence[cst.CSTNode]) -> Iterator[Comment | Statement]:
        for node in nodes:
            yield from self.comments(getattr(node, "leading_lines", ()))
            start, end = self.positions[node].start, self.positions[node].end
            first = min(
                (self.positions[mark].start.line for mark in getattr(node, "decorators", ())), default=start.line
            )
            clauses = list(_clauses(node))
            # libcst gives the comments above an `else` to the `else`; they end the block before it.
            tails = [clause.leading_lines for clause in clauses[1:]]
            blocks = tuple(self.block(clause.body, tail) for clause, tail in zip(clauses, [*tails, ()], strict=False))
            yield Statement(node, first, start.line, end.line, start.column, blocks)

    def block(self, body: cst.BaseSuite, tail: Sequence[cst.EmptyLine]) -> Block:
        if not isinstance(body, cst.IndentedBlock):
            return Block((*self.items([body]), *self.comments(tail)), None)
        line = self.lines[self.positions[body.body[0]].start.line - 1]
        indent = line[: len(line) - len(line.lstrip(" \t"))]
        return Block((*self.items(body.body), *self.comments(body.footer), *self.comments(tail)), indent)


def _clauses(node: Any) -> Iterator[Any]:
    """The parts of a compound statement that have a body, in order."""
    if isinstance(node, cst.Match):
        yield from node.cases
    elif isinstance(getattr(node, "body", None), cst.BaseSuite):
        yield node
        yield from getattr(node, "handlers", ())
        yield from _clauses(getattr(node, "orelse", None))
        yield from _clauses(getattr(node, "finalbody", None))


def small_statements(node: cst.CSTNode) -> Sequence[cst.BaseSmallStatement]:
    return node.body if isinstance(node, cst.SimpleStatementLine | cst.SimpleStatementSuite) else ()


def string_value(node: cst.CSTNode) -> str | None:
    value = node.evaluated_value if isinstance(node, cst.SimpleString | cst.ConcatenatedString) else None
    return value if isinstance(value, str) else None


def prologue_end(block: Block, may_have_docstring: bool) -> int:
    """The last line of the docstring and the `__future__` imports, which must stay first; 0 if there are none."""
    end = 0
    for index, statement in enumerate(item for item in block.items if isinstance(item, Statement)):
        opening = next(iter(small_statements(statement.node)), None)
        is_docstring = index == 0 and isinstance(opening, cst.Expr) and string_value(opening.value) is not None
        is_future = isinstance(opening, cst.ImportFrom) and getattr(opening.module, "value", "") == "__future__"
        if not (may_have_docstring and (is_docstring or is_future)):
            break
        end = statement.last
    return end


class Flow(cst.CSTVisitor):
    """How control can leave some statements, other than at their end or by an exception."""

    def __init__(self, nodes: Sequence[cst.CSTNode]) -> None:
        self.suspends = self.escapes = False
        self.loop_bodies: set[cst.CSTNode] = set()
        self.loop_depth = 0
        for node in nodes:
            node.visit(self)

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.FunctionDef | cst.ClassDef | cst.Lambda):
            return False
        if isinstance(node, cst.For | cst.While):
            self.loop_bodies.add(node.body)
        self.loop_depth += node in self.loop_bodies
        self.suspends |= isinstance(node, cst.Yield | cst.Await | cst.Asynchronous)
        self.escapes |= isinstance(node, cst.Return) or (
            isinstance(node, cst.Break | cst.Continue) and not self.loop_depth
        )
        return True

    def on_leave(self, original_node: cst.CSTNode) -> None:
        self.loop_depth -= original_node in self.loop_bodies
