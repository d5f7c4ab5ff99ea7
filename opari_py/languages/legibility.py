"""Finds the files whose directives a scanner would miss or misread, so that each gets a message instead."""

import re

from opari_py.diagnostics import Diagnostic
from opari_py.languages import kinds

ILLEGIBLE_CODES = ("bad-encoding", "bad-line-ends", "unknown-form", "wrong-form")
FORM_OPTIONS = "give --fortran-form {form}, or set 'fortran-form' by file pattern"
_LONE_CARRIAGE_RETURN = re.compile(rb"\r[ \t]*+[^\s\x1a]")


def why_illegible(data: bytes, language: str, path: str, remedy: str = FORM_OPTIONS) -> Diagnostic | None:
    """A warning if the file, which may hold directives, must be left as it is. `remedy` says how to set `{form}`."""

    def warning(cause: str, code: str, offset: int = 0) -> Diagnostic:
        line = data.count(b"\n", 0, offset) + 1
        return Diagnostic("warning", f"the file is left as it is: {cause}", code, path, line)

    if kinds.has_wide_directives(data, language):
        return warning("it is in UTF-16 or UTF-32; save it as UTF-8", "bad-encoding")
    if language == kinds.FORTRAN_UNDECIDED:
        cause = "it has Fortran directives, but no source includes it, or sources of both forms do"
        return warning(f"{cause}; if it has one form, {remedy.format(form='free|fixed')}", "unknown-form")
    if language not in kinds.FORTRAN_FORMS.values():
        return None
    if lone := _LONE_CARRIAGE_RETURN.search(data):
        cause = "a line ends in a carriage return alone; save it with LF or CRLF line ends"
        return warning(cause, "bad-line-ends", lone.start())

    from opari_py.languages.fortran.forms import first_misfit

    fixed = language == kinds.FORTRAN_FIXED
    if (offset := first_misfit(data.decode("latin-1"), fixed=fixed)) is None:
        return None
    said, other = ("fixed", "free") if fixed else ("free", "fixed")
    cause = f"it is taken for {said} form, which this line cannot be; for {other} form, {remedy.format(form=other)}"
    return warning(cause, "wrong-form", offset)
