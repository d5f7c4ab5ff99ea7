"""Regions in generators and coroutines: the clock of each stops while its code is suspended."""

from __future__ import annotations

import sys

from opari_py.python._probes import resume, suspend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
    from types import CodeType
    from typing import Any, TypeVar

    from opari_py.python._probes import Journal, Region

    Function = TypeVar("Function", bound=Callable[..., Any])

# The flags of a code object, as in `inspect`, which is slow to import.
_VARARGS, _VARKEYWORDS, GENERATOR, COROUTINE, ITERABLE_COROUTINE, ASYNC_GENERATOR = 4, 8, 32, 128, 256, 512

STAND_IN_FILE = "<opari-py>"
# Each stand-in is of the same kind as the function, and has its parameters, so that `inspect` and a wrong call behave
# as before. Its own names are odd, so that no parameter hides them. A bare `raise` adds no frame to a traceback.
_DELEGATE = """
{kind}def stand_in({parameters}):
    try:
        return ({delegate} _opari_py_Steps(_opari_py_function({arguments}), [], _opari_py_region))
    except _opari_py_BaseException as _opari_py_error:
        _opari_py_hide(_opari_py_error)
        raise
"""
_RELAY = """
async def stand_in({parameters}):
    _opari_py_relay = _opari_py_Relay(_opari_py_function({arguments}), _opari_py_region)
    try:
        while await _opari_py_relay.advance():
            try:
                _opari_py_relay.sent = yield _opari_py_relay.items.pop()
            except _opari_py_BaseException as _opari_py_error:
                _opari_py_relay.thrown = _opari_py_hide(_opari_py_error)
    except _opari_py_BaseException as _opari_py_error:
        _opari_py_hide(_opari_py_error)
        raise
"""


def hide_frames(error: BaseException) -> BaseException:
    """Takes this package's frames off the top of the traceback."""
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_globals.get("__package__") == __package__:
        traceback = traceback.tb_next
    return error.with_traceback(traceback)


class _Steps:
    """Passes each step on to a generator or a coroutine, with the regions of `journal` open meanwhile.

    `region`, if there is one, is entered at the first step and left after the last.
    """

    __slots__ = ("inner", "journal", "region", "unentered")

    def __init__(self, inner: Any, journal: Journal, region: Region | None = None) -> None:
        self.inner = inner
        self.journal = journal
        self.region = self.unentered = region

    def __iter__(self) -> _Steps:
        return self

    def __await__(self) -> Generator[Any, Any, Any]:
        return self

    def _step(self, method: Callable[..., Any], *arguments: Any) -> Any:
        previous = resume(self.journal)
        try:
            if self.unentered:
                self.unentered.__enter__()
                self.unentered = None
            return method(*arguments)
        except BaseException:
            if self.region:
                self.region.__exit__()
            raise
        finally:
            suspend(previous)

    def __next__(self) -> Any:
        return self._step(self.inner.send, None)

    def send(self, value: Any) -> Any:
        return self._step(self.inner.send, value)

    def throw(self, *error: Any) -> Any:
        return self._step(self.inner.throw, *error)

    def close(self) -> None:
        self._step(self.inner.close)


class _Relay:
    """Does for an asynchronous generator what `yield from` does for a plain one."""

    def __init__(self, inner: AsyncGenerator[Any, Any], region: Region | None) -> None:
        self.inner = inner
        self.journal: Journal = []
        self.items: list[Any] = []
        self.sent: Any = None
        self.thrown: BaseException | None = None
        # The event loop is to close only the stand-in, which closes this one.
        hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(None, lambda _: None)
        self.first: Awaitable[Any] | None = inner.asend(None)
        sys.set_asyncgen_hooks(*hooks)
        if region:
            previous = resume(self.journal)
            region.__enter__()
            suspend(previous)

    async def advance(self) -> bool:
        step = self.first or (self.inner.athrow(self.thrown) if self.thrown else self.inner.asend(self.sent))
        self.first = self.sent = self.thrown = None
        try:
            self.items.append(await _Steps(step, self.journal))
        except StopAsyncIteration:
            return False
        return True


def _signature(code: CodeType) -> tuple[str, str]:
    """The parameters of a function, and the arguments that pass them on."""
    names = iter(code.co_varnames)
    positional = [next(names) for _ in range(code.co_argcount)]
    keywords = [next(names) for _ in range(code.co_kwonlyargcount)]
    star = [f"*{next(names)}"] if code.co_flags & _VARARGS else []
    stars = [f"**{next(names)}"] if code.co_flags & _VARKEYWORDS else []
    parameters = [*positional, *(star or (["*"] if keywords else [])), *keywords, *stars]
    if code.co_posonlyargcount:
        parameters.insert(code.co_posonlyargcount, "/")
    return ", ".join(parameters), ", ".join([*positional, *star, *(f"{name}={name}" for name in keywords), *stars])


def suspendable(function: Function, region: Region | None = None) -> Function:
    """A stand-in for a generator or coroutine function, which runs all of it in `region` if that is given."""
    import functools
    from types import FunctionType

    code = getattr(function, "__code__", None)
    if not code or not code.co_flags & (GENERATOR | COROUTINE | ASYNC_GENERATOR):
        return function
    kind, delegate = ("async ", "await") if code.co_flags & COROUTINE else ("", "yield from")
    parameters, arguments = _signature(code)
    template = _RELAY if code.co_flags & ASYNC_GENERATOR else _DELEGATE
    text = template.format(kind=kind, delegate=delegate, parameters=parameters, arguments=arguments)
    names = {"function": function, "region": region, "Steps": _Steps, "Relay": _Relay, "hide": hide_frames}
    scope: dict[str, Any] = {f"_opari_py_{name}": value for name, value in names.items()}
    scope |= {"_opari_py_BaseException": BaseException, "__package__": __package__}
    compiled = _compiled(text, code.co_flags & ITERABLE_COROUTINE)
    stand_in = FunctionType(compiled.replace(co_name=code.co_name, co_qualname=code.co_qualname), scope)
    stand_in.__defaults__, stand_in.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return functools.update_wrapper(stand_in, function)  # type: ignore[return-value]


_codes: dict[tuple[str, int], CodeType] = {}


def _compiled(text: str, flags: int) -> CodeType:
    if (text, flags) not in _codes:
        scope: dict[str, Any] = {}
        exec(compile(text, STAND_IN_FILE, "exec", dont_inherit=True), scope)
        code = scope["stand_in"].__code__
        _codes[text, flags] = code.replace(co_flags=code.co_flags | flags)
    return _codes[text, flags]
