"""Keeps apart the regions that asyncio's tasks open by `with region(...)`.

No probe sees such a task suspend. So each step that the event loop gives a task is run with that task's journal.
"""

import asyncio
import threading
import weakref
from typing import Any

from opari_py.python import _probes

_journals: "weakref.WeakKeyDictionary[asyncio.Task[Any], _probes.Journal]" = weakref.WeakKeyDictionary()
_thread = threading.local()
_run_handle = asyncio.Handle._run


def _run_step(handle: Any) -> None:
    if vars(_thread).pop("is_adopting", False):
        _probes.suspend(None)
    task = getattr(handle._callback, "__self__", None)
    journal = _journals.get(task) if isinstance(task, asyncio.Task) else None
    if journal is None:
        _run_handle(handle)
        return
    previous = _probes.resume(journal)
    try:
        _run_handle(handle)
    finally:
        _probes.suspend(previous)


def adopt_current_task() -> None:
    """Gives the running task a journal. This step of it began without one, so the loop's next callback closes it."""
    loop = asyncio._get_running_loop()
    if isinstance(loop, asyncio.BaseEventLoop) and (task := asyncio.current_task()):
        asyncio.Handle._run = _run_step  # type: ignore[method-assign, assignment]
        _probes.resume(_journals.setdefault(task, []))
        _thread.is_adopting = True
        loop.call_soon(lambda: None)
