"""Lends OMP4Py the instrumented text of a function.

Its decorator reads the function's source and compiles that anew. So `linecache` holds the text with probes for just as
long as the decorator runs, and the code that comes back is moved to the original lines, where tracebacks will look.
"""

from __future__ import annotations

import _thread
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any

    from opari_py.python.compiling import Origins

# Two kinds of entry in a location table, as CPython's InternalDocs/code_objects.md has them since 3.11.
_LONG_ENTRY, _EMPTY_ENTRY = 0x80 | 14 << 3, 0x80 | 15 << 3

_texts: dict[str, tuple[bytes, Origins]] = {}
_loans: dict[int, tuple[str, Any, str, Any]] = {}  # by thread: the file, and an attribute to put back


def remember(path: str, text: bytes, origins: Origins) -> None:
    _texts[path] = (text, origins)


def lend(definition: Any) -> Any:
    import linecache
    from importlib.util import decode_source

    code = getattr(definition, "__code__", None)
    module = sys.modules.get(getattr(definition, "__module__", ""))
    path = code.co_filename if code else getattr(module, "__file__", None)
    if path not in _texts:
        return definition
    text, origins = _texts[path]
    lines = [f"{line}\n" for line in decode_source(text).split("\n")]
    linecache.cache[path] = (len(text), None, lines, path)
    attribute = "__code__" if code else "__firstlineno__"
    before = getattr(definition, attribute, None)
    if line := code.co_firstlineno if code else before:
        moved = next(number for number, origin in enumerate(origins, 1) if origin[0] == line and origin[1] is not None)
        setattr(definition, attribute, code.replace(co_firstlineno=moved) if code else moved)
    _loans[_thread.get_ident()] = (path, definition, attribute, before)
    return definition


def reclaim(result: Any) -> Any:
    import linecache

    if loan := _loans.pop(_thread.get_ident(), None):
        path, definition, attribute, before = loan
        linecache.cache.pop(path, None)
        originals = set(_functions(definition))
        for function in set(_functions(result)) - originals:
            if function.__code__.co_filename == path:
                function.__code__ = _moved_back(function.__code__, _texts[path][1])
        if before:
            setattr(definition, attribute, before)
    return result


def _functions(thing: Any) -> Iterator[Any]:
    if isinstance(thing, type):
        for member in vars(thing).values():
            if not isinstance(member, type):
                yield from _functions(member)
    elif hasattr(thing, "__wrapped__"):
        yield from _functions(thing.__wrapped__)
    elif isinstance(thing, type(lend)):
        yield thing


def _moved_back(code: CodeType, origins: Origins) -> CodeType:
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
    constants = tuple(_moved_back(item, origins) if isinstance(item, type(code)) else item for item in code.co_consts)
    return code.replace(co_firstlineno=first, co_linetable=bytes(table), co_consts=constants)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 64 else bytes([64 | number & 63]) + _varint(number >> 6)
