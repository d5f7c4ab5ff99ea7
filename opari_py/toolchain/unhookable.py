"""Keeps -finstrument-functions away from the functions that its hooks would break, in preprocessed text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from opari_py.toolchain.command import Command
from opari_py.toolchain.line_markers import Line

_NO_HOOKS = b"__attribute__((__no_instrument_function__)) "
_INLINE = re.compile(rb"\b(?:__)?inline(?:__)?\b")
_NAKED = re.compile(rb"[(, ](?:__)?naked(?:__)? *[,)]")
_PUNCTUATION = re.compile(rb"""(?m)[{};]|^#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
# An attribute's name is followed by two brackets, and a returned pointer to a function by a star.
_NAME = re.compile(rb"(\w+)\s*\)?\s*\((?!\s*[(*])")
_ATTRIBUTE = re.compile(rb"__attribute(?:__)?\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)")
_DIRECTIVE = re.compile(rb"(?m)^#.*")
_GNU_RULES = ("-fgnu89-inline", "-ansi", "-std=c89", "-std=c90", "-std=gnu89", "-std=gnu90")


class _Declaration(NamedTuple):
    """One at file scope, up to its body. `inline_at` is the position of that keyword, if it has it."""

    words: frozenset[bytes]
    inline_at: int | None


def without_hooks_in_naked_functions(text: bytes) -> bytes:
    """GCC would call the hooks from them too, and so overwrite the registers that hold their arguments."""
    if b"naked" not in text:
        return text
    text = re.sub(rb"\bgnu::naked\b", b"gnu::naked, gnu::no_instrument_function", text)
    return _ATTRIBUTE.sub(lambda found: _NO_HOOKS + found[0] if _NAKED.search(found[0]) else found[0], text)


def without_hooks_in_inline_definitions(text: bytes, command: Command, path: str) -> bytes:
    """The compiler emits no code for an inline definition (C11 6.7.4), yet the hooks take the function's address.

    A program whose calls are all inlined links without the external definition. Without optimisation none is inlined.
    """
    levels = [option[0] for option in command.options if option[0].startswith("-O")]
    if not levels or levels[-1] == "-O0":
        return text
    by_name = defaultdict(list)
    for start, end in _file_scope(text):
        heading = _DIRECTIVE.sub(lambda line: b" " * len(line[0]), text[start:end])
        if name := _NAME.search(_ATTRIBUTE.sub(b" ", heading)):
            inline = _INLINE.search(heading)
            words = frozenset(word.strip(b"_") for word in re.findall(rb"\w+", heading))
            by_name[name[1]].append(_Declaration(words, start + inline.start() if inline else None))
    has_gnu_rules = command.has(_GNU_RULES)
    places = [place for each in by_name.values() for place in _places_to_mark(each, text, path, has_gnu_rules)]
    cuts = [0, *sorted(places), len(text)]
    return _NO_HOOKS.join(text[start:end] for start, end in pairwise(cuts))


def _places_to_mark(declarations: list[_Declaration], text: bytes, path: str, has_gnu_rules: bool) -> list[int]:
    places = [each.inline_at for each in declarations if each.inline_at is not None]
    words = {word for each in declarations for word in each.words}
    if not places or b"static" in words:
        return []
    lines = [Line(text, place) for place in places]
    if has_gnu_rules or b"gnu_inline" in words:
        is_emitted = any(each.inline_at is not None and b"extern" not in each.words for each in declarations)
        # The C library has a definition of each function that its headers offer in this way.
        return [] if is_emitted or all(line.is_system for line in lines) else places
    is_emitted = b"extern" in words or len(places) < len(declarations)
    # One from a header has no hooks in other files, so hooks here would count only some of its calls.
    return [] if is_emitted and all(line.file == path for line in lines) else places


def _file_scope(text: bytes) -> Iterator[tuple[int, int]]:
    """The span of each declaration, without what it has in braces."""
    depth = start = 0
    for mark in _PUNCTUATION.finditer(text):
        if mark[0] in (b"{", b";") and depth == 0:
            yield start, mark.start()
        if mark[0] in (b"{", b"}", b";"):
            depth += {b"{": 1, b"}": -1, b";": 0}[mark[0]]
            start = mark.end()
