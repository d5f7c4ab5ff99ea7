"""Places the probes of a Fortran mirror with as few line markers as will keep every statement on its line.

A directive needs a line to itself, and Fortran has no `__LINE__`, so some markers stay. None is needed after a probe
that takes the place of a blank line, or where only comments follow before the next marker.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from opari_py.instrument.dialects import Dialect
from opari_py.instrument.edits import Edit

# No directive of any compiler, and nothing that the C preprocessor would join to another line.
_COMMENT = r"(?!\w*\$)(?!.*(?:/\*|\*/|\\[ \t]*\r?\n)).*"
_FREE_IDLE = re.compile(rf"[ \t]*(?:!{_COMMENT})?\r?\n")
_FIXED_IDLE = re.compile(rf"(?:[!cC*]{_COMMENT}|[ \t]*)\r?\n")
_CALL = re.compile(r" *(?:!\$ +)?call opari_py_f_\w+\(\w*\)")


def with_fewer_markers(
    text: str, edits: list[Edit], dialect: Dialect, marked: Collection[int]
) -> tuple[list[Edit], list[Edit]]:
    """From edits that are settled, those that now stand within a blank line, and those that add lines.

    Each edit that begins at an offset in `marked` must set the count of lines.
    """
    idle = _FIXED_IDLE if dialect.form.is_fixed else _FREE_IDLE
    within: list[Edit] = []
    apart: list[Edit] = []
    done = 0
    for edit, limit in zip(edits, (*(edit.start for edit in edits[1:]), len(text)), strict=True):
        is_one_call = edit.start == edit.end and len(edit.lines) == 1 and _CALL.fullmatch(edit.lines[0])
        near = (*_lines_after(text, edit.end, limit, idle), *_lines_before(text, edit.start, done, idle))
        blank = next((line for line in near if line[0].isspace()), None)
        if is_one_call and blank and edit.start not in marked:
            within.append(Edit(blank.start(), blank.start() + len(blank[0].rstrip("\r\n")), edit.lines))
            done = max(blank.end(), edit.end)
            continue
        if apart and apart[-1].lines and apart[-1].end == done:
            between = _lines_after(text, done, edit.start, idle)
            if sum(len(line[0]) for line in between) == edit.start - done:
                apart[-1] = replace(apart[-1], ends_in_marker=False)
        apart.append(edit)
        done = edit.end
    return within, apart


def _lines_after(text: str, offset: int, limit: int, idle: re.Pattern[str]) -> Iterator[re.Match[str]]:
    while text.endswith("\n", 0, offset) and (line := idle.match(text, offset, limit)):
        yield line
        offset = line.end()


def _lines_before(text: str, offset: int, limit: int, idle: re.Pattern[str]) -> Iterator[re.Match[str]]:
    while offset > limit:
        start = text.rfind("\n", 0, offset - 1) + 1
        is_continued = text[max(start - 3, 0) : start].rstrip().endswith("\\")
        if start < limit or is_continued or not (line := idle.fullmatch(text, start, offset)):
            return
        yield line
        offset = start
