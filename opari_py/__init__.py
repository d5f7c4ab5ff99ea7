"""Find which OpenMP directive costs the time, on which thread, and why.

`region(name)` measures a block or a function, `load(run)` reads a run, and `advise(run)` says what to change.
docs/api.md lists every public name.
"""

__version__ = "0.1.0"
__all__ = ["OpariError", "advise", "load", "region"]

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from typing import Any

    from opari_py.advice import advise
    from opari_py.analysis.profile import load
    from opari_py.diagnostics import OpariError
    from opari_py.python.regions import region
else:
    _HOMES = {
        "OpariError": "opari_py.diagnostics",
        "advise": "opari_py.advice",
        "load": "opari_py.analysis.profile",
        "region": "opari_py.python.regions",
    }

    def __getattr__(name):
        """The compiler wrapper imports this package on every call, so it loads nothing until it is asked."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(__import__(_HOMES[name], fromlist=[name]), name)
        return value


def load_ipython_extension(shell: "Any") -> None:
    """What `%load_ext opari_py` calls."""
    from opari_py.notebook.extension import Extension

    Extension(shell).attach()


def unload_ipython_extension(shell: "Any") -> None:
    shell.opari_py.detach()
