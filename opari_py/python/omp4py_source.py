"""Lends OMP4Py the instrumented text of a function.

Its decorator reads the function's source and compiles that anew. So `linecache` is given the text with probes, and
the code that comes back is moved to the original lines, where tracebacks will look.
"""

from __future__ import annotations

import _thread
import functools
import linecache
import sys
from importlib.util import decode_source
from types import CodeType, FunctionType

from opari_py.python.suspension import STAND_IN_FILE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from opari_py.python.compiling import Origins

# Two kinds of entry in a location table, as CPython's InternalDocs/code_objects.md has them since 3.11.
_LONG_ENTRY, _EMPTY_ENTRY = 0x80 | 14 << 3, 0x80 | 15 << 3

_WITH_PROBES = " (with probes)"

_texts: dict[str, tuple[bytes, Origins]] = {}
# By thread: the file, the definition as it was, and what was passed on for it.
_loans: dict[int, tuple[str, Any, Any]] = {}


def remember(path: str, text: bytes, origins: Origins) -> None:
    _texts[path] = (text, origins)


def lend(definition: Any) -> Any:
    """A function is passed on as a copy that claims to be from another file, in case the decorator fails."""
    _loans.pop(_thread.get_ident(), None)
    inner = definition
    if isinstance(inner, FunctionType) and inner.__code__.co_filename == STAND_IN_FILE:
        inner = vars(inner)["__wrapped__"]
    if isinstance(inner, FunctionType) and (path := inner.__code__.co_filename) in _texts:
        code = inner.__code__
        code = code.replace(co_filename=path + _WITH_PROBES, co_firstlineno=_moved(path, code.co_firstlineno))
        lent: Any = FunctionType(code, inner.__globals__, inner.__name__, inner.__defaults__, inner.__closure__)
        lent.__kwdefaults__ = inner.__kwdefaults__
        del functools.update_wrapper(lent, inner).__wrapped__
        _show_probes(path, code.co_filename)
    elif isinstance(inner, type) and (path := getattr(sys.modules.get(inner.__module__), "__file__", "")) in _texts:
        # A class is looked for in its module's file, whatever it claims.
        lent = inner
        if line := vars(inner).get("__firstlineno__"):
            lent.__firstlineno__ = _moved(path, line)
        _show_probes(path, path)
    else:
        return definition
    _loans[_thread.get_ident()] = (path, definition, lent)
    return lent


def reclaim(result: Any) -> Any:
    if not (loan := _loans.pop(_thread.get_ident(), None)):
        return result
    path, definition, lent = loan
    if isinstance(lent, type):
        linecache.cache.pop(path, None)
    if result is lent:  # it was some other `omp`
        return definition
    originals = {function.__qualname__: function for function in _functions(definition)}
    for function in set(_functions(result)):
        original = originals.get(function.__qualname__)
        if original and function is lent:
            function.__code__ = original.__code__
        elif original and function is not original and function.__code__.co_filename in (path, path + _WITH_PROBES):
            function.__code__ = _moved_back(function.__code__, path)
    return result


def _moved(path: str, line: int) -> int:
    numbered = enumerate(_texts[path][1], 1)
    return next((number for number, (origin, shift) in numbered if origin == line and shift is not None), line)


def _show_probes(path: str, name: str) -> None:
    lines = [f"{line}\n" for line in decode_source(_texts[path][0]).split("\n")]
    linecache.cache[name] = (0, None, lines, name)


def _functions(thing: Any) -> Iterator[FunctionType]:
    if isinstance(thing, type):
        for member in vars(thing).values():
            if not isinstance(member, type):
                yield from _functions(member)
    elif hasattr(thing, "__wrapped__"):
        yield from _functions(thing.__wrapped__)
    elif isinstance(thing, FunctionType):
        yield thing


def _moved_back(code: CodeType, path: str) -> CodeType:
    origins = _texts[path][1]

    def origin(line: int) -> tuple[int, int | None]:
        return origins[min(max(line, 1), len(origins)) - 1]

    first = previous = origin(code.co_firstlineno)[0]
    table = bytearray()
    for line, end_line, column, end_column in code.co_positions():
        if line is None:
            table.append(_EMPTY_ENTRY)
            continue
        (line, shift), (end_line, end_shift) = origin(line), origin(end_line or line)
        columns = (0, 0)  # none
        if not (column is None or end_column is None or shift is None or end_shift is None):
            columns = (max(column - shift, 0) + 1, max(end_column - end_shift, 0) + 1)
        step, previous = line - previous, line
        table.append(_LONG_ENTRY)
        for number in (abs(step) << 1 | (step < 0), max(end_line - line, 0), *columns):
            table += _varint(number)
    constants = tuple(_moved_back(item, path) if isinstance(item, CodeType) else item for item in code.co_consts)
    return code.replace(co_filename=path, co_firstlineno=first, co_linetable=bytes(table), co_consts=constants)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 64 else bytes([64 | number & 63]) + _varint(number >> 6)
