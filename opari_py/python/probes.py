"""What instrumented code calls, under the name `_opari_py`. opari_py.h says what each probe means."""

import sys

from opari_py.python import activations
from opari_py.python._probes import (
    arrive,
    count,
    enter,
    enter_waiting,
    exit,
    off,
    on,
    task_begin,
    task_end,
    wait,
    work,
)
from opari_py.python.greenlets import watch_greenlets
from opari_py.python.processes import watch_workers
from opari_py.python.suspension import suspendable
from opari_py.python.teams import begin, fork, join

__all__ = [
    "activations",
    "arrive",
    "begin",
    "count",
    "enter",
    "enter_waiting",
    "exit",
    "fork",
    "join",
    "off",
    "on",
    "prepare_numba",
    "suspendable",
    "task_begin",
    "task_end",
    "wait",
    "work",
]


def prepare_numba() -> None:
    """Stands before a function that numba may compile. It never imports numba ahead of the program's settings."""
    if "numba" in sys.modules:
        import opari_py.python.jit  # noqa: F401


watch_workers()
watch_greenlets()
