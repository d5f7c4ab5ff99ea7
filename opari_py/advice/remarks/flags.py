"""The flags that decide what a file means to clang, from a compilation database that may be a stranger's.

Only what is listed here is passed on. Clang replaces a word that begins with `@` by the contents of that file, even the
value of a flag, and those could load a plug-in. So paths are made absolute, and other values must match a pattern.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from opari_py.toolchain.compile_commands import CompileCommand, read_entries

_FOLDER_FLAG = re.compile(r"(-I|-isystem|-iquote|-idirafter|--sysroot)=?(.*)", re.S)
_VALUE_PATTERNS = {
    **dict.fromkeys(("-D", "-U"), r"[A-Za-z_].*"),
    # These are looked for in the include path too, so they stay relative.
    **dict.fromkeys(("-include", "-imacros"), r"[^@].*"),
    "-x": r"c|c\+\+",
}
_WHOLE_FLAG = re.compile(
    r"-[DU][A-Za-z_].*|(?:-std|-stdlib|-fopenmp-version|--offload-arch)=\w[\w+:,-]*|-fopenmp-assume-[\w-]+"
    r"|-fopenmp-cuda-mode|-ffast-math|-fno-(?:exceptions|rtti|math-errno)"
)


def read_database(path: str) -> dict[str, CompileCommand]:
    """By each file's real path, and with those flags for words. Raises OpariError."""
    return {
        entry.file: replace(entry, words=tuple(_kept(iter(entry.words), entry.folder))) for entry in read_entries(path)
    }


def _kept(words: Iterator[str], folder: str) -> Iterator[str]:
    for word in words:
        if flag := _FOLDER_FLAG.fullmatch(word):
            yield from (flag[1], os.path.join(folder, flag[2] or next(words, "")))
        elif word in _VALUE_PATTERNS:
            if re.fullmatch(_VALUE_PATTERNS[word], value := next(words, "")):
                yield from (word, value)
        elif word.startswith("-X") or word in ("-o", "-mllvm", "-include-pch"):
            next(words, "")
        elif _WHOLE_FLAG.fullmatch(word):
            yield word
