"""OPARI2's options."""

from collections.abc import Iterable
from dataclasses import dataclass

from opari_py.diagnostics import OpariError, did_you_mean
from opari_py.languages import kinds

# What each Fortran compiler calls the common block /pomp_tpd/.
TPD_NAMES = dict.fromkeys(("gnu", "intel", "sun", "pgi", "cray", "clang", "fujitsu"), "pomp_tpd_") | {"ibm": "pomp_tpd"}
_SYNC = ("atomic", "critical", "master", "flush", "single", "ordered", "locks")
_OPENMP = (*_SYNC, "parallel", "for", "sections", "workshare", "barrier", "task", "taskwait", "implicit barrier")
# Each word of --disable, with the kinds of region that it switches off.
_WORDS = {kind: (kind,) for kind in _OPENMP} | {"sync": _SYNC, "do": ("for",), "section": ("sections",)}
_WORDS |= {"tasks": ("task", "taskwait"), "all": _OPENMP}
_PARADIGMS = {"omp": _OPENMP, "pomp": ("user",), "region": ("user",), "offload": ()}


@dataclass(frozen=True, slots=True)
class Opari2Options:
    """`tpd` names the thread-private variable that teams copy in."""

    language: str
    line_markers: bool = True
    preprocessed: bool = False
    disabled: frozenset[str] = frozenset()
    # Kinds of region inside which nothing is instrumented.
    opaque: frozenset[str] = frozenset()
    tpd: str | None = None
    tasks: frozenset[str] = frozenset()
    untied: frozenset[str] = frozenset()
    trust_bounds: bool = False

    @property
    def changes_asked_for(self) -> tuple[str, ...]:
        """The directives and clauses that these options take out."""
        changes = {"task": "remove" in self.tasks, "untied": "keep" not in self.untied}
        return tuple(name for name, is_asked in changes.items() if is_asked)


def language_of(path: str, named: str | None, form: str | None) -> str:
    """`named` and `form` are what the options say of the language, and of Fortran's source form."""
    language = named or kinds.language_of(path)
    if language is None or language == kinds.PYTHON:
        raise OpariError("the suffix names no language; give --c, --c++, --f77 or --f90", "unknown-language", path)
    return language if language == kinds.C else form or language


def tpd_name(language: str, mangling: str | None) -> str:
    return TPD_NAMES[mangling] if mangling and language == kinds.C else "pomp_tpd"


def parse_disabled(values: Iterable[str]) -> tuple[frozenset[str], frozenset[str]]:
    """From `paradigm[:word[:inner],...][+paradigm...]`, or the older `word,...`: `disabled` and `opaque`."""
    disabled: set[str] = set()
    opaque: set[str] = set()
    keeps_teams = True
    for part in (part for value in values for part in value.split("+")):
        paradigm, _, words = part.partition(":")
        if paradigm not in _PARADIGMS:
            paradigm, words = "omp", part
        if paradigm != "omp" or not words:
            disabled.update(_PARADIGMS[paradigm])
            continue
        for word in words.split(","):
            keeps_teams &= word != "all"
            (opaque if word.endswith(":inner") else disabled).update(_kinds(word.removesuffix(":inner")))
    # Measurement systems learn of threads from these events, so only `all` leaves them out, as in OPARI2 2.0.8.
    return frozenset(disabled - {"parallel"} if keeps_teams else disabled), frozenset(opaque)


def _kinds(word: str) -> tuple[str, ...]:
    known = _WORDS | _PARADIGMS
    if word not in known:
        raise OpariError(f"cannot disable '{word}'{did_you_mean(word, list(known), 0.6)}", "unknown-kind")
    return known[word]
