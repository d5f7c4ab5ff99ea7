"""What instrumented code calls, under the name `_opari_py`. opari_py.h says what each probe means."""

import sys

from opari_py.python import _probes, activations, places
from opari_py.python._probes import (
    Region,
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
    "Region",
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
    "place_regions",
    "prepare_numba",
    "suspendable",
    "task_begin",
    "task_end",
    "wait",
    "work",
]


def place_regions() -> None:
    """Stands at the top of a mirror. If the file cannot be read, its regions have no lines."""
    import linecache

    from opari_py.model.mirror_lines import is_probe, region_lines

    caller = sys._getframe().f_back
    if caller is None:  # a compiler has made a program of the mirror
        return
    path = caller.f_code.co_filename
    linecache.checkcache(path)  # the module may be reloaded
    mirror = linecache.getlines(path, caller.f_globals)
    places.probe_lines[path] = [number for number, line in enumerate(mirror, 1) if is_probe(line)]
    for id, lines in region_lines(mirror).items():
        _probes.place(int(id, 16), *lines)


def prepare_numba() -> None:
    """Stands before a function that numba may compile. It never imports numba ahead of the program's settings."""
    if "numba" in sys.modules:
        import opari_py.python.jit  # noqa: F401


watch_workers()
watch_greenlets()
