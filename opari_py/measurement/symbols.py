"""What binutils knows of addresses in a program: functions, source lines, and what was inlined where."""

import os
import re
import shutil
import subprocess
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

FORTRAN_FILE = re.compile(r"\.f(?:or|tn|pp|\d\d)?$", re.IGNORECASE)
_SOURCE_LINE = re.compile(r"(?P<file>[^?].*):(?P<line>\d+|\?)(?: \(discriminator \d+\))?")
_FUNCTION_SYMBOL = re.compile(r"^(?P<start>[0-9a-f]+) (?P<size>[0-9a-f]+) [TtWw] (?P<name>[^@\n]+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Code:
    """Where some code is: in which file, at which address, and when that file had last been changed."""

    module: str
    offset: int
    modified: int


@dataclass(frozen=True, slots=True)
class SourceLine:
    """`number` is 0 where the compiler gave the code to no line. The function's name is as the linker has it."""

    file: str
    number: int
    function: str


def by_unchanged_module(codes: Iterable[Code]) -> Iterator[tuple[str, list[Code]]]:
    """Names from a file that has been rebuilt since would be wrong."""
    by_module = defaultdict(list)
    for code in dict.fromkeys(codes):
        by_module[code.module, code.modified].append(code)
    for (module, modified), in_module in by_module.items():
        if os.path.isfile(module) and int(os.stat(module).st_mtime) == modified:
            # A name that began with `@` would be read as a file of options.
            yield os.path.abspath(module), in_module


def inlined_lines(codes: Iterable[Code]) -> dict[Code, list[SourceLine]]:
    """The line of each that has one, and then the calls through which it was inlined."""
    lines = {}
    for module, in_module in by_unchanged_module(codes):
        printed = ask(line_finders(), ["-a", "-f", "-i", "-e", module], [f"{code.offset:#x}" for code in in_module])
        answers = re.split(r"^0x[0-9a-f]+\n", printed, flags=re.MULTILINE)[1:]
        for code, answer in zip(in_module, answers, strict=False):
            rows = answer.splitlines()
            places = zip(rows[::2], map(_SOURCE_LINE.fullmatch, rows[1::2]), strict=False)
            found = [
                SourceLine(os.path.normpath(place["file"]), int(place["line"].strip("?") or 0), function.strip("?"))
                for function, place in places
                if place
            ]
            # Without debug information, addr2line still names the file of a static function.
            if any(line.number or os.sep in line.file for line in found):
                lines[code] = found
    return lines


def source_lines(codes: Iterable[Code]) -> dict[Code, SourceLine]:
    """The innermost line of each that has one."""
    innermost = ((code, lines[0]) for code, lines in inlined_lines(codes).items() if lines[0].number)
    return {code: SourceLine(shortened(line.file), line.number, line.function) for code, line in innermost}


def function_names(codes: Iterable[Code]) -> dict[Code, str]:
    """By the symbol table. In a stripped file addr2line would name the nearest function that is left, and be wrong."""
    names = {}
    for module, in_module in by_unchanged_module(codes):
        listings = (ask(("nm", "llvm-nm"), [*table, "-S", "--defined-only", module]) for table in ([], ["-D"]))
        rows = _FUNCTION_SYMBOL.findall("".join(listings))
        # Of several names for one function, the last has the fewest underscores.
        rows.sort(key=lambda row: (int(row[0], 16), -len(row[2]) + len(row[2].lstrip("_")), -len(row[2])))
        starts = [int(start, 16) for start, _, _ in rows]
        for code in in_module:
            row = bisect_right(starts, code.offset) - 1
            if row >= 0 and code.offset < starts[row] + int(rows[row][1], 16):
                names[code] = rows[row][2]
    return names


def demangled(names: list[str]) -> list[str]:
    mangled = [name for name in dict.fromkeys(names) if name.startswith("_Z")]
    answers = ask(("c++filt", "llvm-cxxfilt"), [], mangled).splitlines() if mangled else []
    plain = dict(zip(mangled, answers, strict=True)) if len(answers) == len(mangled) else {}
    return [plain.get(name, name) for name in names]


def line_finders() -> tuple[str, ...]:
    """LLVM's first: that of binutils 2.40 takes the first file of Clang's line table for the one before it."""
    numbered = (path for folder in os.get_exec_path() for path in Path(folder).glob("llvm-addr2line-*"))
    return ("llvm-addr2line", *map(str, islice(numbered, 1)), "addr2line")


def shortened(file: str) -> str:
    return os.path.normpath(file).removeprefix(os.getcwd() + os.sep)


def ask(programs: tuple[str, ...], options: list[str], questions: Iterable[str] = ()) -> str:
    """What the first of the programs that is installed prints; nothing if none is."""
    program = next(filter(None, map(shutil.which, programs)), None)
    if not program:
        return ""
    # With this they would ask a server for debug information.
    environment = {**os.environ, "DEBUGINFOD_URLS": ""}
    lines = "".join(f"{question}\n" for question in questions).encode()
    done = subprocess.run([program, *options], input=lines, capture_output=True, env=environment)
    return done.stdout.decode(errors="replace")
