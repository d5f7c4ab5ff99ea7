"""Compiles a file with probes in it, but with the lines and columns of the original, and caches the result.

The tool's own Python does the instrumenting, in a process of its own: the program never imports libcst.
"""

from __future__ import annotations

import contextlib
import marshal
import os
import sys
from importlib.util import source_hash

from opari_py.diagnostics import Diagnostic
from opari_py.files import write_atomically
from opari_py.fingerprints import instrumenter_fingerprint
from opari_py.python.places import file_name
from opari_py.resources import cache_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from types import CodeType
    from typing import Any

    Compiled = tuple[CodeType | None, bytes, "Origins", list[str]]

# The original of each line, and how far it has moved to the right; None for a probe.
Origins = list[tuple[int, int | None]]
_IMPORT = b"from opari_py.python import probes as _opari_py"


def compile_with_probes(path: str, data: bytes) -> CodeType | None:
    """None if the file gets none, or has them already. Whatever goes wrong, the program must still run."""
    if _IMPORT in data:
        return None
    try:
        code, text, origins, warnings = _cached(path, data)
        # This starts the run's clock, so a script's own instrumenting is not part of its time.
        from opari_py.python import omp4py_source, processes
    except (ImportError, OSError, ValueError, SyntaxError, RecursionError) as error:
        if _is_valid(data):
            Diagnostic("warning", f"it runs unmeasured: {error}", "cannot-instrument", path).show()
        return None
    if warnings and not processes.is_worker() and (code or _is_valid(data)):
        print(*warnings, sep="\n", file=sys.stderr)
    if code:
        omp4py_source.remember(path, text, origins)
    return code


def _is_valid(data: bytes) -> bool:
    """If it is not, CPython is about to say so, and a warning of ours would only mislead."""
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            compile(data, "<source>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _cached(path: str, data: bytes) -> Compiled:
    name = file_name(path)
    folder = cache_folder("python")
    slot = os.fsencode(f"{path}\0{name}\0{sys.flags.optimize}")
    file = folder and os.path.join(folder, f"{source_hash(slot).hex()}.{sys.implementation.cache_tag}")
    key = (slot, source_hash(data), instrumenter_fingerprint(), os.environ.get("OPARI_PY_PYTHON_SETTINGS"))
    with contextlib.suppress(OSError, EOFError, ValueError, TypeError), open(file or "", "rb") as cache:
        stored: tuple[object, Compiled] = marshal.load(cache)
        if stored[0] == key:
            return stored[1]
    text, origins, warnings = _instrument(name, data)
    code = compile(probed_tree(path, text, origins), path, "exec", dont_inherit=True) if origins else None
    compiled = (code, text, origins, warnings)
    if file:
        with contextlib.suppress(OSError):
            write_atomically(file, marshal.dumps((key, compiled)), 0o600)
    return compiled


def _instrument(name: str, data: bytes) -> tuple[bytes, Origins, list[str]]:
    import json
    import subprocess

    # Without this variable that Python installs no hooks; -P keeps the user's modules out of it.
    environment = dict(os.environ)
    python = environment.pop("OPARI_PY_PYTHON", sys.executable)
    command = [python, "-P", "-m", "opari_py.instrument.python", name]
    done = subprocess.run(command, input=data, env=environment, capture_output=True, check=False)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "the instrumenter was killed")
    reply = json.loads(done.stdout.rstrip().rpartition(b"\n")[2])
    return reply["text"].encode("latin-1"), [tuple(origin) for origin in reply["origins"]], reply["warnings"]


def probed_tree(path: str, text: bytes, origins: Origins) -> ast.Module:
    """The syntax tree of instrumented text, with every node at its place in the original."""
    import ast

    from opari_py.python.omp4py_ast import lend_to_omp4py
    from opari_py.python.suspension_points import probe_suspension_points

    tree = ast.parse(text, path)
    lend_to_omp4py(tree, text)
    probe_suspension_points(tree)
    for node in ast.walk(tree):
        if hasattr(node, "col_offset"):
            _move_back(node, origins)
    return tree


def _move_back(node: Any, origins: Origins) -> None:
    line, shift = origins[node.lineno - 1]
    end_line, end_shift = origins[(node.end_lineno or node.lineno) - 1]
    start = (line, 0 if shift is None else max(node.col_offset - shift, 0))
    end = (end_line, 0 if end_shift is None else max((node.end_col_offset or 0) - end_shift, 0))
    node.lineno, node.col_offset = start
    node.end_lineno, node.end_col_offset = max(start, end)
