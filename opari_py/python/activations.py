"""What a generator or coroutine calls to stop its regions' clocks itself, so that it needs no stand-in.

`suspension_points` puts the calls in. Each finds its state by the calling frame, which thus gains no variable.
"""

from __future__ import annotations

import sys

from opari_py.python._probes import resume, suspend
from opari_py.python.suspension import COROUTINE, ITERABLE_COROUTINE, hide_frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from opari_py.python._probes import Journal


class _Activation:
    """One call of a generator or coroutine function, from its first step to its last."""

    __slots__ = ("is_awake", "journal", "previous")

    def __init__(self) -> None:
        self.journal: Journal = []
        self.previous: Journal | None = None
        self.is_awake = False

    def wake(self) -> None:
        if not self.is_awake:
            self.previous, self.is_awake = resume(self.journal), True

    def pause(self) -> None:
        if self.is_awake:
            self.is_awake = False
            suspend(self.previous)


# By the identity of the frame.
_activations: dict[int, _Activation] = {}


def _of_caller() -> _Activation:
    """That of the nearest frame that has one: before Python 3.12, a comprehension that awaits has a frame too."""
    frame = sys._getframe(2)
    while id(frame) not in _activations and frame.f_back:
        frame = frame.f_back
    return _activations[id(frame)]


def begin() -> None:
    activation = _activations[id(sys._getframe(1))] = _Activation()
    activation.wake()


def end() -> None:
    _activations.pop(id(sys._getframe(1))).pause()


def pausing(value: Any) -> Any:
    _of_caller().pause()
    return value


def woken(value: Any = None) -> Any:
    _of_caller().wake()
    return value


def _unseen(function: Callable[..., Any]) -> Callable[..., Any]:
    """For what calls the user's code in the interpreter's place, and so must not show in a traceback."""

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except BaseException as error:
            hide_frames(error)
            raise

    return call


class _Delegate:
    """Stands between a frame and the iterator that it awaits or yields from. Other attributes are the iterator's."""

    __slots__ = ("_activation", "_inner")

    def __init__(self, inner: Any, activation: _Activation) -> None:
        self._inner = inner
        self._activation = activation

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def __iter__(self) -> Any:
        """What is no iterator is left to the interpreter to refuse."""
        return self if hasattr(self._inner, "__next__") or hasattr(self._inner, "send") else self._inner

    __await__ = __iter__

    def send(self, value: Any = None) -> Any:
        """It hides itself from tracebacks: `_unseen` would add a frame to each link of a chain of awaits."""
        self._activation.wake()
        inner = self._inner
        try:
            item = next(inner) if value is None and hasattr(inner, "__next__") else inner.send(value)
        except BaseException as error:
            hide_frames(error)
            raise
        self._activation.pause()
        return item

    __next__ = send

    @_unseen
    def throw(self, *thrown: Any) -> Any:
        self._activation.wake()
        # A generator that has not started raises what it is thrown, as is due where there is no `throw`.
        item = getattr(self._inner, "throw", (_ for _ in ()).throw)(*thrown)
        self._activation.pause()
        return item

    @_unseen
    def close(self) -> None:
        self._activation.wake()
        if hasattr(self._inner, "close"):
            self._inner.close()


def _awaited(awaitable: Any, activation: _Activation) -> Any:
    """What cannot be awaited is returned as it is, for the interpreter to say so."""
    code = getattr(awaitable, "cr_code", None) or getattr(awaitable, "gi_code", None)
    if type(awaitable).__module__ == "builtins" and code and code.co_flags & (COROUTINE | ITERABLE_COROUTINE):
        return awaitable if getattr(awaitable, "cr_await", None) else _Delegate(awaitable, activation)
    method = getattr(type(awaitable), "__await__", None)
    return _Delegate(method(awaitable), activation) if method else awaitable


@_unseen
def awaiting(awaitable: Any) -> Any:
    return _awaited(awaitable, _of_caller())


@_unseen
def delegating(iterable: Any) -> Any:
    is_coroutine = sys._getframe(2).f_code.co_flags & ITERABLE_COROUTINE and hasattr(iterable, "cr_code")
    return _Delegate(iterable if is_coroutine else iter(iterable), _of_caller())


class _Subject:
    """Stands for the subject of `async for` or `async with`, whose awaits the source does not show."""

    __slots__ = ("activation", "inner")

    def __init__(self, inner: Any, activation: _Activation) -> None:
        self.inner = inner
        self.activation = activation

    @_unseen
    def __aiter__(self) -> Any:
        iterator = self.inner.__aiter__()
        return _Subject(iterator, self.activation) if hasattr(type(iterator), "__anext__") else iterator

    @_unseen
    def __anext__(self) -> Any:
        return _awaited(anext(self.inner), self.activation)

    @_unseen
    def __aenter__(self) -> Any:
        return _awaited(self.inner.__aenter__(), self.activation)

    @_unseen
    def __aexit__(self, *exception: Any) -> Any:
        return _awaited(self.inner.__aexit__(*exception), self.activation)


def iterating(subject: Any) -> Any:
    return _Subject(subject, _of_caller()) if hasattr(type(subject), "__aiter__") else subject


def managing(subject: Any) -> Any:
    is_manager = hasattr(type(subject), "__aenter__") and hasattr(type(subject), "__aexit__")
    return _Subject(subject, _of_caller()) if is_manager else subject
