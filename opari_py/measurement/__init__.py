"""Reads a run folder: `load(run)` gives a `Run`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opari_py.measurement.loading import load
    from opari_py.measurement.model import CallPath, Nodes, Process, Region, Run, Stream, Thread, Values

__all__ = ["CallPath", "Nodes", "Process", "Region", "Run", "Stream", "Thread", "Values", "load"]


def __getattr__(name: str) -> Any:
    """`opari-py run` starts its command without waiting for numpy, or for the threads that numpy starts."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from opari_py.measurement import loading, model

    return getattr(loading if name == "load" else model, name)
