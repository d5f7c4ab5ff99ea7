"""Source lines for the regions that an adapter knows only by an address, from the debug information."""

import linecache
import os
from dataclasses import replace

from opari_py.measurement.gcc_lines import directive_line
from opari_py.measurement.symbols import FORTRAN_FILE, Code, SourceLine, demangled, inlined_lines, shortened
from opari_py.model.descriptor import Descriptor
from opari_py.model.roles import DEVICE_DIRECTIVES


def located(regions: list[tuple[Descriptor, Code]]) -> list[Descriptor]:
    """Without debug information the file is the module and the offset in it."""
    lines = inlined_lines(code for descriptor, code in regions if not descriptor.line)
    found = [_placed(descriptor, code, lines.get(code, [])) for descriptor, code in regions]
    functions = demangled([descriptor.function for descriptor in found])
    return [_as_written(replace(each, function=name)) for each, name in zip(found, functions, strict=True)]


def _placed(descriptor: Descriptor, code: Code, lines: list[SourceLine]) -> Descriptor:
    if descriptor.line:
        return replace(descriptor, file=shortened(descriptor.file))
    line = lines[0] if lines and lines[0].number else None
    if line and "by-call" in descriptor.flags:
        line, is_own = directive_line(descriptor, [each for each in lines if each.number])
        descriptor = descriptor if is_own else replace(descriptor, flags=(*descriptor.flags, "nearby"))
    # Clang gives the calls for a target directive the line of an earlier statement.
    is_target = descriptor.role in DEVICE_DIRECTIVES
    if line and (not is_target or "target" in linecache.getline(line.file, line.number).lower()):
        # What follows a dot is the compiler's name for a part of a function.
        function, file = line.function.partition(".")[0], shortened(line.file)
        return replace(descriptor, file=file, line=line.number, end_line=line.number, function=function)
    return replace(descriptor, file=code.module and f"{os.path.basename(code.module)}+{code.offset:#x}")


def _as_written(descriptor: Descriptor) -> Descriptor:
    if not (descriptor.construct in ("for", "parallel for") and FORTRAN_FILE.search(descriptor.file)):
        return descriptor
    construct = descriptor.construct.replace("for", "do")
    return replace(descriptor, construct=construct, name=construct)
