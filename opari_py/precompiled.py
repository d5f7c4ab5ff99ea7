"""Keeps what Python would compile anew at each start: patterns, the methods of data classes, and our tables.

A .pyc file does not hold these, and they take a third of the wrapper's time. An entry is found by its whole input, so
none goes stale. Only the command line calls `load`: a measured program's Python is left as it is.
"""

import marshal
import os
import sys

from opari_py.files import write_atomically
from opari_py.resources import cache_folder

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from collections.abc import Callable
    from re import Pattern
    from typing import Any, AnyStr

# A few patterns hold words of the user's, so there is no end to them.
_MOST_ENTRIES = 3000
_UNREADABLE = (OSError, EOFError, ValueError, TypeError, RuntimeError)


class _Store:
    """Each value is marshalled by itself, since a start needs few of them."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.used: dict[object, bytes] = {}
        try:
            with open(path, "rb") as file:
                self.entries: dict[object, bytes] = dict(marshal.loads(file.read()))
        except _UNREADABLE:
            self.entries = {}
        self.has_grown = False

    def get(self, key: object, make: "Callable[[], Any]") -> "Any":
        try:
            value = marshal.loads(self.entries[key])
        except (KeyError, *_UNREADABLE):
            value = make()
            self.entries[key], self.has_grown = marshal.dumps(value), True
        self.used[key] = self.entries[key]
        return value


_store: _Store | None = None
_patterns: "dict[str | bytes, Pattern[Any]]" = {}


def load() -> None:
    global _store
    if sys.implementation.name == "cpython" and (folder := cache_folder("precompiled")):
        name = f"{sys.hexversion:x}{sys.abiflags}-{sys.flags.optimize}-{os.uname().machine}"
        _store = _Store(os.path.join(folder, name))


def save() -> None:
    """Of two processes that save at once, one loses its new entries, and a later one makes them again."""
    if _store and _store.has_grown:
        _store.has_grown = False
        try:
            write_atomically(
                _store.path, marshal.dumps(_store.entries if len(_store.entries) < _MOST_ENTRIES else _store.used)
            )
        except OSError:
            return


def remembered(key: object, make: "Callable[[], Any]") -> "Any":
    """What `make` returns, which must depend on nothing but `key`. Both are plain data."""
    return _store.get(key, make) if _store else make()


def pattern(text: "AnyStr") -> "Pattern[AnyStr]":
    """As `re.compile`, for code that must not wait for `re` to load."""
    if text not in _patterns:
        _patterns[text] = _from_store(text, 0) or __import__("re").compile(text)
    return _patterns[text]


def serve_libraries() -> None:
    """Lets `re`, `dataclasses` and `namedtuple` use the store too, whoever calls them.

    It goes by names that are private to them. Where a Python has others, that only leaves it slower.
    """
    import collections
    import re

    compiler = getattr(re, "_compiler", None)
    if not _store or compiler is None or hasattr(compiler, "compile_anew"):
        return

    def compile_pattern(text: "Any", flags: int = 0) -> "Pattern[Any]":
        is_plain = type(text) in (str, bytes) and not flags & re.DEBUG.value
        return (is_plain and _from_store(text, int(flags))) or compiler.compile_anew(text, flags)

    compiler.compile_anew, compiler.compile = compiler.compile, compile_pattern
    vars(collections)["eval"] = lambda source, *scopes: eval(_code(source, "eval"), *scopes)
    import dataclasses

    vars(dataclasses)["exec"] = lambda source, *scopes: exec(_code(source, "exec"), *scopes)


def _code(source: str, mode: str) -> "Any":
    return remembered((mode, source), lambda: compile(source, "<string>", mode, dont_inherit=True))


def _from_store(text: "AnyStr", flags: int) -> "Pattern[AnyStr] | None":
    """The engine checks a program before it takes it."""
    try:
        program = _store and _store.get(("pattern", flags, text), lambda: _program_of(text, flags))
        return __import__("_sre").compile(text, *program) if program else None
    except _UNREADABLE:
        return None


def _program_of(text: "str | bytes", flags: int) -> "tuple[Any, ...] | None":
    """What `re` gives its engine for a pattern, if that makes the very pattern that `re` does."""
    import re

    try:
        compiler: Any = vars(re)["_compiler"]
        wanted = getattr(compiler, "compile_anew", compiler.compile)(text, flags)
        code = list(map(int, compiler._code(vars(re)["_parser"].parse(text, flags), flags)))
        names = {number: name for name, number in wanted.groupindex.items()}
        by_number = tuple(map(names.get, range(wanted.groups + 1)))
        program = (wanted.flags, code, wanted.groups, dict(wanted.groupindex), by_number)
        return program if __import__("_sre").compile(text, *program) == wanted else None
    except (KeyError, AttributeError, TypeError):
        return None
