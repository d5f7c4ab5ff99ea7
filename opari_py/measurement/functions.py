"""Names and source lines for the regions that -finstrument-functions makes, from binutils where it is installed."""

import os
import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass, replace
from urllib.parse import unquote

from opari_py.measurement.model import Region

_SOURCE_LINE = re.compile(r"(?P<file>[^?].*):(?P<line>\d+)(?: \(discriminator \d+\))?")


@dataclass(frozen=True, slots=True)
class Code:
    """Where a function is: in which file, at which address, and when that file had last been changed."""

    module: str
    offset: int
    modified: int


def code_of(descriptor: bytes) -> Code | None:
    """From the fields that the runtime appends to a function's descriptor."""
    try:
        module, offset, modified = descriptor.decode(errors="replace").split("|")[8:11]
        return Code(unquote(module, errors="surrogateescape"), int(offset, 16), int(modified))
    except ValueError:
        return None


def resolve_functions(regions: list[Region], code: dict[int, Code]) -> tuple[Region, ...]:
    resolved = list(regions)
    mangled = [index for index in code if regions[index].name.startswith("_Z")]
    names = _ask(("c++filt", "llvm-cxxfilt"), [], [regions[index].name for index in mangled])
    for index, name in zip(mangled, names, strict=False):
        resolved[index] = replace(resolved[index], name=name, function=name)
    by_module = defaultdict(list)
    for index, where in code.items():
        resolved[index] = replace(resolved[index], file=os.path.basename(regions[index].file))
        by_module[where.module, where.modified].append(index)
    for (module, modified), indices in by_module.items():
        # Lines from a file that has been rebuilt since would be wrong.
        if not (os.path.isfile(module) and int(os.stat(module).st_mtime) == modified):
            continue
        offsets = [f"{code[index].offset:#x}" for index in indices]
        for index, answer in zip(indices, _ask(("addr2line", "llvm-addr2line"), ["-e", module], offsets), strict=False):
            if found := _SOURCE_LINE.fullmatch(answer):
                line = int(found["line"])
                resolved[index] = replace(resolved[index], file=_shorten(found["file"]), line=line, end_line=line)
    return tuple(resolved)


def _shorten(file: str) -> str:
    return os.path.normpath(file).removeprefix(os.getcwd() + os.sep)


def _ask(programs: tuple[str, ...], options: list[str], questions: list[str]) -> list[str]:
    """A line for each question, or none at all."""
    program = next(filter(None, map(shutil.which, programs)), None)
    if not (program and questions):
        return []
    done = subprocess.run([program, *options], input="\n".join(questions).encode() + b"\n", capture_output=True)
    answers = done.stdout.decode(errors="replace").splitlines()
    return answers if len(answers) == len(questions) else []
