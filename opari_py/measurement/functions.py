"""Names and source lines for the regions that -finstrument-functions makes."""

import os
from dataclasses import replace
from urllib.parse import unquote

from opari_py.measurement.model import Region
from opari_py.measurement.symbols import Code, demangled, source_lines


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
