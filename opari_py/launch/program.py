"""Runs a command with measuring set up, as if nothing stood between it and its caller."""

import contextlib
import os
import resource
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.launch.ranks import is_one_of_several_ranks
from opari_py.measurement.folder import check_output_folder, files_by_run, new_folder_name, remove_runs
from opari_py.measurement.gathering import gather
from opari_py.measurement.watch import Watch

LOOK_EVERY_S = 0.5
# A prime, so that no loop or timer keeps in step with it. Twice as many cost 2% in a virtual machine.
SAMPLES_A_SECOND = 499
NOT_FOUND_STATUS, NOT_EXECUTABLE_STATUS = 127, 126
_FORWARDED = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
# What Open MPI 5 hands to other hosts, and its default. Other launchers hand on every variable.
_OPEN_MPI_FORWARDS, _OPEN_MPI_DEFAULT = "PMIX_MCA_pmdl_ompi_include_envars", "OMPI_*,OPAL_*"
_FOR_LOADER = ("LD_PRELOAD", "OMP_TOOL", "OMP_TOOL_LIBRARIES", "ASAN_OPTIONS")


@dataclass(frozen=True, slots=True)
class Ending:
    """`status` is negative for a signal. `token` is None if nothing was recorded."""

    status: int
    folder: Path
    token: str | None


def settings(filter_file: str | None, **wanted: bool | str | None) -> dict[str, str]:
    """The environment that asks the runtime for these. `trace=True` is OPARI_PY_TRACE=1."""
    filter_file = filter_file or os.environ.get("OPARI_PY_FILTER")
    wanted["filter"] = filter_file and os.path.abspath(filter_file)
    return {f"OPARI_PY_{name.upper()}": "1" if value is True else value for name, value in wanted.items() if value}


def sampling_rate(is_asked: bool) -> str | None:
    """The environment's holds, with or without --sample."""
    rate = os.environ.get("OPARI_PY_SAMPLE")
    return rate if rate and rate != "0" else str(SAMPLES_A_SECOND) if is_asked else None


def launch(command: list[str], output: str | None, environment: dict[str, str]) -> Ending:
    """Runs the command as a new run. An earlier run in `output` is removed once the new one has recorded something."""
    output = output or os.environ.get("OPARI_PY_OUT")
    folder = Path(output) if output else new_folder_name()
    check_output_folder(folder)
    if is_one_of_several_ranks():
        _become_rank(command, {**environment, **({"OPARI_PY_OUT": output} if output else {})})
    _check_writable(folder)
    earlier = set(files_by_run(folder)) if folder.exists() else set()
    token = os.urandom(8).hex()
    run, watch = variables_of_run(folder, token, environment), Watch(folder, token)
    status = _supervise(command, {**os.environ, **environment, **run}, watch)
    if not (folder.is_dir() and token in files_by_run(folder)):
        return Ending(status, folder, None)
    watch.save()
    with contextlib.suppress(OSError, OpariError):  # The report says what is left on the nodes.
        list(gather(folder, token, only_own_host=True))
    remove_runs(folder, earlier)
    return Ending(status, folder, token)


def variables_of_run(folder: Path, token: str, environment: dict[str, str]) -> dict[str, str]:
    """With these, all the processes that a command starts record one run."""
    absolute = str(folder.absolute())
    run = {"OPARI_PY_OUT": absolute, "OPARI_PY_RUN": f"{token}:0:{absolute}"}
    run[_OPEN_MPI_FORWARDS] = f"{os.environ.get(_OPEN_MPI_FORWARDS, _OPEN_MPI_DEFAULT)},OPARI_PY_*,PYTHONPATH"
    run[_OPEN_MPI_FORWARDS] += "".join(f",{name}" for name in _FOR_LOADER if name in environment)
    return run


def _check_writable(folder: Path) -> None:
    """Says so before a long run, not after it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise OpariError(f"cannot write a run here: '{nearest}' is no writable folder", "unwritable-run", str(folder))


def _become_rank(command: list[str], environment: dict[str, str]) -> NoReturn:
    """Under `mpirun opari-py run`, the ranks agree on a run by themselves, and no rank can sum it up."""
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, {**os.environ, **environment})
    except OSError as error:
        _cannot_start(command, error)


def _cannot_start(command: list[str], error: OSError) -> NoReturn:
    missing = isinstance(error, FileNotFoundError)
    hint = (
        f"; did you mean './{command[0]}'?" if missing and "/" not in command[0] and os.path.isfile(command[0]) else ""
    )
    Diagnostic("error", f"cannot run it: {error.strerror}{hint}", "cannot-run", command[0]).show()
    sys.exit(NOT_FOUND_STATUS if missing else NOT_EXECUTABLE_STATUS)


def _supervise(command: list[str], environment: dict[str, str], watch: Watch) -> int:
    awaited = {*_FORWARDED, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    unblock = partial(signal.pthread_sigmask, signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_BLOCK, awaited))
    try:
        try:
            # An MPI launcher or make may have handed down descriptors.
            child = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=unblock)
        except OSError as error:
            _cannot_start(command, error)
        watch.follow(child.pid)
        while True:
            received = signal.sigtimedwait(awaited, LOOK_EVERY_S)
            # What the terminal sends has reached the command already; the kernel marks it with a positive code.
            if received and received.si_signo in _FORWARDED and received.si_code <= 0 and received.si_pid != child.pid:
                with contextlib.suppress(OSError):
                    os.kill(child.pid, received.si_signo)
            status = child.poll()
            watch.look()
            if status is not None:
                watch.note_end_of_child()
                return status
    finally:
        while signal.sigtimedwait(awaited, 0):
            continue
        unblock()


def exit_as(status: int) -> NoReturn:
    """Ends as the command did, by the same signal if it died of one."""
    if status < 0:
        sys.stderr.flush()
        # The command's core file is the one worth having.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    sys.exit(status if status >= 0 else 128 - status)
