"""The flags that decide what a file means, from `compile_commands.json`. Its commands are never run."""

import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from opari_py.diagnostics import OpariError

FILE_NAME = "compile_commands.json"
_WITH_VALUE = ("-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "--sysroot", "-x")
_PREFIXES = (
    *("-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "--sysroot=", "-std=", "-stdlib="),
    *("--offload-arch=", "-fopenmp-version=", "-fopenmp-assume-", "-fopenmp-cuda-mode", "-ffast-math"),
    *("-fno-exceptions", "-fno-rtti", "-fno-math-errno"),
)


@dataclass(frozen=True, slots=True)
class Command:
    folder: str
    flags: tuple[str, ...] = ()


def find_database(root: str) -> str | None:
    """In the sources' folder or its `build`, or likewise further up, as clangd looks for it."""
    folder = os.path.abspath(root)
    while True:
        for path in (os.path.join(folder, FILE_NAME), os.path.join(folder, "build", FILE_NAME)):
            if os.path.isfile(path):
                return path
        if folder == os.path.dirname(folder) or os.path.exists(os.path.join(folder, ".git")):
            return None
        folder = os.path.dirname(folder)


def read_database(path: str) -> dict[str, Command]:
    """By each file's real path. Raises OpariError."""
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            entries = json.load(file)
        commands = {}
        for entry in entries:
            folder = os.path.join(os.path.dirname(os.path.abspath(path)), entry["directory"])
            words = entry["arguments"] if "arguments" in entry else shlex.split(entry["command"])
            commands[os.path.realpath(os.path.join(folder, entry["file"]))] = Command(folder, tuple(_kept(iter(words))))
        return commands
    except json.JSONDecodeError as error:
        raise OpariError(f"not JSON: {error.msg}", "bad-database", path, error.lineno, error.colno) from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        message = "not a list of entries with 'directory', 'file', and 'command' or 'arguments'"
        raise OpariError(message, "bad-database", path, 1) from None


def _kept(words: Iterator[str]) -> Iterator[str]:
    for word in words:
        if word in _WITH_VALUE:
            yield from (word, next(words, ""))
        elif word.startswith("-X") or word in ("-o", "-mllvm", "-include-pch"):
            next(words, "")
        elif word.startswith(_PREFIXES):
            yield word
