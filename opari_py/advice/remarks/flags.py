"""The flags that decide what a file means to clang, from a compilation database."""

from collections.abc import Iterator
from dataclasses import replace

from opari_py.toolchain.compile_commands import CompileCommand, read_entries

_WITH_VALUE = ("-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "--sysroot", "-x")
_PREFIXES = (
    *("-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "--sysroot=", "-std=", "-stdlib="),
    *("--offload-arch=", "-fopenmp-version=", "-fopenmp-assume-", "-fopenmp-cuda-mode", "-ffast-math"),
    *("-fno-exceptions", "-fno-rtti", "-fno-math-errno"),
)


def read_database(path: str) -> dict[str, CompileCommand]:
    """By each file's real path, and with those flags for words. Raises OpariError."""
    return {entry.file: replace(entry, words=tuple(_kept(iter(entry.words)))) for entry in read_entries(path)}


def _kept(words: Iterator[str]) -> Iterator[str]:
    for word in words:
        if word in _WITH_VALUE:
            yield from (word, next(words, ""))
        elif word.startswith("-X") or word in ("-o", "-mllvm", "-include-pch"):
            next(words, "")
        elif word.startswith(_PREFIXES):
            yield word
