"""The compile-time context: the string by which POMP2 describes a region."""

import re
from collections.abc import Iterable

from opari_py.directives import Clause

# Clauses that only need to be present, by their keys in POMP2's parser.
_FLAGS = {
    "collapse": "hasCollapse",
    "copyprivate": "hasCopyPrivate",
    "if": "hasIf",
    "nowait": "hasNowait",
    "num_threads": "hasNum_threads",
    "ordered": "hasOrdered",
    "reduction": "hasReduction",
    "untied": "hasUntied",
}
# The parser ends the program if it meets any other value.
_VALUES = {
    "default": ("hasDefault", re.compile(r"(none|shared|private|firstprivate)()", re.I)),
    "schedule": ("hasSchedule", re.compile(r"(?:[\w,]+:)?(static|dynamic|guided|auto|runtime)(,.*|)", re.I)),
}
# What would end a field or a string literal, or begin a trigraph. The format has no escapes.
_RESERVED = re.compile(r'[*:"\\?\x00-\x1f]')


def lines(file: str, first: int, last: int) -> str:
    return f"{plain(file)}:{first}:{max(first, last)}"


def plain(text: str) -> str:
    return _RESERVED.sub("_", text)


def clause_fields(clauses: Iterable[Clause]) -> dict[str, str]:
    fields = {}
    for clause in clauses:
        if clause.name in _FLAGS:
            fields[_FLAGS[clause.name]] = "1"
        elif clause.name in _VALUES and clause.arguments:
            key, pattern = _VALUES[clause.name]
            if value := pattern.fullmatch("".join(clause.arguments.text.split())):
                fields[key] = value[1].lower() + value[2].replace("*", "@")
    return dict(sorted(fields.items()))


def encode(region_type: str, start: str, end: str, fields: dict[str, str]) -> str:
    pairs = "".join(f"*{key}={plain(value)}" for key, value in fields.items())
    text = f"*regionType={region_type}*sscl={start}*escl={end}{pairs}**"
    return f"{len(text) + len(str(len(text)))}{text}"
