"""Ranks that wait for each other, and what else MPI costs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding, Place
from opari_py.analysis.call_tree import Part
from opari_py.analysis.causes import Cause
from opari_py.analysis.path_sums import sum_by
from opari_py.analysis.replay.wait_states import Waits, WaitState
from opari_py.measurement.model import NO_PARENT, Seconds
from opari_py.model.roles import RegionRole
from opari_py.wording import count, counted, duration

# Starting and ending the library costs the same however the program is written.
_FIXED_COSTS = (RegionRole.MPI_INIT, RegionRole.MPI_FINALIZE)
_NEED_ALL_RANKS = (RegionRole.MPI_BARRIER, RegionRole.MPI_ALL_TO_ALL, RegionRole.MPI_FINALIZE)
# A region is named as a delay's source if it accounts for this share of it.
_TELLING = 0.25
_SMALL_MESSAGE = 4096

_WORDING = {
    WaitState.LATE_SENDER: (
        "late-sender",
        "{} waits for messages that have not been sent yet.",
        "Even out the ranks' work, or send as soon as the data is ready. If other work leaves the buffer alone, post "
        "MPI_Irecv early, and do that work until the data is needed.",
    ),
    WaitState.LATE_RECEIVER: (
        "late-receiver",
        "{} waits for the other side to post its receive.",
        "If the buffer is left alone meanwhile, post the receive early with MPI_Irecv, or send with MPI_Isend and "
        "compute before waiting for it.",
    ),
    WaitState.COLLECTIVE_WAIT: (
        "collective-wait",
        "Ranks wait in {} for others that get there later.",
        "Even out the ranks' work before it. If other work leaves its buffers alone, overlap the two through its "
        "non-blocking form. If it is a barrier that orders nothing, drop it.",
    ),
}


def find(facts: Facts) -> Iterator[Finding]:
    ledger = facts.ledger
    if not ledger.has_mpi:
        return
    width, other_s = ledger.width(Cause.MPI), ledger.of(Cause.MPI)
    if facts.replay:
        waits = facts.replay.waits
        other_s = other_s - sum_by(waits.path, waits.seconds, ledger.tree.size) * width
        for state in WaitState:
            yield from _traced(facts, state, waits.pick(waits.state == state), width)
    else:
        waited_s = _least_collective_wait_s(facts) * width
        other_s = other_s - waited_s
        code, message, fix = _WORDING[WaitState.COLLECTIVE_WAIT]
        for place, paths in _by_place(facts, waited_s).items():
            evidence = "a lower bound: each rank's time here beyond the quickest rank's; --trace gives all of it"
            yield Finding(code, place, float(waited_s[paths].sum()), message.format(place.label), fix, (evidence,))
    yield from _others(facts, other_s)


def _by_place(facts: Facts, by_path: Seconds) -> dict[Place, list[int]]:
    """An MPI call has no line of its own, and takes that of the nearest region around it."""
    tree = facts.ledger.tree
    found = defaultdict(list)
    for path in np.flatnonzero(by_path[:-1] > 0).tolist():
        call, around = tree.region(path), tree.source_of(path)
        found[replace(Place.of(around or call), label=call.name)].append(path)
    return found


def _traced(facts: Facts, state: WaitState, waits: Waits, width: Seconds) -> Iterator[Finding]:
    run, tree = facts.ledger.run, facts.ledger.tree
    code, message, fix = _WORDING[state]
    process = np.array([run.threads[stream.thread].process for stream in run.streams])
    waited_s = sum_by(waits.path, waits.seconds, tree.size)
    for place, paths in _by_place(facts, waited_s).items():
        here = waits.pick(np.isin(waits.path, paths))
        total_s, lost_s = float(here.seconds.sum()), float((waited_s * width)[paths].sum())
        delays_s = sum_by(process[here.cause], here.seconds, 0)
        late = int(delays_s.argmax())
        for_late_s = sum_by(process[here.stream], here.seconds * (process[here.cause] == late), 0)
        early = int(for_late_s.argmax())
        evidence = [
            f"{counted(len(here), 'wait')} of {duration(total_s)} in all, "
            f"{delays_s[late] / total_s:.0%} of that for rank {run.processes[late].rank}"
        ]
        if lost_s > 1.01 * total_s:
            evidence[0] += "; the price includes the threads that idle meanwhile"
        if lost_s >= facts.least_s and (source := _source_of_delay(facts, late, early, for_late_s[early])):
            culprit, text = source
            evidence.append(text)
            if culprit and not place.line:
                place = replace(culprit, label=f"{place.label} after {culprit.label}")
        yield Finding(code, place, lost_s, message.format(tree.region(paths[0]).name), fix, tuple(evidence))


def _source_of_delay(facts: Facts, late: int, early: int, delay_s: float) -> tuple[Place | None, str] | None:
    """Where one process's main thread spent more time than another's."""
    ledger = facts.ledger
    run, tree, nodes = ledger.run, ledger.tree, ledger.run.nodes
    sign = np.array([each.is_main * ((each.process == late) - (each.process == early)) for each in run.threads])
    more_s = sum_by(nodes.path, (nodes.exclusive_s + nodes.wait_s) * sign[nodes.thread], tree.size)
    lives_s = [run.processes[each].end_s - run.processes[each].start_s for each in (late, early)]
    regions = np.array([*(path.region for path in run.paths), len(run.regions)])
    more_s[NO_PARENT] = lives_s[0] - lives_s[1] - more_s.sum()
    by_region = sum_by(regions, more_s * ~tree.where(Part.MPI), 0)
    # Ranks may do the same work in different code, such as packing for the left and for the right neighbour.
    visited = [sum_by(nodes.region, sign[nodes.thread] == side, len(by_region)) > 0 for side in (1, -1)]
    one_sided = visited[0] != visited[1]
    by_region[one_sided] = np.minimum(by_region[one_sided], by_region[one_sided].sum())
    if by_region.max() < _TELLING * delay_s:
        return None
    place = Place.of(run.regions[at]) if (at := int(by_region.argmax())) < len(run.regions) else None
    where = f"in {place.label} at {place}" if place else "outside any region"
    ranks = run.processes[late].rank, run.processes[early].rank
    return place, f"rank {ranks[0]} spends {duration(by_region.max())} more than rank {ranks[1]} {where}"


def _least_collective_wait_s(facts: Facts) -> Seconds:
    """By path, for collectives that need every rank and that all called equally often."""
    ledger = facts.ledger
    tree, nodes = ledger.tree, ledger.run.nodes
    rank = np.array([thread.rank for thread in ledger.run.threads])
    waited_s, rows = np.zeros(tree.size), np.flatnonzero(tree.where(Part.MPI)[nodes.path])
    for path in tree.paths(Part.MPI):
        if tree.region(path).role in _NEED_ALL_RANKS:
            here = rows[nodes.path[rows] == path]
            times_s = sum_by(rank[nodes.thread[here]], nodes.exclusive_s[here] + nodes.wait_s[here], rank.max() + 1)
            if not np.ptp(sum_by(rank[nodes.thread[here]], nodes.visits[here], rank.max() + 1)):
                waited_s[path] = (times_s - times_s.min()).sum()
    return waited_s


def _others(facts: Facts, other_s: Seconds) -> Iterator[Finding]:
    sums = facts.ledger.sums
    moved = sums.metric("bytes_sent") + sums.metric("bytes_received")
    for place, paths in _by_place(facts, other_s).items():
        if facts.ledger.tree.region(paths[0]).role in _FIXED_COSTS:
            continue
        calls, size = max(sums.visits[paths].sum(), 1), moved[paths].sum()
        evidence = f"{counted(calls, 'call')} of {duration(sums.inclusive_s[paths].sum() / calls)}"
        evidence += f" and {count(size / calls)} bytes each" if size else " each"
        if not facts.replay:
            message = f"{place.label} takes this long, moving data or waiting for other ranks."
            fix = "Run again with --trace, which tells waiting from moving data and names the rank that is late."
        else:
            message = f"{place.label} takes this long, beyond any waiting for a late rank that the trace shows."
            if not size:
                fix = "Make this call less often, if the program can do without some."
            elif size / calls < _SMALL_MESSAGE:
                fix = "Make fewer calls, with more data in each."
            else:
                fix = "Move less data. If other work leaves the buffers alone, do that work meanwhile."
        yield Finding("mpi-time", place, float(other_s[paths].sum()), message, fix, (evidence,))
