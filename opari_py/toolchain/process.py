"""Runs the compiler. `subprocess` and `signal` would take longer to load than a small file takes to preprocess."""

import os
import sys

from opari_py import precompiled

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

CANNOT_RUN = 127
# Set for compilers that work for us. One may lead back to the wrapper, as mpicc does when MPICH_CC names it.
OWN_BUILD = "OPARI_PY_OWN_BUILD"
# Python ignores these two, and the compiler would inherit that.
_IGNORED = (signal.SIGPIPE, signal.SIGXFSZ)
_PIPE_BYTES = 1 << 16


class Finished:
    """`returncode` is negative after a signal."""

    def __init__(self, returncode: int, stdout: bytes, stderr: bytes) -> None:
        self.returncode = returncode
        self.stdout = stdout
        self.stderr = stderr


def hand_over(words: list[str]) -> int:
    """Becomes the command. Returns only if it cannot be started."""
    precompiled.save()
    for number in _IGNORED:
        signal.signal(number, signal.SIG_DFL)
    sys.stderr.flush()
    try:
        os.execvp(words[0], words)
    except OSError as error:
        from opari_py.diagnostics import Diagnostic

        Diagnostic("error", f"cannot run '{words[0]}': {error.strerror}", "no-compiler").show()
    return CANNOT_RUN


def captured(words: list[str]) -> Finished:
    return all_captured(words)[0]


def all_captured(*commands: list[str]) -> list[Finished]:
    """Runs them side by side."""
    import select

    children: list[int] = []
    outputs: dict[int, list[bytes]] = {}
    try:
        for words in commands:
            (stdout, to_stdout), (stderr, to_stderr) = os.pipe(), os.pipe()
            outputs |= {stdout: [], stderr: []}
            try:
                children.append(_start(words, (to_stdout, 1), (to_stderr, 2)))
            finally:
                os.close(to_stdout)
                os.close(to_stderr)
        poll, unfinished = select.poll(), len(outputs)
        for pipe in outputs:
            poll.register(pipe, select.POLLIN)
        while unfinished:
            for pipe, _ in poll.poll():
                outputs[pipe].append(os.read(pipe, _PIPE_BYTES))
                if not outputs[pipe][-1]:
                    poll.unregister(pipe)
                    unfinished -= 1
    except BaseException:
        for child in children:
            _kill(child)
        raise
    finally:
        for pipe in outputs:
            os.close(pipe)
    texts = map(b"".join, outputs.values())
    return [Finished(_wait(child), next(texts), next(texts)) for child in children]


def visible(words: list[str]) -> int:
    return exit_status(_wait(_start(words)))


def _start(words: list[str], *redirections: tuple[int, int]) -> int:
    # Whoever started us may have ignored this signal, and then no status could be had.
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Open files are passed on: make's job server is among them.
    actions = [(os.POSIX_SPAWN_DUP2, *each) for each in redirections]
    return os.posix_spawnp(words[0], words, os.environ, file_actions=actions, setsigdef=_IGNORED)


def _wait(child: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except BaseException:
        _kill(child)
        raise


def _kill(child: int) -> None:
    """After an interrupt, the compiler has had one too, and gets a moment to remove its files."""
    import contextlib
    import time

    deadline = time.monotonic() + (0.25 if isinstance(sys.exception(), KeyboardInterrupt) else 0)
    with contextlib.suppress(ChildProcessError):
        while not os.waitpid(child, os.WNOHANG)[0]:
            if time.monotonic() >= deadline:
                os.kill(child, signal.SIGKILL)
            time.sleep(0.005)


def exit_status(returncode: int) -> int:
    return 128 - returncode if returncode < 0 else returncode
