"""Makes a template for the fypp preprocessor readable as Fortran with preprocessor lines. No offset moves."""

import re

# What a substitution begins with, once it is masked.
SUBSTITUTION = "$$"
WRITES_PART = "fypp writes part of it"

_OWN_LINE = re.compile(r"(?m)^(?! {5}[#$@][:!])[ \t]*+(?:#[:!]|[$@]:)|^ {5}#:(?:if|for|def|set|include)\b")
_CONTROL_LINE = re.compile(r"(?m)^([ \t]*+)#(:(?>(?:.*&[ \t\r]*\n)*).*|!.*)")
_CONTINUATION = re.compile(r"&([ \t]*)(?=\r?\n)")
_INLINE = re.compile(r"([$#@])\{(.*?)\}\1")


def is_template(text: str) -> bool:
    return any(sign in text for sign in ("#:", "#!", "$:", "@:")) and _OWN_LINE.search(text) is not None


def masked(text: str) -> str:
    """`${kind}$` becomes the name `$$kind$$`. A control line begins in column 1, and continues with backslashes."""
    return _INLINE.sub(_as_name, _CONTROL_LINE.sub(_as_preprocessor_line, text))


def _as_name(inline: re.Match[str]) -> str:
    return SUBSTITUTION + re.sub(r"(?a)[^\w \t]", "_", inline[2]) + SUBSTITUTION


def _as_preprocessor_line(control: re.Match[str]) -> str:
    return "#" + control[1] + _CONTINUATION.sub(r"\1\\", control[2].replace("\\", "_"))
