"""Names and source lines for the regions that -finstrument-functions makes, from binutils where it is installed."""

import os
import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from opari_py.measurement.model import Region

_SOURCE_LINE = re.compile(r"(?P<function>.*?) at (?P<file>[^?].*):(?P<line>[1-9]\d*)(?: \(discriminator \d+\))?")


@dataclass(frozen=True, slots=True)
class Code:
    """Where a function is: in which file, at which address, and when that file had last been changed."""

    module: str
    offset: int
    modified: int


@dataclass(frozen=True, slots=True)
class SourceLine:
    file: str
    number: int
    function: str


def code_of(descriptor: bytes) -> Code | None:
    """From the fields that the runtime appends to a function's descriptor."""
    try:
        module, offset, modified = descriptor.decode(errors="replace").split("|")[8:11]
        return Code(unquote(module, errors="surrogateescape"), int(offset, 16), int(modified))
    except ValueError:
        return None


def resolve_functions(regions: list[Region], code: dict[int, Code]) -> tuple[Region, ...]:
    resolved = list(regions)
    lines = source_lines(list(code.values()))
    for (index, where), name in zip(code.items(), demangled([regions[index].name for index in code]), strict=True):
        resolved[index] = replace(regions[index], name=name, function=name, file=os.path.basename(regions[index].file))
        if line := lines.get(where):
            resolved[index] = replace(resolved[index], file=line.file, line=line.number, end_line=line.number)
    return tuple(resolved)


def demangled(names: list[str]) -> list[str]:
    mangled = [name for name in names if name.startswith("_Z")]
    plain = dict(zip(mangled, _ask(("c++filt", "llvm-cxxfilt"), [], mangled), strict=False))
    return [plain.get(name, name) for name in names]


def source_lines(codes: list[Code]) -> dict[Code, SourceLine]:
    """Of those for which the debug information has one."""
    by_module = defaultdict(list)
    for code in codes:
        by_module[code.module, code.modified].append(code)
    lines = {}
    for (module, modified), in_module in by_module.items():
        # Lines from a file that has been rebuilt since would be wrong.
        if not (os.path.isfile(module) and int(os.stat(module).st_mtime) == modified):
            continue
        offsets = [f"{code.offset:#x}" for code in in_module]
        # A name that began with `@` would be read as a file of options.
        answers = _ask(line_finders(), ["-f", "-p", "-e", os.path.abspath(module)], offsets)
        for code, answer in zip(in_module, answers, strict=False):
            if found := _SOURCE_LINE.fullmatch(answer):
                lines[code] = SourceLine(shortened(found["file"]), int(found["line"]), found["function"].strip("?"))
    return lines


def line_finders() -> tuple[str, ...]:
    """LLVM's first: that of binutils 2.40 takes the first file of Clang's line table for the one before it."""
    numbered = (path for folder in os.get_exec_path() for path in Path(folder).glob("llvm-addr2line-*"))
    return ("llvm-addr2line", *map(str, islice(numbered, 1)), "addr2line")


def shortened(file: str) -> str:
    return os.path.normpath(file).removeprefix(os.getcwd() + os.sep)


def _ask(programs: tuple[str, ...], options: list[str], questions: list[str]) -> list[str]:
    """A line for each question, or none at all."""
    program = next(filter(None, map(shutil.which, programs)), None)
    if not (program and questions):
        return []
    done = subprocess.run([program, *options], input="\n".join(questions).encode() + b"\n", capture_output=True)
    answers = done.stdout.decode(errors="replace").splitlines()
    return answers if len(answers) == len(questions) else []
