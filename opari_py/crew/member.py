"""One of those that work together, and how it talks to the others."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Failure:
    """What a member sends the first one if its work raises."""

    error: Exception


class Member:
    """As it is, it works alone. All members make the same calls in the same order."""

    def __init__(self, number: int = 0, size: int = 1) -> None:
        self.number, self.size = number, size
        self._early: dict[int, deque[Any]] = defaultdict(deque)

    def exchange(self, for_each: list[Item]) -> list[Item]:
        """Gives each member its item, and returns what each has given to this one."""
        others = [(self.number + step) % self.size for step in range(1, self.size)]
        for other in others:
            self.send(for_each[other], other)
        given = [for_each[other] if other == self.number else self.receive(other) for other in range(self.size)]
        self.flush()
        return given

    def share(self, item: Item) -> list[Item]:
        return self.exchange([item] * self.size)

    def gather(self, item: Item) -> list[Item]:
        """Empty for all but the first member. The others go on only when it has got here."""
        if self.number:
            self.receive(0)
            self.send(item, 0)
            self.flush()
            return []
        for other in range(1, self.size):
            self.send(None, other)
        items = [item, *map(self.receive, range(1, self.size))]
        self.flush()
        return items

    def receive(self, sender: int) -> Any:
        while not self._early[sender]:
            source, message = self.next_message(sender)
            if isinstance(message, Failure):
                raise message.error
            self._early[source].append(message)
        return self._early[sender].popleft()

    def send(self, message: Any, receiver: int) -> None:
        """Does not wait for the receiver."""
        raise NotImplementedError

    def next_message(self, awaited: int) -> tuple[int, Any]:
        """With its sender, which may be another than the awaited one."""
        raise NotImplementedError

    def flush(self) -> None:
        """Waits until what was sent needs this member no longer."""


class Crew(Protocol):
    size: int

    def spread(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]: ...

    def together(self, work: Callable[[Member], Result]) -> Result: ...
