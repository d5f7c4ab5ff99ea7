"""Runs the compiler."""

import os
import subprocess
import sys

from opari_py.diagnostics import Diagnostic

CANNOT_RUN = 127
# Set for compilers that work for us. One may lead back to the wrapper, as mpicc does when MPICH_CC names it.
OWN_BUILD = "OPARI_PY_OWN_BUILD"


def hand_over(words: list[str]) -> int:
    """Becomes the command. Returns only if it cannot be started."""
    import signal

    # Python ignores these two, and the compiler would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    sys.stderr.flush()
    try:
        os.execvp(words[0], words)
    except OSError as error:
        Diagnostic("error", f"cannot run '{words[0]}': {error.strerror}", "no-compiler").show()
    return CANNOT_RUN


def captured(words: list[str]) -> "subprocess.CompletedProcess[bytes]":
    # Open files are passed on: make's job server is among them.
    return subprocess.run(words, capture_output=True, close_fds=False, check=False)


def visible(words: list[str]) -> int:
    return exit_status(subprocess.run(words, close_fds=False, check=False).returncode)


def exit_status(returncode: int) -> int:
    return 128 - returncode if returncode < 0 else returncode
