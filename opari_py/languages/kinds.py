"""The languages, by suffix, and a quick test for files that hold nothing to measure. Imported by the wrapper."""

import os

from opari_py.precompiled import pattern

C, FORTRAN_FREE, FORTRAN_FIXED, PYTHON = "c", "fortran-free", "fortran-fixed", "python"
FORTRAN_FORMS = {"free": FORTRAN_FREE, "fixed": FORTRAN_FIXED}
# An include file whose form nothing shows.
FORTRAN_UNDECIDED = "fortran"
# In preprocessed C, the line marker of a file that is not a system header.
USER_MARKER = r'\n# \d+ "(?>(?:[^"\\\n]|\\.)*)"(?: [12])?\r?\n'

_SUFFIXES = {
    C: ".c .h .cc .cp .cpp .cxx .c++ .hh .hp .hpp .hxx .h++ .tcc .tpp .ipp .inl .cu .cuh .hip",
    FORTRAN_FREE: ".f90 .f95 .f03 .f08 .f18 .fypp",
    FORTRAN_FIXED: ".f .for .ftn .f77 .fpp",
    PYTHON: ".py",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

# The regex engine stops wherever a pattern's first letter stands, so each begins with a rare one and then looks back.
_LOCK_ROUTINE = rb"_(?:set|unset|test|init|destroy)_(?:nest_)?lock"
_C_SIGNS = (
    rb"gma(?:(?<=_Pragma)|(?<=pragma)(?:\s|\\|/\*[\s\S]*?\*/)+(?:acc|[OMPomp]{2}|open|parallel|[poma]\\|ac\\))",
    rb"mp(?<=omp)(?:\s*:|%b)" % _LOCK_ROUTINE,
)
_FORTRAN_SIGNS = (rb"\$(?:p?omp|acc)", rb"mp(?<=omp)" + _LOCK_ROUTINE)


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(os.path.splitext(path)[1].lower())


def has_pythran_exports(path: str) -> bool:
    """A `.pythran` file beside a module makes it one for a compiler."""
    return os.path.exists(os.path.splitext(path)[0] + ".pythran")


def may_hold_directives(data: bytes, language: str) -> bool:
    """False only if scanning would find nothing, and miss nothing."""
    return _shows_sign(data, language) or has_wide_directives(data, language)


def has_wide_directives(data: bytes, language: str) -> bool:
    """UTF-16 and UTF-32 put zero bytes between the letters, so that no scanner sees them."""
    return b"\0" in data and not _shows_sign(data, language) and _shows_sign(data.replace(b"\0", b""), language)


def _shows_sign(data: bytes, language: str) -> bool:
    if language == PYTHON:
        return b"omp" in data or b"openmp" in data or b"prange" in data
    if language == C:
        return any(pattern(sign).search(data) for sign in _C_SIGNS)
    data = data.lower()
    return any(pattern(sign).search(data) for sign in _FORTRAN_SIGNS)
