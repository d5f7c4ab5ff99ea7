"""Threads that idle while the main one runs serial code."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from opari_py.advice.measured import hot_lines
from opari_py.advice.measured.facts import Facts
from opari_py.advice.measured.unmeasured import teams_left_out
from opari_py.advice.model import Finding, Place
from opari_py.analysis.causes import Cause
from opari_py.measurement.model import NO_PARENT
from opari_py.wording import duration, plural

_FIX = (
    "If its loops have independent iterations, parallelise them; if other work does not need its results, overlap the "
    "two. If it allocates and frees large arrays, keep them."
)
_UNLESS = " (A parallel region in a library without probes may look like this, as threads that spin hide its CPU time.)"
_OR_UNSEEN = " (Threads without probes worked at some time in the run. If that was here, this is not serial code.)"
_OR_LEFT_OUT = " (The program has parallel directives without probes. If one ran here, this is not serial code.)"
_TO_FIND_IT = " To see where it is, use 'run --sample'."
# Loading a program and its libraries takes this long, and no change to its code would help.
_START_UP_S = 0.015
_STRETCHES_NAMED = 3


def find(facts: Facts) -> Iterator[Finding]:
    """A region that holds enough of it has its own finding; the rest is one."""
    ledger = facts.ledger
    serial_s = ledger.of(Cause.SERIAL)
    spinning_s = ledger.unseen_cpu.spinning_s
    unless = _UNLESS if spinning_s is None or spinning_s > serial_s.sum() / 2 else ""
    unless = "" if facts.lines and not hot_lines.has_team_in_serial_code(facts.lines) else unless
    unless = _OR_UNSEEN if ledger.may_have_unseen_cpu else unless
    # The hooks see most teams without probes, but not one before the first probe, nor one in every library.
    suspects = teams_left_out(ledger.run)
    unless = _OR_LEFT_OUT if suspects else unless
    doubt = "As far as probes show, only" if suspects else "Only"
    rest = {NO_PARENT}
    for loss in facts.losses(Cause.SERIAL):
        if loss.seconds < facts.least_s:
            rest.update(loss.paths)
            continue
        evidence = (_extent(facts, loss.paths), *(text for _, text in _whereabouts(facts, loss.paths)), *suspects)
        message = f"{doubt} the main thread works here, and the others idle."
        yield Finding("serial-time", loss.place, loss.seconds, message, _FIX + unless, evidence)
    lost_s, idle_threads = float(serial_s[list(rest)].sum()), (ledger.idle.team_of - 1).sum()
    if lost_s > _START_UP_S * idle_threads * bool(facts.least_s):
        stretches = _whereabouts(facts, rest)
        evidence = (_extent(facts, rest), *(text for _, text in stretches), *suspects)
        message = f"{doubt} the main thread works outside the parallel regions, and the others idle."
        place = next((place for place, _ in stretches if place), None) or _only_team(facts)
        fix = _FIX if facts.lines or stretches else _FIX + _TO_FIND_IT
        yield Finding("serial-time", place, lost_s, message, fix + unless, evidence)


def _only_team(facts: Facts) -> Place | None:
    """With one parallel region in the program, the serial code can only be around that."""
    tree = facts.ledger.tree
    first, *others = {tree.region(team) for team in tree.outermost_team if team != NO_PARENT}
    return None if others else replace(Place.of(first), label=f"before or after {first.label}")


def _extent(facts: Facts, paths: Collection[int]) -> str:
    ledger = facts.ledger
    each_s = ledger.of(Cause.WORK)[list(paths)].sum() / len(ledger.run.processes)
    whose = " in the mean process" if len(ledger.run.processes) > 1 else ""
    return f"{duration(each_s)} of serial code{whose}, with {plural(ledger.idle.team_of.max() - 1, 'thread')} idle"


def _whereabouts(facts: Facts, paths: Collection[int]) -> list[tuple[Place | None, str]]:
    sampled = hot_lines.of_serial_code(facts.lines, paths) if facts.lines else []
    return [*sampled, *_stretches(facts, paths)]


def _stretches(facts: Facts, paths: Collection[int]) -> list[tuple[Place, str]]:
    """From a trace: the parallel regions that most of it follows."""
    if not facts.replay:
        return []
    tree = facts.ledger.tree
    teams = [path for path, team in enumerate(tree.outermost_team) if path == team]
    after: dict[Place, float] = defaultdict(float)
    for (path, team), seconds in facts.replay.serial_s.items():
        if path in paths and teams:
            # Paths are numbered as they were first met.
            place = Place.of(tree.region(teams[0] if team == NO_PARENT else team))
            side = "before the first" if team == NO_PARENT else "after"
            after[replace(place, label=f"{side} {place.label}")] += seconds
    total_s = sum(after.values())
    return [
        (place, f"{seconds / total_s:.0%} of it {place.label} at {place}")
        for place, seconds in sorted(after.items(), key=lambda pair: -pair[1])[:_STRETCHES_NAMED]
        if seconds > 0.05 * total_s
    ]
