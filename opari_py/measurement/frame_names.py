"""Functions and lines for the frames of a run's samples.

`opari-py run` keeps them in the run folder, so that they outlast the next build and can be read on another machine.
"""

import contextlib
import json
import os
import re
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from opari_py.files import contents_or_nothing, write_atomically
from opari_py.measurement.model import Run
from opari_py.measurement.symbols import (
    FORTRAN_FILE,
    Code,
    SourceLine,
    by_unchanged_module,
    demangled,
    function_names,
    inlined_lines,
    shortened,
)

SUFFIX = ".names"
# What GCC, Clang and Flang add to the name of a function for a part of it, such as the body of a parallel region.
_PART = re.compile(r"\.(?:\.?_?omp_\w+|constprop|isra|part|cold|lto_priv|llvm|__uniq|localalias)\b.*")
_AFTER_PARAMETERS = re.compile(r"(?: const| volatile| &&?)*")
_FORTRAN_NAME = re.compile(r"__\w+?_MOD_(\w+)|_Q(?:[MFS][a-z0-9_]*)*P([a-z0-9_]+)")


@dataclass(frozen=True, slots=True)
class Spot:
    """A place in a program, as far as it is known: an empty text or a line of 0 is not."""

    file: str = ""
    line: int = 0
    function: str = ""
    module: str = ""

    @property
    def name(self) -> str:
        """The function without its parameters."""
        depth = 0
        for index in reversed(range(self.function.rfind(")") + 1)):
            depth += {")": 1, "(": -1}.get(self.function[index], 0)
            if not depth:
                is_last = _AFTER_PARAMETERS.fullmatch(self.function.rpartition(")")[2])
                return (
                    self.function[:index]
                    if is_last and not self.function[:index].endswith("operator")
                    else self.function
                )
        return self.function

    @property
    def place(self) -> str:
        """`file:line`, or else the name of the module."""
        return f"{self.file}:{self.line}" if self.line else self.file or os.path.basename(self.module)


@dataclass(frozen=True, slots=True)
class FrameNames:
    """For each of the run's frames its spot, and then the calls through which that was inlined.

    `gone` has the modules that could not be asked, because they were rebuilt or removed.
    """

    spots: list[tuple[Spot, ...]]
    gone: frozenset[str]


def frame_names(run: Run) -> FrameNames:
    codes = {frame.code for frame in run.frames}
    lines = _kept(run)
    lines |= _looked_up(codes - set(lines))
    files = _as_regions_name_them({line.file for each in lines.values() for line in each}, run)
    spots = {
        code: tuple(Spot(files[line.file], line.number, line.function, code.module) for line in each)
        for code, each in lines.items()
    }
    gone = frozenset(code.module for code in codes - set(lines) if os.path.isabs(code.module))
    return FrameNames([spots.get(frame.code) or (Spot(module=frame.code.module),) for frame in run.frames], gone)


def keep_frame_names(run: Run) -> None:
    lines = _looked_up({frame.code for frame in run.frames})
    records = [[*astuple(code), [astuple(line) for line in each]] for code, each in lines.items()]
    write_atomically(_file_of(run), json.dumps({"names": records}).encode())


def _file_of(run: Run) -> Path:
    return run.folder / (run.processes[0].file.name.partition(".")[0] + SUFFIX)


def _kept(run: Run) -> dict[Code, list[SourceLine]]:
    """If the file is damaged, the modules are asked again."""
    with contextlib.suppress(ValueError, TypeError, KeyError, OverflowError, RecursionError):
        records = json.loads(contents_or_nothing(str(_file_of(run))))["names"]
        return {
            Code(*code): [SourceLine(str(file), int(number), str(function)) for file, number, function in each]
            for *code, each in records
        }
    return {}


def _looked_up(codes: set[Code]) -> dict[Code, list[SourceLine]]:
    """Of the code whose module is as it was."""
    present = [code for _, in_module in by_unchanged_module(codes) for code in in_module]
    lines = inlined_lines(present)
    lines |= {code: [SourceLine("", 0, "")] for code in present if code not in lines}
    # Of a function's several names addr2line takes any, such as hypotf32x for hypot.
    for code, name in function_names(present).items():
        lines[code][-1] = replace(lines[code][-1], function=name)
    linked = sorted({line.function for each in lines.values() for line in each})
    plain = dict(zip(linked, demangled([_PART.sub("", name) for name in linked]), strict=True))
    return {
        code: [SourceLine(line.file, line.number, _as_written(plain[line.function], line.file)) for line in each]
        for code, each in lines.items()
    }


def _as_written(function: str, file: str) -> str:
    if fortran := _FORTRAN_NAME.fullmatch(function):
        return fortran[1] or fortran[2]
    if function in ("MAIN__", "_QQmain"):
        return "main program"
    return function.removesuffix("_") if FORTRAN_FILE.search(file) else function


def _as_regions_name_them(files: set[str], run: Run) -> dict[str, str]:
    """Regions name a file from the project's root, and debug information by its whole path, which may be a mirror's."""
    known = sorted({region.file for region in run.regions if region.line}, key=len, reverse=True)
    named = {file: next((each for each in known if f"/{file}".endswith(f"/{each}")), None) for file in files}
    roots = sorted({file.removesuffix(name) for file, name in named.items() if name}, key=len, reverse=True)
    from_root = {
        file: next((file.removeprefix(r) for r in roots if r[1:] and file.startswith(r)), "") for file in files
    }
    return {file: file and (named[file] or from_root[file] or shortened(file)) for file in files}
