"""What a command line says of a source's language, and of Fortran's form and line length."""

from opari_py.languages import kinds
from opari_py.toolchain.command import Command, Input

_EXTENDED_LENGTH = 132


def language_of(command: Command, source: Input) -> str:
    if not source.is_fortran:
        return kinds.C
    # GCC takes the form from the suffix even under `-x f95`.
    is_fixed = source.language.startswith("f77") or kinds.language_of(source.path) == kinds.FORTRAN_FIXED
    return named_form(command) or (kinds.FORTRAN_FIXED if is_fixed else kinds.FORTRAN_FREE)


def named_form(command: Command) -> str | None:
    is_free = command.choice(command.family.free_form, command.family.fixed_form)
    return None if is_free is None else kinds.FORTRAN_FREE if is_free else kinds.FORTRAN_FIXED


def line_length(command: Command, language: str) -> int | None:
    """The last column that the compiler reads, 0 for no limit; None if it is not known."""
    family = command.family
    if language == kinds.C:
        return None
    is_fixed = language == kinds.FORTRAN_FIXED
    flag = command.last(family.fixed_length if is_fixed else family.free_length)
    if flag is None:
        return family.usual_fixed_length if is_fixed else None
    return 0 if flag[1] == "none" else int(flag[1] or _EXTENDED_LENGTH)


def uses_cpp(command: Command, source: Input) -> bool:
    choice = command.choice(command.family.runs_cpp, command.family.skips_cpp)
    return source.language.endswith("cpp-input") if choice is None else choice
