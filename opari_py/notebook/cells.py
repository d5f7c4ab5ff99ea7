"""Gives the code of IPython's cells its probes.

Comments are gone from the syntax tree that IPython offers for changing. So the latest texts are kept as they pass
through its input transformers, and a tree is replaced by that of the instrumented text that it was parsed from.
"""

import ast
import os
import re
import sys
from collections import deque
from itertools import count
from typing import Any

from opari_py.instrument.model import Source
from opari_py.instrument.python.pipeline import instrument_python
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import PYTHON
from opari_py.python import omp4py_source
from opari_py.python.compiling import Origins, probed_tree
from opari_py.python.importer import may_hold_directives
from opari_py.settings import find_settings

# `%%timeit` transforms two texts before it parses either.
_TEXTS_KEPT = 2
# A cell is text already, so an encoding that it declares must have no effect.
_ENCODING_COMMENT = re.compile(r"(?m)^([ \t\f]*#.*?)coding(?=[:=])")
_VALUE = "_opari_py_value"
_with_probes: list[tuple[bytes, Origins]] = []


def current_cell(shell: Any) -> str:
    return f"In[{len(shell.history_manager.input_hist_parsed) - 1}]"


def introduce(number: int) -> None:
    """Instrumented cells begin with this call, since their code's file name is not known before."""
    omp4py_source.remember(sys._getframe(1).f_code.co_filename, *_with_probes[number])


class CellInstrumenter:
    """`note_text` is an input transformer, and the object itself an AST transformer. `texts` are by reported name."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        settings = find_settings(os.curdir)
        self.selection = Selection.from_settings(settings, settings.root or os.curdir)
        self.latest: deque[str] = deque(maxlen=_TEXTS_KEPT)
        self.texts: dict[str, str] = {}

    def note_text(self, lines: list[str]) -> list[str]:
        self.latest.appendleft("".join(lines))
        return lines

    def visit(self, tree: ast.AST) -> ast.AST:
        if not (isinstance(tree, ast.Module) and any(may_hold_directives(text.encode()) for text in self.latest)):
            return tree
        text = next((text for text in self.latest if _is_text_of(tree, text)), "")
        if not may_hold_directives(text.encode()):
            return tree
        name, data = self._name_for(text), _ENCODING_COMMENT.sub(r"\1Coding", text).encode()
        outcome = instrument_python(Source(name, data, PYTHON), self.selection, is_interpreted=True)
        for diagnostic in outcome.diagnostics:
            diagnostic.show()
        if not outcome.origins:
            return tree
        self.texts[name] = text
        origins: Origins = [(line, shift) for line, shift in outcome.origins]
        _with_probes.append((outcome.data, origins))
        probed = probed_tree(name, outcome.data, origins)
        _keep_last_value(tree, probed)
        _use_with_statements(probed)
        call = f"__import__('opari_py.notebook.cells').notebook.cells.introduce({len(_with_probes) - 1})"
        first_probe = next(at for at, node in enumerate(probed.body) if _imports_probes(node))
        probed.body[first_probe:first_probe] = ast.parse(call).body
        return probed

    def _name_for(self, text: str) -> str:
        """A region's id comes from its file's name, so two texts of one cell must not share one."""
        cell = current_cell(self.shell)
        names = (f"{cell}.{number}" if number > 1 else cell for number in count(1))
        return next(name for name in names if self.texts.get(name, text) == text)


def _is_text_of(tree: ast.Module, text: str) -> bool:
    try:
        return ast.dump(ast.parse(text), include_attributes=True) == ast.dump(tree, include_attributes=True)
    except (SyntaxError, ValueError):
        return False


def _imports_probes(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "opari_py.python"


def _use_with_statements(tree: ast.Module) -> None:
    """A notebook's traceback marks the line where a frame stopped. After `finally` that would be the directive's."""
    for node in ast.walk(tree):
        for block in (value for _, value in ast.iter_fields(node) if isinstance(value, list)):
            for at in reversed(range(len(block) - 1)):
                match block[at : at + 2]:
                    case [ast.Expr(ast.Call() as entry), ast.Try(body, [], [], [ast.Expr(ast.Call() as leaving)])] if (
                        ast.unparse(entry.func) == "_opari_py.enter" and ast.unparse(leaving.func) == "_opari_py.exit"
                    ):
                        entry.func = ast.Attribute(ast.Name("_opari_py", ast.Load()), "Region", ast.Load())
                        entry.args.append(ast.Constant(None))
                        block[at : at + 2] = [ast.copy_location(ast.With([ast.withitem(entry)], body), block[at + 1])]
    ast.fix_missing_locations(tree)


def _keep_last_value(original: ast.Module, probed: ast.Module) -> None:
    """IPython shows the value of a cell's last expression, which probes may have enclosed or followed."""
    last = original.body[-1] if original.body else None
    if not isinstance(last, ast.Expr):
        return
    for node in ast.walk(probed):
        is_there = isinstance(node, ast.Expr) and (node.lineno, node.col_offset) == (last.lineno, last.col_offset)
        if isinstance(node, ast.Expr) and is_there and node.end_col_offset and node is not probed.body[-1]:
            node.value = ast.copy_location(ast.NamedExpr(ast.Name(_VALUE, ast.Store()), node.value), node)
            probed.body.append(ast.copy_location(ast.Expr(ast.Name(_VALUE, ast.Load())), last))
            return
