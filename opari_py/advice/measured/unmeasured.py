"""Threads that work where there are no probes, which would otherwise pass for serial code."""

from collections.abc import Iterator

from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding, Place
from opari_py.measurement.model import NO_PARENT, Run
from opari_py.measurement.tally_kinds import TallyKind
from opari_py.model.census import DISABLED, SKIPPED
from opari_py.wording import counted, duration, plural

CODE = "unmeasured-parallelism"
_MESSAGE = "Other threads work here without probes. It is not serial code, and how well it runs is not known."
_IN_THE_PROGRAM = (
    "Measure it: it is in a file that was excluded or built without 'opari-py wrap', in a skipped directive, or in "
    "a system header, which 'wrap --system-headers' measures. 'run --libraries' measures it without a rebuild."
)
# "any directive" stands for a file that could not be read.
_MAY_START_TEAM = frozenset(("parallel", "teams", "metadirective", "any"))
_TEAMS_NAMED = 3
_ANYWHERE = (
    "If it is OpenMP code, measure it with 'run --libraries', or build it with 'opari-py wrap' too. If it is a library "
    "with threads of its own, as a BLAS may be, go by its own tools, or compare wall times with 'opari-py scale'."
)


def teams_left_out(run: Run) -> list[str]:
    """A line of evidence for each of the first few directives that start a team and have no probes."""
    teams = [
        each
        for each in run.census
        if each.status in (SKIPPED, DISABLED) and _MAY_START_TEAM.intersection(each.construct.split())
    ]
    lines = [f"not measured: {each.construct} at {each.file}:{each.line} ({each.reason})" for each in teams]
    more = len(lines) - _TEAMS_NAMED
    return [*lines[:_TEAMS_NAMED], f"and {more} more, which 'report --all' lists"] if more > 0 else lines


def find(facts: Facts) -> Iterator[Finding]:
    """The price is all the time of that work: nothing says that any of it is lost."""
    ledger, sums = facts.ledger, facts.ledger.sums
    suspects = teams_left_out(ledger.run)
    forks, own_s = sums.tally(TallyKind.UNPROBED_TEAM, "count"), sums.tally(TallyKind.UNPROBED_TEAM)
    teams_s = (own_s + sums.tally(TallyKind.UNPROBED_TEAM, "detail")) * (ledger.unknown.unprobed_teams_s > 0)
    places: list[tuple[Place | None, list[int]]] = [(loss.place, loss.paths) for loss in facts.by_region(teams_s)]
    for place, paths in (*places, (None, [NO_PARENT])):
        if seconds := float(teams_s[paths].sum()):
            evidence = f"{counted(forks[paths].sum(), 'team')} without probes ran for {duration(own_s[paths].sum())}"
            yield Finding(CODE, place, seconds, _MESSAGE, _IN_THE_PROGRAM, (evidence, *suspects), is_bound=True)
    if ledger.has_unseen_cpu:
        unseen = ledger.unseen_cpu
        by = f"{plural(unseen.threads, 'thread')}" if unseen.threads else "threads that have ended"
        evidence = f"{duration(unseen.seconds)} of CPU time, of {by}, lies in no region"
        message = _MESSAGE.replace(" here", "")
        yield Finding(CODE, None, unseen.seconds, message, _ANYWHERE, (evidence, *suspects), is_bound=True)
