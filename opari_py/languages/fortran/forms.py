"""Tells when a text cannot be in the source form that it is said to have."""

import re
from collections.abc import Iterator

from opari_py.languages.branches import decide_branches
from opari_py.languages.fortran import fypp
from opari_py.languages.fortran.fixed import STANDARD_LENGTH

# Preprocessor lines and C comments, which follow neither form.
_NOT_FORTRAN = re.compile(r"(?m)^(?:(?! {5}#)[ \t]*+#(?>(?:[^\n\\]++|\\\r?\n|\\)*)|/\*(?s:.*?)(?:\*/|\Z))")
_KEYWORDS = (
    "program|module|submodule|subroutine|function|end[a-z]*|use|implicit|integer|real|double|complex|logical|character|"
    "type|interface|contains|call|do|if|else|print|write|read|allocate|return|stop"
)
# Only what is surely a statement counts: a macro may stand anywhere. Column 6 makes a `!` a continuation mark.
_STATEMENT_IN_LABEL_FIELD = re.compile(
    rf"(?im)^(?:(?!c|d[ \t\d])[ \d]{{0,4}}(?:(?:{_KEYWORDS})\b|[a-z]\w*[ \t]*(?:[(%][^\n!]*)?=)| {{5}}!\$(?:omp|acc))"
)
_AMPERSAND_AT_END = re.compile(
    r"""(?im)^((?:!\$(?:omp|acc)?|(?![c*!]))(?>(?:[^\n!'"&]++|'[^'\n]*'|"[^"\n]*"|&(?![ \t\r]*+(?:!|$)))*))&"""
)
_FIXED_CONTINUATION = re.compile(r".*\n(?>(?:[ \t\r]*\n|[c*!](?!\$).*\n)*)(?: {5}|[c*!]\$...)[^\s0]", re.I)
# A comment or a continuation line of fixed form. Free form allows them only as the rest of a continued line.
_FIXED_LINE = re.compile(
    r"(?im)\n(?:\*|c(?:\$|[-*=]{2}|[ \t]*\r?$|[ \t]+[^\s=(%\[:&])|!\$(?:omp|acc)[+*1-9]"
    r"| {5}(?![$@][:{])(?:[^\w\s!#;]|[1-9][^\d\s]))"
)
_CONTINUED = re.compile(r"&[ \t\r]*(?:!.*)?$")


def first_misfit(text: str, *, fixed: bool) -> int | None:
    """The offset of the first line that this form forbids, if the other form suits the text better."""
    misfits, misfits_of_other = (_not_fixed, _not_free) if fixed else (_not_free, _not_fixed)
    if next(misfits(text), None) is None:
        return None
    compiled = decide_branches(fypp.masked(text) if fypp.is_template(text) else text, is_fortran=True).text
    code = _NOT_FORTRAN.sub(lambda match: re.sub(".", " ", match[0]), compiled)
    found = set(misfits(code))
    return min(found) if len(found) > len(set(misfits_of_other(code))) else None


def _not_fixed(text: str) -> Iterator[int]:
    yield from (line.start() for line in _STATEMENT_IN_LABEL_FIELD.finditer(text))
    for line in _AMPERSAND_AT_END.finditer(text) if "&" in text else ():
        # A text for both forms has one ampersand past the last column, and another in column 6 of the next line.
        suits_both = len(line[1].expandtabs(6)) >= STANDARD_LENGTH and _FIXED_CONTINUATION.match(text, line.end())
        if line[1][6:].strip() and not suits_both:
            yield line.start()


def _not_free(text: str) -> Iterator[int]:
    # The end of the line before is found much faster than `^`. With one more in front, it has that line's offset.
    starts = (line.start() for line in _FIXED_LINE.finditer("\n" + text))
    return (start for start in starts if not _follows_ampersand(text, start))


def _follows_ampersand(text: str, offset: int) -> bool:
    while offset:
        end, offset = offset - 1, text.rfind("\n", 0, offset - 1) + 1
        line = text[offset:end].strip()
        if line.startswith("!$") or line[:1] not in ("", "!", "#"):
            return _CONTINUED.search(line) is not None
    return False
