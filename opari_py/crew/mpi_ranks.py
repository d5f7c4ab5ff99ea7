"""Workers that are the other ranks of an MPI job, through mpi4py."""

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from opari_py.crew.member import Failure, Member

Item = TypeVar("Item")
Result = TypeVar("Result")

_MESSAGE, _FAILURE, _ORDER = range(3)
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 2e-5, 5e-3


def _pauses() -> Iterator[None]:
    """Most libraries spin while they wait, on a core that a rank with work may need."""
    pause_s = _SHORTEST_PAUSE_S
    while True:
        yield
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.3, _LONGEST_PAUSE_S)


class Ranks(Member):
    """If it `is_busy` at the end, an error has left ranks in the middle of some work."""

    def __init__(self) -> None:
        from mpi4py import MPI
        from mpi4py.util import pkl5  # for messages of more than 2 GB

        self.world = pkl5.Intracomm(MPI.COMM_WORLD)
        super().__init__(self.world.rank, self.world.size)
        self._any_source, self._status = MPI.ANY_SOURCE, MPI.Status()
        self._sending: list[Any] = []
        self.is_busy = False

    def send(self, message: Any, receiver: int) -> None:
        self._sending.append(self.world.isend(message, receiver, _MESSAGE))

    def flush(self) -> None:
        while self._sending:
            request = self._sending.pop()
            for _ in _pauses():
                if request.test()[0]:
                    break
                self._raise_any_failure()

    def _raise_any_failure(self) -> None:
        if self.world.iprobe(self._any_source, _FAILURE, self._status):
            raise self.world.recv(source=self._status.source, tag=_FAILURE).error

    def next_message(self, awaited: int) -> tuple[int, Any]:
        return awaited, self._await(awaited, _MESSAGE)

    def _await(self, sender: int, tag: int) -> Any:
        for _ in _pauses():
            if self.world.iprobe(sender, tag):
                return self.world.recv(source=sender, tag=tag)
            self._raise_any_failure()

    def serve(self) -> None:
        """What all ranks but the first do, until that dismisses them."""
        while self._await(0, _ORDER):
            order = self.world.bcast(None)
            try:
                pickle.loads(order)(self)
            except Exception as error:
                self.world.send(Failure(error), 0, _FAILURE)

    def dismiss(self) -> None:
        for rank in range(1, self.size):
            self.world.send(False, rank, _ORDER)

    def _order(self, work: Callable[["Ranks"], Any]) -> None:
        order, self.is_busy = pickle.dumps(work, pickle.HIGHEST_PROTOCOL), True
        for rank in range(1, self.size):
            self.world.send(True, rank, _ORDER)
        self.world.bcast(order)

    def together(self, work: Callable[[Member], Result]) -> Result:
        self._order(work)
        result = work(self)
        self.is_busy = False
        return result

    def spread(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        # Each round begins one rank later, so that no rank gets the main thread of every process.
        owners = [(number + number // self.size) % self.size for number in range(len(items))]
        shares: list[list[Item]] = [[] for _ in range(self.size)]
        for owner, item in zip(owners, items, strict=True):
            shares[owner].append(item)
        self._order(partial(_work_on_share, work))
        for rank in range(1, self.size):
            self.send(shares[rank], rank)
        self.flush()
        for first in range(0, len(items), self.size):
            numbers = range(first, min(first + self.size, len(items)))
            own = {number: work(items[number]) for number in numbers if not owners[number]}
            for number in numbers:
                result = own.pop(number) if number in own else self.receive(owners[number])
                self.is_busy = number + 1 < len(items)
                yield result


def _work_on_share(work: Callable[[Any], Any], member: Member) -> None:
    for item in member.receive(0):
        member.send(work(item), 0)
        member.flush()
