"""Reads syntax that libcst knows and the tool's own Python does not, such as `type V = int` under Python 3.11."""

import ast
import warnings
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider


def in_known_syntax(text: str) -> str:
    """The text with a stand-in for each part that this Python cannot parse. Every statement keeps its lines.

    The result is for checking and comparing, never for running. Raises libcst's ParserSyntaxError.
    """
    if _is_known(text):
        return text
    module = cst.parse_module(text)
    return module.visit(_StandIns(module)).code


def lines_in_strings(text: str) -> set[int]:
    """The numbers of the lines that begin inside a string. Raises libcst's ParserSyntaxError."""
    positions = MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True).resolve(PositionProvider)
    return {
        line
        for node, place in positions.items()
        if isinstance(node, cst.BaseString) and not isinstance(node, cst.ConcatenatedString)
        for line in range(place.start.line + 1, place.end.line + 1)
    }


def _is_known(code: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except SyntaxError:
        return False
    return True


def _quoted(code: str) -> cst.BaseExpression:
    """A call, since a bare string could be taken for a docstring."""
    line_ends = "\n" * code.count("\n")
    return cst.parse_expression(f"_({' '.join(code.split())!a}{line_ends})")


class _StandIns(cst.CSTTransformer):
    def __init__(self, module: cst.Module) -> None:
        super().__init__()
        self.code = module.code_for_node

    def on_visit(self, node: cst.CSTNode) -> bool:
        return not isinstance(node, cst.BaseString)

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        node = updated_node
        if isinstance(node, cst.BaseString) and not _is_known(f"({self.code(node)})"):
            return _quoted(self.code(node))
        if isinstance(node, cst.BaseSmallStatement) and not _is_known(self.code(node)):
            return cst.Expr(_quoted(self.code(node)))
        if isinstance(node, cst.ExceptHandler | cst.ExceptStarHandler) and isinstance(node.type, cst.Tuple):
            return node.with_deep_changes(node.type, lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
        if isinstance(node, cst.FunctionDef | cst.ClassDef) and node.type_parameters:
            continued = "\\\n" * self.code(node.type_parameters).count("\n")
            return node.with_changes(type_parameters=None, whitespace_after_name=cst.SimpleWhitespace(continued))
        return node
