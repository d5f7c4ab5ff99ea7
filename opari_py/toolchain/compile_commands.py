"""Reads a compilation database, `compile_commands.json`. Its commands are never run."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from opari_py.diagnostics import OpariError
from opari_py.files import folders_upwards
from opari_py.instrument.model import Compilation
from opari_py.languages.conditions import Macros
from opari_py.toolchain import options
from opari_py.toolchain.command import Command, Input
from opari_py.toolchain.source_form import language_of, line_length, named_form, uses_cpp

FILE_NAME = "compile_commands.json"
# These may define macros that no -D shows.
_HIDES_MACROS = ("-include", "-imacros", "-Wp,", "-WF,", "-Xpreprocessor", "-Xclang", "-Xcompiler", "--config")
_MACRO = re.compile(r"(?s)(\w+)(\([^)]*\))?(?:=(.*))?")


@dataclass(frozen=True, slots=True)
class CompileCommand:
    """`file` is a real path, and `folder` is where the command runs."""

    file: str
    folder: str
    words: tuple[str, ...]


def find_database(root: str) -> str | None:
    """In the sources' folder or its `build`, or likewise further up, as clangd looks for it."""
    folders = folders_upwards(root, ".git")
    paths = (os.path.join(folder, below, FILE_NAME) for folder in folders for below in ("", "build"))
    return next(filter(os.path.isfile, paths), None)


def read_entries(path: str) -> list[CompileCommand]:
    """`path` is the database or its folder. Raises OpariError."""
    path = os.path.join(path, FILE_NAME) if os.path.isdir(path) else path
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        text = file.read()
    try:
        records = json.loads(text)
    except json.JSONDecodeError as error:
        cause = "it is not in UTF-8" if "\0" in text else error.msg
        raise OpariError(f"not JSON: {cause}", "bad-database", path, error.lineno, error.colno) from None
    except RecursionError:
        records = None
    misshapen = "not a list of entries with 'directory', 'file', and 'command' or 'arguments'"
    if not isinstance(records, list):
        raise OpariError(misshapen, "bad-database", path, 1)
    entries = []
    for number, record in enumerate(records):
        try:
            entries.append(_entry(record, os.path.dirname(os.path.abspath(path))))
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            cause = str(error).lower() if isinstance(error, ValueError) else misshapen
            raise OpariError(f"{cause}: see entry {number + 1}", "bad-database", path, _line_of(text, number)) from None
    return entries


def _entry(record: Any, database_folder: str) -> CompileCommand:
    folder = os.path.join(database_folder, record["directory"])
    words = record["arguments"] if "arguments" in record else shlex.split(record["command"] or "")
    if not (words and isinstance(words, list) and all(isinstance(word, str) for word in words)):
        raise TypeError
    return CompileCommand(os.path.realpath(os.path.join(folder, record["file"])), folder, tuple(words))


def _line_of(text: str, number: int) -> int:
    """Where that item of the list begins: json keeps no positions."""
    separator, decoder = re.compile(r"\s*[\[,]\s*"), json.JSONDecoder()
    start = end = 0
    for _ in range(number + 1):
        before = separator.match(text, end)
        assert before
        start = before.end()
        end = decoder.raw_decode(text, start)[1]
    return text.count("\n", 0, start) + 1


def read_compilations(path: str) -> dict[str, Compilation]:
    """By each source's real path. Of a file that is compiled several times, only what holds each time is kept."""
    compilations: dict[str, Compilation] = {}
    for entry in read_entries(path):
        if new := _compilation(entry):
            old = compilations.get(entry.file, new)
            compilations[entry.file] = replace(
                old,
                line_length=new.line_length if old.line_length == new.line_length else None,
                macros=old.macros and new.macros and old.macros.shared_with(new.macros),
            )
    return compilations


def _compilation(entry: CompileCommand) -> Compilation | None:
    command = Command(list(entry.words), entry.folder)
    named = (each for each in command.inputs if os.path.basename(each.path) == os.path.basename(entry.file))
    source = next(named, None) or Input(entry.file, None)
    if not (source.is_fortran or source.language in options.C_LANGUAGES):
        return None
    language = language_of(command, source)
    macros = _macros(command) if not source.is_fortran or uses_cpp(command, source) else None
    names_form = named_form(command) is not None
    return Compilation(language, names_form, line_length(command, language), macros)


def _macros(command: Command) -> Macros:
    has_unread_file = any(each.path.startswith("@") for each in command.inputs)
    is_complete = not (has_unread_file or command.has(_HIDES_MACROS))
    return Macros(tuple(dict(_definitions(command)).items()), is_complete=is_complete)


def _definitions(command: Command) -> Iterator[tuple[str, str | None]]:
    """In the order given. A macro that stands for itself is defined, and has no known value."""
    if command.has_openmp:
        yield "_OPENMP", "_OPENMP"
    for option in command.options:
        word = "".join(option)
        if word.startswith(("-D", "-U")) and (macro := _MACRO.fullmatch(word, 2)):
            name, arguments, value = macro.groups()
            yield name, None if word.startswith("-U") else name if arguments else "1" if value is None else value
