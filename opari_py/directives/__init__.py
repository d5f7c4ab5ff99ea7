"""Directive text to a typed `Directive`. Knows no host language."""

from opari_py.directives.model import Arguments, Clause, Directive
from opari_py.directives.parser import Blanks, DirectiveSyntaxError, parse, routine_call
from opari_py.directives.table import Association, DirectiveRow, Trait

__all__ = [
    "Arguments",
    "Association",
    "Blanks",
    "Clause",
    "Directive",
    "DirectiveRow",
    "DirectiveSyntaxError",
    "Trait",
    "parse",
    "routine_call",
]
