"""Threads that work where there are no probes, which would otherwise pass for serial code."""

from collections.abc import Iterator

from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding, Place
from opari_py.measurement.model import NO_PARENT
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.wording import counted, duration, plural

CODE = "unmeasured-parallelism"
_MESSAGE = "Other threads work here without probes. It is not serial code, and how well it runs is not known."
_IN_THE_PROGRAM = (
    "Measure it: it is in a file that was excluded or built without 'opari-py wrap', in a skipped directive, or in "
    "a system header, which is measured if it is included with -I in place of -isystem."
)
_ANYWHERE = (
    "If it is OpenMP code, build it with 'opari-py wrap' too. If it is a threaded library, such as a BLAS, go by that "
    "library's own tools, or compare wall times with 'opari-py scale'."
)


def find(facts: Facts) -> Iterator[Finding]:
    """The price is all the time of that work: nothing says that any of it is lost."""
    ledger, sums = facts.ledger, facts.ledger.sums
    forks, own_s = sums.tally(TallyKind.UNPROBED_TEAM, "count"), sums.tally(TallyKind.UNPROBED_TEAM)
    teams_s = (own_s + sums.tally(TallyKind.UNPROBED_TEAM, "detail")) * (ledger.unknown.unprobed_teams_s > 0)
    places: list[tuple[Place | None, list[int]]] = [(loss.place, loss.paths) for loss in facts.by_region(teams_s)]
    for place, paths in (*places, (None, [NO_PARENT])):
        if seconds := float(teams_s[paths].sum()):
            evidence = f"{counted(forks[paths].sum(), 'team')} without probes ran for {duration(own_s[paths].sum())}"
            yield Finding(CODE, place, seconds, _MESSAGE, _IN_THE_PROGRAM, (evidence,), is_bound=True)
    if ledger.has_unseen_cpu:
        unseen = ledger.unseen_cpu
        by = f"{plural(unseen.threads, 'thread')}" if unseen.threads else "threads that have ended"
        evidence = f"{duration(unseen.seconds)} of CPU time, of {by}, lies in no region"
        message = _MESSAGE.replace(" here", "")
        yield Finding(CODE, None, unseen.seconds, message, _ANYWHERE, (evidence,), is_bound=True)
