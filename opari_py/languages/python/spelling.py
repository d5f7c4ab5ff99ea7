"""Tells directives from the comments and strings that look like them."""

import re
from dataclasses import dataclass

from opari_py.directives import Directive, DirectiveSyntaxError, parse
from opari_py.directives.spelling import misspelt_clauses, nearest_directive
from opari_py.directives.table import clause_rows, directive_rows
from opari_py.languages.python.model import PythonDialect
from opari_py.languages.site import Obstacle, unparsed

_COMMENT = re.compile(r"#\s*(?:(?P<pyccel>\$)\s*|(?P<pragma>pragma)\s+)?(?P<api>p?omp)\s+(?P<text>\S.*)")
_STRING = re.compile(r"""["']omp (?P<text>[^"'\n]+)""")
_CALL = re.compile(r"""\w\s*\(\s*[ru]?["']+\s*(?P<word>[a-z]+)""")
_CALLEE = re.compile(r"""(?:omp|openmp)(?:_\w+)?\s*\(\s*(?:#.*\n\s*)*[ru]?["']""")
_ALIASED = re.compile(r"omp4py|openmp")
_PRANGE = re.compile(r"\bprange\b")
_LEADING_WORDS = re.compile(r"([\w\s,]+)\(")


@dataclass(frozen=True, slots=True)
class Spelled:
    directive: Directive
    dialect: PythonDialect
    obstacle: Obstacle | None = None


def holds_directives(text: str) -> bool:
    """False only if scanning would find nothing."""
    return bool(
        _CALLEE.search(text)
        or ("numba" in text and _PRANGE.search(text))
        or any(read_comment(match[0]) for match in _COMMENT.finditer(text))
        or any(read_string(f"omp {match['text']}") for match in _STRING.finditer(text))
        or (_ALIASED.search(text) and any(match["word"] in directive_rows("omp") for match in _CALL.finditer(text)))
    )


def is_pyccel_comment(comment: str) -> bool:
    return comment[1:].lstrip().startswith("$")


def read_comment(comment: str) -> Spelled | None:
    match = _COMMENT.match(comment)
    if not match:
        return None
    text = match["text"].partition("#")[0].strip()
    reading = read(match["api"], text, PythonDialect.PYCCEL if match["pyccel"] else PythonDialect.COMMENT)
    return reading if match["pyccel"] or match["pragma"] or _is_meant(reading, text) else None


def read_string(string: str) -> Spelled | None:
    if not string.startswith("omp "):
        return None
    reading = read("omp", string[4:], PythonDialect.STRING)
    return reading if _is_meant(reading, string[4:]) else None


def read(api: str, text: str, dialect: PythonDialect) -> Spelled:
    try:
        return Spelled(parse(api, text), dialect)
    except DirectiveSyntaxError as error:
        return Spelled(unparsed(api, text), dialect, Obstacle("bad-directive", f"it does not parse: {error}"))


def _is_meant(reading: Spelled, text: str) -> bool:
    """Prose has bare words that are no clauses. A directive with a slip in it is worth a warning."""
    directive = reading.directive
    clauses = clause_rows(directive.api)
    name_words = {word for name in directive_rows(directive.api) for word in name.split()}
    if reading.obstacle:
        leading = _LEADING_WORDS.match(text)
        words = leading[1].replace(",", " ").split() if leading else []
        return len(words) > 1 and name_words.union(clauses).issuperset(words)
    strange = [clause.name for clause in directive.clauses if clause.name not in clauses and not clause.arguments]
    if not directive.leaves:
        return not strange and bool(directive.clauses) and bool(nearest_directive(directive))
    # "critical section" and "parallel loops" are English, however near to a clause.
    is_slip = len(strange) == 1 and strange[0].removesuffix("s") not in name_words and bool(misspelt_clauses(directive))
    return not strange or is_slip
