"""The hooks by which a program's modules, and its main script, get their probes as they are loaded."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader

from opari_py.python import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import CodeType, ModuleType
    from typing import Any

_SIGNS = (
    rb"""#[\s$]*(?:pragma\s+)?p?omp\s|["']omp |(?:omp|openmp)(?:_\w+)?\s*\(\s*[ru]?["'#]"""
    rb"|omp4py|numba\.openmp|\bprange\b"
)


def install() -> None:
    sys.meta_path.insert(0, _ModuleFinder())
    sys.path_hooks.insert(0, _ScriptFinder)


def uninstall() -> None:
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _ModuleFinder)]
    sys.path_hooks.remove(_ScriptFinder)


def may_hold_directives(data: bytes) -> bool:
    if not (b"omp" in data or b"openmp" in data or b"prange" in data):
        return False
    import re

    return bool(re.search(_SIGNS, data))


def _code_with_probes(path: str) -> CodeType | None:
    """None leaves the file to CPython, which also reports whatever is wrong with it."""
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError:
        return None
    if not may_hold_directives(data):
        return None
    from opari_py.python.compiling import compile_with_probes

    return compile_with_probes(path, data)


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        return _code_with_probes(self.path) or super().get_code(fullname)


class _NumbaCachingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        try:
            from opari_py.python.numba_cache import keep_apart
        except ImportError:  # This Python cannot load the probes, so its code gets none.
            return
        keep_apart(module)
        import opari_py.python.numba_compiler  # noqa: F401


class _ModuleFinder:
    """Lets the other finders find a module, and changes its loader if it is plain source of the user's."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                if name == "mpi4py.MPI" and spec.origin:
                    from opari_py.python.mpi import load_wrappers

                    load_wrappers(spec.origin)
                if type(spec.loader) is SourceFileLoader and name == "numba.core.caching":
                    spec.loader = _NumbaCachingLoader(spec.loader.name, spec.loader.path)
                elif type(spec.loader) is SourceFileLoader and places.is_wanted(name, spec.loader.path):
                    spec.loader = _Loader(spec.loader.name, spec.loader.path)
                return spec
        return None


class _ScriptFinder:
    """Takes a script for a folder whose `__main__` runs it.

    Before they run a file, CPython and `runpy.run_path` ask the path hooks about it, which is how a zip file gets run.
    That covers `python script.py`, and the copy of the script in a process that `multiprocessing` spawns.
    """

    def __init__(self, path: str) -> None:
        is_file = isinstance(path, str) and os.path.isfile(path) and not path.endswith((".zip", ".pyz", ".whl", ".egg"))
        code = _code_with_probes(path) if is_file and places.is_wanted("__main__", path) else None
        if code is None:
            raise ImportError(path)
        self.path = path
        self.code = code
        self.is_program = sys._getframe().f_back is None

    def find_spec(self, name: str, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, origin=self.path) if name == "__main__" else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def get_code(self, name: str) -> CodeType:
        return compile("__loader__.run(globals())", "<opari-py>", "exec", dont_inherit=True)

    def run(self, scope: dict[str, Any]) -> None:
        """Puts everything as it is for a plain script, and runs that."""
        sys.path.remove(self.path)
        sys.path_importer_cache.pop(self.path, None)
        scope.update(__file__=self.path, __spec__=None, __loader__=None)
        if not self.is_program:
            return exec(self.code, scope)
        scope.update(__loader__=SourceFileLoader("__main__", self.path), __package__=None)
        if not sys.flags.safe_path:
            sys.path.insert(0, os.path.dirname(os.path.realpath(self.path)))
        try:
            exec(self.code, scope)
        except BaseException as error:
            if not isinstance(error, SystemExit):
                self.start_traceback_at_script()
            raise

    def start_traceback_at_script(self) -> None:
        show = sys.excepthook

        def show_from_script(kind: Any, error: BaseException, traceback: Any) -> None:
            sys.excepthook = show
            while traceback and traceback.tb_frame.f_code is not self.code:
                traceback = traceback.tb_next
            show(kind, error.with_traceback(traceback), traceback)

        sys.excepthook = show_from_script
