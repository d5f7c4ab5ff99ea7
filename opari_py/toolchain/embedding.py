"""Puts the runtime into the object file, for CMake builds in which the wrapper compiles but does not link.

CMake runs a compiler launcher for compiling only, and has no linker launcher for Fortran at all.
"""

import os
import re

from opari_py.diagnostics import Diagnostic
from opari_py.files import contents_or_nothing, folders_upwards
from opari_py.toolchain import process
from opari_py.toolchain.command import Command
from opari_py.toolchain.runtime_build import LIBRARY, archive_folder

_LINKS_RUNTIME = re.compile(
    rb"(?m)^(?:CMAKE_\w+_LINKER_LAUNCHER:.*opari.py|CMAKE_\w+_COMPILER_ARG1:.*wrap|OPARI_PY_LIBS:)"
)
_CORE = ("opari_py_core.o",)
_WITH_DEVICES = (*_CORE, "opari_py_symbols.o", "opari_py_devices.o")


def needs_embedded_runtime(command: Command) -> bool:
    if "-c" not in command.names or "CMakeFiles/" not in (command.output or "") or command.optimises_at_link:
        return False
    # There is no cache yet for a trial build while CMake configures.
    *_, top = folders_upwards(os.curdir, "CMakeCache.txt")
    return not _LINKS_RUNTIME.search(contents_or_nothing(os.path.join(top, "CMakeCache.txt")))


def embed_runtime(command: Command, scratch: str) -> None:
    """The probes become weak and all else local, so any number of such objects link together and share one state."""
    assert command.output is not None
    archive = os.path.join(archive_folder([command.compiler]), f"lib{LIBRARY}.a")
    core, merged = os.path.join(scratch, "runtime.o"), f"{command.output}.opari-py"
    members = [os.path.join(scratch, name) for name in (_WITH_DEVICES if command.offloads else _CORE)]
    try:
        for member in members:
            with open(member, "wb") as file:
                file.write(process.captured(["ar", "p", archive, os.path.basename(member)]).stdout)
        steps = (
            ["ld", "-r", *members, "-o", core],
            ["objcopy", "--wildcard", "--keep-global-symbol=opari_py_*", "--keep-global-symbol=ompt_start_tool", core],
            ["objcopy", "--wildcard", "--weaken-symbol=opari_py_*", core],
            ["ld", "-r", command.output, core, "-o", merged],
        )
        failure = next(
            (done.stderr.decode(errors="replace") for done in map(process.captured, steps) if done.returncode), None
        )
        if failure is None:
            os.replace(merged, command.output)
            return
    except OSError as error:
        failure = str(error)
    message = f"cannot add the runtime to it ({failure.strip()}); make the wrapper the linker launcher too"
    Diagnostic("warning", message, "runtime-build", command.output).show()
