"""Source lines for the regions that an adapter knows only by an address, from the debug information."""

import linecache
import os
from dataclasses import replace

from opari_py.measurement.symbols import FORTRAN_FILE, Code, SourceLine, demangled, shortened, source_lines
from opari_py.model.descriptor import Descriptor
from opari_py.model.roles import DEVICE_DIRECTIVES


def located(regions: list[tuple[Descriptor, Code]]) -> list[Descriptor]:
    """Without debug information the file is the module and the offset in it."""
    lines = source_lines([code for descriptor, code in regions if not descriptor.line])
    found = [_placed(descriptor, code, lines.get(code)) for descriptor, code in regions]
    functions = demangled([descriptor.function for descriptor in found])
    return [_as_written(replace(each, function=name)) for each, name in zip(found, functions, strict=True)]


def _placed(descriptor: Descriptor, code: Code, line: SourceLine | None) -> Descriptor:
    if descriptor.line:
        return replace(descriptor, file=shortened(descriptor.file))
    # Clang gives the calls for a target directive the line of an earlier statement.
    is_target = descriptor.role in DEVICE_DIRECTIVES
    if line and (not is_target or "target" in linecache.getline(line.file, line.number).lower()):
        # What follows a dot is the compiler's name for a part of a function.
        function = line.function.partition(".")[0]
        return replace(descriptor, file=line.file, line=line.number, end_line=line.number, function=function)
    return replace(descriptor, file=code.module and f"{os.path.basename(code.module)}+{code.offset:#x}")


def _as_written(descriptor: Descriptor) -> Descriptor:
    is_do = descriptor.construct == "for" and FORTRAN_FILE.search(descriptor.file)
    return replace(descriptor, construct="do", name="do") if is_do else descriptor
