"""What LLVM's OpenMP-aware optimiser did with the sources, and what it missed."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache

from opari_py.advice.model import Finding, Place
from opari_py.advice.remarks import clang
from opari_py.advice.remarks.callers import Callers
from opari_py.advice.remarks.clang import CompileError, Remark
from opari_py.advice.remarks.explanations import explain
from opari_py.advice.remarks.flags import read_database
from opari_py.advice.source import Examined
from opari_py.crew.cores import usable_cores
from opari_py.diagnostics import Diagnostic
from opari_py.files import contents_or_nothing, is_within, repository_of
from opari_py.instrument.model import Source
from opari_py.languages import kinds
from opari_py.model.progress import Progress
from opari_py.toolchain.compile_commands import CompileCommand, find_database
from opari_py.toolchain.options import SUFFIXES

_OFFLOADS = re.compile(rb"omp\b[^\n]*\btarget\b")
_NAME = re.compile(rb"[A-Za-z_]\w*")
_INCLUDE = re.compile(rb"""#\s*include\s*["<](?:[^">\n]*/)?([^">/\n]+)""")
_MERGED_AT = re.compile(r":(\d+):\d+")
_TEXTS_SHOWN = 3
_SPMD = "OMP120"
_DEDUPLICATED = "OMP170"
_FOLDED = "OMP180"


@dataclass(frozen=True, slots=True)
class Placed:
    """`costs_at` are the kernels whose code the remark was made in, or the regions that merging would save."""

    finding: Finding
    costs_at: tuple[Place, ...]


@dataclass(frozen=True, slots=True)
class Remarks:
    found: tuple[Placed, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()


def gather(
    examined: Examined, database: str | None = None, flags: Sequence[str] = (), progress: Progress | None = None
) -> Remarks:
    """`flags` are added to those of the compilation database. Raises OpariError if that cannot be read."""
    files = {os.path.realpath(source.shown_path): source for source in examined.files if source.language == kinds.C}
    if not files:
        return Remarks()
    if not (compiler := clang.find_clang()):
        named = os.environ.get(clang.VARIABLE)
        message = f"no {named or 'clang'} was found, so there are no LLVM remarks; {clang.VARIABLE} can name one"
        return Remarks(diagnostics=(Diagnostic("note", message, "no-clang"),))
    database = database or find_database(examined.root)
    commands = read_database(database) if database else {}
    # What the database does not know may find its headers anywhere among the sources.
    folders = sorted({os.path.dirname(os.path.abspath(path)) for path in examined.c_paths if not _is_unit(path)})
    guess = tuple(f"-idirafter{folder}" for folder in folders)

    project = repository_of(examined.root) or examined.root

    def compile_unit(unit: tuple[str, bool]) -> tuple[list[Remark], Diagnostic | None]:
        path, offloads = unit
        command = commands.get(path) or CompileCommand(path, os.getcwd(), guess)
        command, remarks = replace(command, words=(*command.words, *flags)), []
        try:
            remarks += clang.host_remarks(compiler, command)
            remarks += clang.device_remarks(compiler, command) if offloads else []
        except CompileError as error:
            hint = "" if path in commands else "; compile_commands.json or --flags can give its flags"
            # An error quotes the file that it is in, and a source may include any.
            is_shown = error.file is None or is_within(error.file, project)
            cause = error if is_shown else f"it stops in '{error.file}', outside the sources"
            message = f"LLVM's remarks are missing, as clang cannot compile it: {cause}{hint}"
            return remarks, Diagnostic("warning", message, "no-remarks", os.path.relpath(path))
        return remarks, None

    units, found, diagnostics = list(_units(examined, files)), [], []
    with ThreadPoolExecutor(usable_cores()) as pool:
        for done, (remarks, problem) in enumerate(pool.map(compile_unit, units), 1):
            found += [(units[done - 1][0], remark) for remark in remarks]
            diagnostics += [problem] if problem else []
            if progress:
                progress(done, len(units))
    return Remarks(tuple(_findings(examined, found)), tuple(diagnostics))


def _is_unit(path: str) -> bool:
    return SUFFIXES.get(os.path.splitext(path)[1]) in ("c", "c++")


def _units(examined: Examined, files: dict[str, Source]) -> Iterator[tuple[str, bool]]:
    """The files to compile, and whether for a device too. A header is compiled with those that include it."""
    headers = {os.fsencode(os.path.basename(path)): source for path, source in files.items() if not _is_unit(path)}
    for path in map(os.path.realpath, filter(_is_unit, examined.c_paths)):
        included = _INCLUDE.findall(contents_or_nothing(path)) if headers else []
        sources = [source for source in (files.get(path), *map(headers.get, included)) if source]
        if sources:
            yield path, any(_OFFLOADS.search(source.data) for source in sources)


def _findings(examined: Examined, found: list[tuple[str, Remark]]) -> Iterator[Placed]:
    """One for each code and line. A remark in code that is not the user's goes to its kernel's directive."""
    root = os.path.realpath(examined.root)
    known = {os.path.realpath(path) for path in examined.c_paths}
    turned = {(unit, remark.kernel_line) for unit, remark in found if remark.code == _SPMD}
    groups: dict[tuple[str, str, int], list[tuple[str, Remark]]] = defaultdict(list)
    for unit, remark in found:
        if explain(remark.code, remark.text).needs_generic_mode and (unit, remark.kernel_line) in turned:
            continue
        if remark.code == _DEDUPLICATED and "__kmpc_" in remark.text:  # a call that the compiler itself made
            continue
        if (
            remark.file
            and remark.line
            and (remark.file in known or not os.path.exists(remark.file))
            and remark.code != _FOLDED
        ):
            groups[remark.code, remark.file, remark.line].append((unit, remark))
        elif remark.kernel_line:
            groups[remark.code, unit, remark.kernel_line].append((unit, replace(remark, column=0)))
    callers = cache(lambda: Callers(source for source in examined.files if source.language == kinds.C))
    lines_of = cache(lambda path: contents_or_nothing(path).split(b"\n"))
    for (code, file, line), remarks in groups.items():
        explanation = explain(code, remarks[0][1].text)
        text = b"".join(lines_of(file)[line - 1 : line])
        matches = (_NAME.match(text, remark.column - 1) for _, remark in remarks if remark.column)
        names = sorted({match[0].decode() for match in matches if match})
        texts = list(dict.fromkeys(f"clang: {remark.text}" for _, remark in remarks))
        finding = Finding(
            code,
            Place(os.path.relpath(file, root), line, line),
            None,
            explanation.message.format(variable=" and ".join(names) or "a variable"),
            explanation.fix,
            tuple(texts[:_TEXTS_SHOWN]),
            is_done=explanation.is_done,
            path=file,
        )
        kernels = {(os.path.relpath(unit, root), each.kernel_line) for unit, each in remarks if each.kernel_line}
        merged = (at for _, each in remarks for at in _MERGED_AT.findall(each.text) if code == "OMP150")
        kernels |= {(os.path.relpath(file, root), int(at)) for at in merged}
        places = {Place(name, at, at) for name, at in kernels}
        if any(each.on_device and not each.kernel_line for _, each in remarks):
            places |= callers().kernels_of(os.path.relpath(file, root), line)
        yield Placed(finding, tuple(places))
