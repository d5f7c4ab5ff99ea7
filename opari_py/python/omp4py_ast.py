"""Puts the calls of `omp4py_source` around each use of OMP4Py's decorator, in a syntax tree."""

import ast
import re

_DECORATOR = re.compile(r"(?:^|_)(?:omp|openmp)(?:$|_pure)")


def lend_to_omp4py(tree: ast.Module, text: bytes) -> None:
    if re.search(rb"_opari_py\.(?:fork|work|wait|task_begin|enter_waiting)\(|omp4py|@omp", text):
        _Lender(tree).visit(tree)
        ast.fix_missing_locations(tree)


def _helper(name: str, near: ast.expr) -> ast.expr:
    tree = ast.parse(f"__import__('opari_py.python.omp4py_source').python.omp4py_source.{name}", mode="eval")
    for node in ast.walk(tree.body):
        ast.copy_location(node, near)
    return tree.body


class _Lender(ast.NodeTransformer):
    def __init__(self, tree: ast.Module) -> None:
        imports = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
        self.aliases = {alias.asname for alias in imports if alias.name in ("omp", "openmp")}

    def is_omp(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Call):
            return self.is_omp(node.func)
        name = node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")
        return name in self.aliases or bool(_DECORATOR.search(name))

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> ast.AST:
        for index, decorator in enumerate(node.decorator_list):
            if self.is_omp(decorator):
                node.decorator_list.insert(index, _helper("reclaim", decorator))
                node.decorator_list.append(_helper("lend", decorator))
                return node
        return self.generic_visit(node)

    visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if not (self.is_omp(node.func) and len(node.args) == 1 and isinstance(node.args[0], ast.Name)):
            return node
        node.args = [ast.Call(_helper("lend", node), node.args, [])]
        return ast.copy_location(ast.Call(_helper("reclaim", node), [node], []), node)
