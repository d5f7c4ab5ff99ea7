"""What a module's names stand for, as far as its imports tell, and which tools will read it."""

import re
import sys

import libcst as cst
from libcst.helpers import get_full_name_for_node

from opari_py.languages.python.blocks import string_value
from opari_py.languages.python.model import Translator

_DIRECTIVE_FUNCTIONS = ("omp", "openmp", "openmp_context")
# A project may pass them through a module of its own, under a name like these.
_LIKE_OMP = re.compile(r"(?:^|_)(?:omp|pyomp|openmp)(?:$|_)")
_JIT = ("jit", "njit")
_OTHER_COMPILERS = {"cuda", "hip", "jax", "triton", "cupyx", "transonic"}
_CLOSED = ("vectorize", "guvectorize", "stencil", "cfunc", "jitclass", "overload", "register_jitable")
_PYTHRAN_EXPORT = re.compile(r"^[ \t]*#\s*pythran\s+export\b", re.MULTILINE)
_PYCCEL_KNOWS = {"__future__", "cmath", "itertools", "math", "sys", "typing"}


class Names(cst.CSTVisitor):
    def __init__(self, module: cst.Module) -> None:
        self.origins: dict[str, str] = {}
        self.modules: set[str] = set()
        self.calls: list[cst.Call] = []
        self.defeats_pyccel = False
        self.only_defines = all(map(_is_definition, module.body))
        module.visit(self)
        # `fast = njit(slow)` is a decorator too.
        self.applied: dict[str, list[cst.BaseExpression]] = {}
        for call in self.calls:
            if call.args and isinstance(call.args[0].value, cst.Name):
                self.applied.setdefault(call.args[0].value.value, []).append(call.func)
            for argument in call.args:
                alias = argument.keyword and argument.keyword.value == "alias" and string_value(argument.value)
                if alias and self.is_omp(call.func):
                    self.origins[alias] = "omp4py.omp"

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.Call):
            self.calls.append(node)
        elif isinstance(node, cst.Import):
            for alias in node.names:
                self.modules.add(alias.evaluated_name.partition(".")[0])
                if alias.evaluated_alias:
                    self.origins[alias.evaluated_alias] = alias.evaluated_name
        elif isinstance(node, cst.ImportFrom):
            module = "." * len(node.relative) + (get_full_name_for_node(node.module or "") or "")
            self.modules.add(module.partition(".")[0])
            for alias in () if isinstance(node.names, cst.ImportStar) else node.names:
                self.origins[alias.evaluated_alias or alias.evaluated_name] = f"{module}.{alias.evaluated_name}"
        self.defeats_pyccel |= isinstance(node, cst.Try | cst.TryStar | cst.Yield | cst.Raise | cst.Asynchronous)
        return True

    def origin(self, node: cst.CSTNode) -> str:
        """The dotted name of an expression, or of what it calls, from the module that it was imported from."""
        head, dot, rest = (get_full_name_for_node(node) or "").partition(".")
        return self.origins.get(head, head) + dot + rest

    def is_omp(self, node: cst.CSTNode) -> bool:
        return self.origin(node).rpartition(".")[2] in _DIRECTIVE_FUNCTIONS

    def is_like_omp(self, node: cst.CSTNode) -> bool:
        return bool(_LIKE_OMP.search(self.origin(node).rpartition(".")[2]))

    def is_from(self, package: str, node: cst.CSTNode) -> bool:
        return self.origin(node).startswith(f"{package}.")

    def is_prange(self, node: cst.CSTNode) -> bool:
        name = self.origin(node)
        return "numba" in self.modules and (name == "prange" or (name.endswith(".prange") and "cython" not in name))

    def translator(self, definition: cst.FunctionDef | cst.ClassDef) -> Translator:
        decorators = [mark.decorator for mark in definition.decorators]
        for function in (*decorators, *self.applied.get(definition.name.value, ())):
            *modules, name = self.origin(function).split(".")
            if name in _JIT:
                return Translator.CLOSED if _OTHER_COMPILERS.intersection(modules) else Translator.JIT
            if name in _CLOSED and "numba" in self.modules:
                return Translator.CLOSED
            if self.is_omp(function) or (function in decorators and self.is_like_omp(function)):
                return Translator.OMP4PY
        return Translator.NONE

    def is_for_pythran(self, text: str, has_string_directives: bool) -> bool:
        """Its exports may be given elsewhere; but only Pythran has a module `omp`, and takes strings for directives."""
        is_exported = bool(_PYTHRAN_EXPORT.search(text))
        return is_exported or (self.only_defines and (has_string_directives or "omp" in self.modules))

    def is_for_pyccel(self, has_pyccel_directives: bool) -> bool:
        beyond_pyccel = self.defeats_pyccel or (self.modules & sys.stdlib_module_names) - _PYCCEL_KNOWS
        return "pyccel" in self.modules or (has_pyccel_directives and not beyond_pyccel)


def _is_definition(statement: cst.CSTNode) -> bool:
    """Pythran allows nothing else at the top of a module."""
    return isinstance(statement, cst.FunctionDef) or (
        isinstance(statement, cst.SimpleStatementLine)
        and all(
            isinstance(small, cst.Import | cst.ImportFrom | cst.Assign | cst.AnnAssign)
            or (isinstance(small, cst.Expr) and string_value(small.value) is not None)
            for small in statement.body
        )
    )
