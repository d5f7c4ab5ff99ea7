"""Runs `opari-py` in a fork of a process that has loaded it already. Loading is most of a small command's time.

The fork is a process like any other, with its own folder, environment, pipes and exit status.
"""

import contextlib
import functools
import gc
import importlib
import json
import os
import re
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time

# A command with other values of these needs a Python of its own.
_READ_AT_START = re.compile(r"PYTHON.*|LC_.*|LANG.*|LD_.*|TZ|HOME|TMPDIR|XDG_.*|OPARI_PY_CACHE")
_LOADED_ON_DEMAND = (
    "lark",
    "libcst",
    "numpy.ma",
    "opari_py.instrument.dialects.c",
    "opari_py.instrument.dialects.fortran",
    "opari_py.instrument.pipeline",
    "opari_py.output.html_report.page",
    "opari_py.toolchain.compiling",
    "opari_py.toolchain.wrapper",
)
_MESSAGE_BYTES = 1 << 17
_FIRST_ENVIRONMENT = dict(os.environ)


def run(command, cwd, environment, timeout):
    """As `subprocess.run` with captured text and no input. None if the command needs a start of its own."""
    request = json.dumps([command, os.path.abspath(cwd), environment]).encode()
    if _start_settings(environment) != _start_settings(_FIRST_ENVIRONMENT) or len(request) > _MESSAGE_BYTES:
        return None
    server, _ = _server(os.getpid(), threading.get_ident())
    readers, writers = zip(os.pipe(), os.pipe(), strict=True)
    socket.send_fds(server, [request], writers)
    for writer in writers:
        os.close(writer)
    child = int(server.recv(_MESSAGE_BYTES))
    try:
        outputs = _read_to_end(readers, command, timeout)
    except BaseException:
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
        raise
    finally:
        for reader in readers:
            os.close(reader)
        status = int(server.recv(_MESSAGE_BYTES))
    texts = (re.sub(r"\r\n?", "\n", output.decode(errors="replace")) for output in outputs)
    return subprocess.CompletedProcess(command, status, *texts)


def _start_settings(environment):
    return {name: value for name, value in environment.items() if _READ_AT_START.fullmatch(name)}


@functools.cache
def _server(*owner):
    """One for each thread of each process. It ends when its socket is closed."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        # Python sets up its streams by what they are at its start.
        command = [sys.executable, "-P", __file__]
        process = subprocess.Popen(command, env=_FIRST_ENVIRONMENT, stdin=theirs, stdout=subprocess.PIPE)
    return ours, process


def _read_to_end(pipes, command, timeout):
    outputs = {pipe: bytearray() for pipe in pipes}
    start = time.monotonic()
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        while selector.get_map():
            left = None if timeout is None else start + timeout - time.monotonic()
            if left is not None and left <= 0:
                raise subprocess.TimeoutExpired(command, timeout)
            for key, _ in selector.select(left):
                outputs[key.fd] += (piece := os.read(key.fd, _MESSAGE_BYTES))
                if not piece:
                    selector.unregister(key.fd)
    return outputs.values()


def _serve():
    """Returns only in a fork, which is then set up for its command."""
    client = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    while True:
        request, pipes, *_ = socket.recv_fds(client, _MESSAGE_BYTES, 2)
        if not request:
            os._exit(0)
        if not (child := os.fork()):
            break
        for pipe in pipes:
            os.close(pipe)
        client.send(b"%d" % child)
        client.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    client.close()
    for number, pipe in enumerate(pipes, 1):
        os.dup2(pipe, number)
        os.close(pipe)
    sys.argv[:], folder, environment = json.loads(request)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)


if __name__ == "__main__":
    from opari_py.cli import leave_at_once, main
    from opari_py.cli.application import COMMANDS

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # No fork inherits threads.
    for module in (*(f"opari_py.cli.{name}" for name in COMMANDS), *_LOADED_ON_DEMAND):
        importlib.import_module(module)
    gc.freeze()
    _serve()
    try:
        main()
    except SystemExit as ending:
        if isinstance(ending.code, int):
            leave_at_once(ending.code)
        raise
