"""Checks that a rewritten file has the constructs, nesting, clauses and barriers of the original.

It is a second opinion, so it shares no code, grammar or table with what it checks: it reads both texts by itself.
"""

from opari_py.equivalence.comparing import Difference, first_difference
from opari_py.equivalence.hoisting import first_difference_in_hoisted
from opari_py.equivalence.reading import Replacement, SourceForm

__all__ = ["Difference", "Replacement", "SourceForm", "first_difference", "first_difference_in_hoisted"]
