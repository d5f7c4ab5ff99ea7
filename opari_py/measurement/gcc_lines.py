"""The directive that a call to GCC's OpenMP library stands for.

GCC gives many such calls no line of their own, so the line table has that of a statement nearby.
"""

import linecache
import re
from dataclasses import replace

from opari_py.measurement.symbols import SourceLine
from opari_py.model.descriptor import Descriptor
from opari_py.model.roles import LOCK_CALLS, RegionRole

_DIRECTIVE = re.compile(r"\s*(?:#\s*pragma\s+omp|[!c*]\$omp)\s+(?!end)(?P<words>[\w ]*)", re.IGNORECASE)
# These are known by the first address of their block's function, whose line is at or below the directive.
_OUTLINED = (
    *(RegionRole.TEAM, RegionRole.TEAM_LOOP, RegionRole.TEAM_SECTIONS, RegionRole.LEAGUE),
    *(RegionRole.TASK, RegionRole.TASKLOOP),
)
# How far below its directive the first statement of a block, or the head of a loop, is looked for.
_BLOCK_REACH, _LOOP_REACH = 12, 1


def directive_line(region: Descriptor, lines: list[SourceLine]) -> tuple[SourceLine, bool]:
    """Its line, and whether no other construct can have been given that. `lines` go from the innermost outwards."""
    if region.role in LOCK_CALLS:
        return lines[0], True
    if region.role in _OUTLINED:
        return _directive_above(region, lines[-1], _BLOCK_REACH) or lines[-1], True
    if region.role is RegionRole.BARRIER:
        # The barrier that ends a loop or a `single` may have the line of an explicit one.
        return lines[0], False
    reach = _LOOP_REACH if region.role is RegionRole.LOOP else 0
    found = next(filter(None, (_directive_above(region, line, reach) for line in lines)), None)
    return found or lines[0], found is not None or region.role is RegionRole.CRITICAL


def _directive_above(region: Descriptor, line: SourceLine, reach: int) -> SourceLine | None:
    """The nearest directive of the region's kind at or above the line."""
    leaf = region.construct.split()[0]
    names = {"for", "do", "loop"} if leaf == "for" else {leaf}
    for number in range(line.number, max(line.number - reach - 1, 0), -1):
        if (found := _DIRECTIVE.match(linecache.getline(line.file, number))) and names & {
            *found["words"].lower().split()
        }:
            return replace(line, number=number)
    return None
