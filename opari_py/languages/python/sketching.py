"""Cuts a Python module into steps. Its syntax tree has neither layout nor the choice of quotes and brackets."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from copy import copy

from opari_py.languages.python.model import PythonSite
from opari_py.languages.python.newer_syntax import in_known_syntax
from opari_py.languages.site import Span
from opari_py.languages.sketch import Definition, Sketch, Step

_WORD = re.compile(r"\w+|\S")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def sketch(lines: Sequence[str], sites: Sequence[PythonSite]) -> Sketch:
    """Spans count lines, not bytes."""
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(in_known_syntax("".join(lines)))
    reader = _Reader(lines, sites)
    reader.block(module.body, "")
    return Sketch(reader.definitions, reader.steps)


class _Reader:
    def __init__(self, lines: Sequence[str], sites: Sequence[PythonSite]) -> None:
        self.lines = lines
        self.sites = {site.line: site for site in sites}
        self.definitions: list[Definition] = []
        self.steps: list[Step] = []

    def block(self, nodes: Sequence[ast.stmt], scope: str) -> None:
        for node in nodes:
            site, branches = self.sites.get(node.lineno), list(_branches(node))
            if isinstance(node, _DEFINITIONS):
                self.definitions.append(Definition(scope + node.name, Span(node.lineno, self.end_of(node.body))))
                self.block(node.body, f"{scope}{node.name}.")
            elif site and not site.is_prange:  # The statement is the directive.
                for _, body in branches:
                    self.block(body, scope)
            elif not branches:
                if not isinstance(node, ast.Pass) and not _is_docstring(node):
                    self.steps.append(Step(_words(node), Span(node.lineno, (node.end_lineno or node.lineno) + 1)))
            else:
                self.compound(node, branches, scope)

    def compound(self, node: ast.stmt, branches: list[tuple[str, list[ast.stmt]]], scope: str) -> None:
        head, start = _words(_head(node, is_prange=node.lineno in self.sites)), node.lineno
        for name, body in branches:
            end = self.end_of(body)
            is_elif = name == "else" and isinstance(body[0], ast.If) and body[0].col_offset == node.col_offset
            if not is_elif:
                words = (name, *head) if name else head
                self.steps.append(Step(words, Span(start, end), True, isinstance(node, _LOOPS) and not name))
            self.block(body, scope)
            start = end

    def end_of(self, body: list[ast.stmt]) -> int:
        """The line after a block, and after the directives in comments that trail it at its own indentation."""
        end = (body[-1].end_lineno or body[-1].lineno) + 1
        for line in range(end, len(self.lines) + 1):
            if self.lines[line - 1].strip()[:1] not in ("", "#"):
                break
            if (site := self.sites.get(line)) and len(site.indent) >= body[0].col_offset:
                end = line + 1
        return end


def _branches(node: ast.stmt) -> Iterator[tuple[str, list[ast.stmt]]]:
    """Its bodies in order. All but the first have a name."""
    others = (*getattr(node, "handlers", ()), *getattr(node, "cases", ()))
    named = [
        ("", getattr(node, "body", None)),
        *((f"branch{number}", each.body) for number, each in enumerate(others)),
        ("else", getattr(node, "orelse", None)),
        ("finally", getattr(node, "finalbody", None)),
    ]
    return ((name, body) for name, body in named if body)


def _head(node: ast.stmt, is_prange: bool) -> ast.stmt:
    """The statement without its bodies. A `prange` is a `range` with a directive."""
    head = copy(node)
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        setattr(head, field, [])
    if is_prange and isinstance(head, ast.For) and isinstance(head.iter, ast.Call):
        head.iter = ast.Call(ast.Name("range"), head.iter.args, head.iter.keywords)
    return head


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _words(node: ast.stmt) -> tuple[str, ...]:
    return tuple(_WORD.findall(ast.unparse(node)))
