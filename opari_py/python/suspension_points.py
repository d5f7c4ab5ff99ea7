"""Replaces the decorator `suspendable` in a syntax tree by calls of `activations` wherever the function suspends.

The generator or coroutine is then the user's own, with its code, frame and variables. A mirror keeps the decorator,
because it leaves the user's lines as they are.
"""

import ast
from typing import Any

_DECORATOR = "_opari_py.suspendable"


def probe_suspension_points(tree: ast.Module) -> None:
    for node in list(ast.walk(tree)):
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        # Where it is not the innermost, OMP4Py will compile the function anew from its text.
        if node.decorator_list and ast.unparse(node.decorator_list[-1]) == _DECORATOR:
            node.decorator_list.pop()
            start = 0 if ast.get_docstring(node) is None else 1
            body = [_Rewriter().visit(statement) for statement in node.body[start:]]
            node.body[start:] = [_statement("begin", body[0]), _followed_by("end", body)]


def _call(name: str, near: ast.expr | ast.stmt, *arguments: ast.expr) -> ast.Call:
    call = ast.parse(f"_opari_py.activations.{name}()", mode="eval").body
    assert isinstance(call, ast.Call)
    for node in ast.walk(call):
        ast.copy_location(node, near)
    call.args = list(arguments)
    return call


def _statement(name: str, near: ast.stmt) -> ast.stmt:
    return ast.copy_location(ast.Expr(_call(name, near)), near)


def _followed_by(name: str, body: list[ast.stmt]) -> ast.stmt:
    return ast.copy_location(ast.Try(body, [], [], [_statement(name, body[-1])]), body[0])


def _through(name: str, value: ast.expr) -> ast.expr:
    return _call(name, value, value)


class _Rewriter(ast.NodeTransformer):
    """Rewrites what one function's frame runs, or waits for."""

    def __init__(self) -> None:
        self.statement_yields = False

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.stmt):
            return super().visit(node)
        outer_yields, self.statement_yields = self.statement_yields, False
        statement = super().visit(node)
        yields, self.statement_yields = self.statement_yields, outer_yields
        # An exception that is thrown in passes over the call around the `yield`.
        return _followed_by("woken", [statement]) if yields else statement

    def visit_Yield(self, node: ast.Yield) -> ast.expr:
        self.generic_visit(node)
        self.statement_yields = True
        node.value = _through("pausing", node.value or ast.copy_location(ast.Constant(None), node))
        return _through("woken", node)

    def visit_YieldFrom(self, node: ast.YieldFrom) -> ast.expr:
        node.value = _call("delegating", node, self.visit(node.value))
        return node

    def visit_Await(self, node: ast.Await) -> ast.expr:
        node.value = _call("awaiting", node, self.visit(node.value))
        return node

    def visit_AsyncFor(self, node: ast.AsyncFor | ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node, ast.AsyncFor) or node.is_async:
            node.iter = _through("iterating", node.iter)
        return node

    visit_comprehension = visit_AsyncFor

    def visit_AsyncWith(self, node: ast.AsyncWith) -> ast.AST:
        self.generic_visit(node)
        for item in node.items:
            item.context_expr = _through("managing", item.context_expr)
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        """All but its first iterable runs later, for whoever consumes it."""
        node.generators[0].iter = self.visit(node.generators[0].iter)
        return node

    def visit_FunctionDef(self, node: Any) -> Any:
        """Only decorators, defaults and bases are evaluated here."""
        body, node.body = node.body, []
        self.generic_visit(node)
        node.body = body
        return node

    visit_AsyncFunctionDef = visit_ClassDef = visit_Lambda = visit_FunctionDef
