"""Time in which the program is compiled as it runs."""

from collections.abc import Iterator

from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding
from opari_py.analysis.causes import Cause
from opari_py.wording import duration

_MESSAGE = "numba compiles the program's functions, or loads them from its cache, when they are first called."
_FIX = (
    "If they have no cache=True, give it to their decorators; the second measured run then gains from it. To judge "
    "the rest, call each once on small data before the part that you time."
)


def find(facts: Facts) -> Iterator[Finding]:
    for loss in facts.losses(Cause.COMPILING):
        evidence = f"{duration(loss.sum(facts.ledger.sums.inclusive_s))} in the compiler"
        yield Finding("compile-time", loss.place, loss.seconds, _MESSAGE, _FIX, (evidence,))
