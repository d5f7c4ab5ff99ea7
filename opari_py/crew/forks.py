"""Workers on this host's cores. They inherit all that was known before."""

import os
import pickle
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import Empty
from typing import Any, TypeVar

from opari_py.crew.cores import follow_parent
from opari_py.crew.member import Failure, Member
from opari_py.diagnostics import OpariError

Item = TypeVar("Item")
Result = TypeVar("Result")

_LOOK_EVERY_S = 0.1
_AHEAD_PER_WORKER = 4
_inherited: tuple[Callable[[Any], Any], Sequence[Any]]


def is_possible() -> bool:
    """A worker of someone's pool may have no children, and a process that has started MPI should have none."""
    multiprocessing, mpi = sys.modules.get("multiprocessing"), sys.modules.get("mpi4py.MPI")
    is_in_pool = multiprocessing and multiprocessing.parent_process()
    return not is_in_pool and not mpi and threading.current_thread() is threading.main_thread()


def _lost_worker() -> OpariError:
    return OpariError("a worker was killed, perhaps for want of memory", "worker-died")


def spread(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    size: int,
    meanwhile: Callable[[], None],
    give_up: Callable[[], None],
) -> Iterator[Result]:
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
    from multiprocessing import get_context

    with ProcessPoolExecutor(size, get_context("fork"), _begin_worker, (os.getpid(), work, items)) as pool:
        pending: deque[Future[Result]] = deque()
        try:
            for done in range(len(items)):
                ahead = range(done + len(pending), min(done + _AHEAD_PER_WORKER * size, len(items)))
                pending += (pool.submit(_work_on, number) for number in ahead)
                while not wait([pending[0]], _LOOK_EVERY_S).done:
                    meanwhile()
                yield pending.popleft().result()
        except BrokenExecutor:
            raise _lost_worker() from None
        except BaseException:
            give_up()
            pool.shutdown(cancel_futures=True)
            raise


def _begin_worker(parent: int, work: Callable[[Any], Any], items: Sequence[Any]) -> None:
    global _inherited
    _inherited = work, items
    follow_parent(parent)


def _work_on(number: int) -> Any:
    work, items = _inherited
    return work(items[number])


class _Forked(Member):
    def __init__(self, number: int, inboxes: list[Any]) -> None:
        super().__init__(number, len(inboxes))
        self._inboxes = inboxes
        self.children: list[Any] = []

    def send(self, message: Any, receiver: int) -> None:
        self._inboxes[receiver].put(pickle.dumps((self.number, message), pickle.HIGHEST_PROTOCOL))

    def next_message(self, awaited: int) -> tuple[int, Any]:
        while True:
            with suppress(Empty):
                received: tuple[int, Any] = pickle.loads(self._inboxes[self.number].get(timeout=_LOOK_EVERY_S))
                return received
            if any(child.exitcode for child in self.children):
                raise _lost_worker()


def together(work: Callable[[Member], Result], size: int) -> Result:
    from multiprocessing import get_context

    context = get_context("fork")
    inboxes = [context.Queue() for _ in range(size)]
    first = _Forked(0, inboxes)
    try:
        for number in range(1, size):
            child = context.Process(target=_take_part, args=(os.getpid(), work, _Forked(number, inboxes)))
            child.start()
            first.children.append(child)
        return work(first)
    finally:
        for child in first.children:
            child.kill()
            child.join()
        for inbox in inboxes:
            inbox.cancel_join_thread()
            inbox.close()


def _take_part(parent: int, work: Callable[[Member], Any], member: Member) -> None:
    follow_parent(parent)
    try:
        work(member)
    except Exception as error:
        member.send(Failure(error), 0)
