"""Loads the MPI wrappers ahead of mpi4py, whose calls then find them before the library's own."""

import ctypes
import os
import subprocess


def load_wrappers(extension: str) -> None:
    """The tool's own Python builds them: this one may lack its libraries. On failure that has warned."""
    with open("/proc/self/maps", "rb") as maps:
        loaded = {os.fsdecode(line.split(None, 5)[-1].strip()) for line in maps if b"/libmpi" in line}
    environment = dict(os.environ)
    command = [environment.pop("OPARI_PY_PYTHON"), "-P", "-m", "opari_py.toolchain.mpi", extension, *loaded]
    built = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    if built.returncode == 0:
        ctypes.CDLL(os.fsdecode(built.stdout.strip()), os.RTLD_GLOBAL)
