"""What a command line says of a source's language, and of Fortran's form and line length."""

import os
import re

from opari_py.languages import kinds
from opari_py.toolchain.command import Command, Input

# As GNU, LLVM, Intel, NAG, NVIDIA, Cray and IBM spell them.
_FREE = r"-ffree-form|-free|-FR|-nofixed|-Mfree(?:form)?|-f ?free|-qfree(?:=\w+)?"
_FIXED = r"-ffixed-form|-fixed|-FI|-nofree|-Mfixed|-Mnofree(?:form)?|-f ?fixed|-qfixed(?:=\d+)?"
_LENGTH = {
    kinds.FORTRAN_FREE: r"-ffree-line-length[-=](\d+|none)",
    kinds.FORTRAN_FIXED: r"(?:-ffixed-line-length[-=]|-qfixed=|-extend[-_]source[ =]|-N ?|-(?=72|80|132))(\d+|none)"
    r"|-extend[-_]source|-Mextend",
}
_EXTENDED_LENGTH = 132


def language_of(command: Command, source: Input) -> str:
    if not source.is_fortran:
        return kinds.C
    # GCC takes the form from the suffix even under `-x f95`.
    is_fixed = source.language.startswith("f77") or kinds.language_of(source.path) == kinds.FORTRAN_FIXED
    return named_form(command) or (kinds.FORTRAN_FIXED if is_fixed else kinds.FORTRAN_FREE)


def named_form(command: Command) -> str | None:
    # To gfortran, `-free` is an optimisation.
    flag = _last_flag(command, "(-ffree-form)|-ffixed-form" if _is_gfortran(command) else f"({_FREE})|{_FIXED}")
    return flag and (kinds.FORTRAN_FREE if flag[1] else kinds.FORTRAN_FIXED)


def line_length(command: Command, language: str) -> int | None:
    """The last column that the compiler reads, 0 for no limit; None if it is not known."""
    flag = _last_flag(command, _LENGTH[language]) if language in _LENGTH else None
    if flag is None:
        return 72 if language == kinds.FORTRAN_FIXED and _is_gfortran(command) else None
    return 0 if flag[1] == "none" else int(flag[1] or _EXTENDED_LENGTH)


def _is_gfortran(command: Command) -> bool:
    return "gfortran" in os.path.basename(command.compiler)


def _last_flag(command: Command, pattern: str) -> re.Match[str] | None:
    """Some of these flags take a value as a word of its own, which the table of options takes for an input."""
    words = " ".join(each.path if isinstance(each, Input) else each[0] for each in command.arguments)
    flags = list(re.finditer(rf"(?<!\S)(?:{pattern})(?!\S)", words))
    return flags[-1] if flags else None
