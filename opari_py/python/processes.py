"""Tells the runtime when a worker of `multiprocessing` has ended well.

A forked worker ends by `os._exit`, and leaving `with Pool()` terminates the idle workers. Neither is a loss.
"""

import os
import sys

from opari_py.python import _probes


def _become_worker(_: object = None) -> None:
    if util := sys.modules.get("multiprocessing.util"):
        util.Finalize(None, _probes.finish, exitpriority=-sys.maxsize)
        _probes.expect_termination()


def _await_start() -> None:
    # A forked worker forgets every finalizer as it starts, and then calls these.
    if util := sys.modules.get("multiprocessing.util"):
        util.register_after_fork(_probes, _become_worker)


def watch_workers() -> None:
    os.register_at_fork(after_in_child=_await_start)
    if is_worker():
        _become_worker()
        _await_start()


def is_worker() -> bool:
    process = sys.modules.get("multiprocessing.process")
    return bool(process and (process.parent_process() or getattr(process.current_process(), "_inheriting", False)))
