"""Ranks that wait for each other, and what else MPI costs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from opari_py.advice.measured.facts import Facts
from opari_py.advice.measured.mpi_sites import CallSite, call_sites
from opari_py.advice.model import Finding, Place
from opari_py.analysis.call_tree import Part
from opari_py.analysis.causes import Cause
from opari_py.analysis.path_sums import ratio, sum_by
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
    width, sites = ledger.width(Cause.MPI), call_sites(facts)
    if facts.replay:
        waits = facts.replay.waits
        at_sites = [waits.pick(np.isin(waits.path, each.paths) & np.isin(waits.caller, each.callers)) for each in sites]
        waited_s = [float((here.seconds * width[here.path]).sum()) for here in at_sites]
        for state in WaitState:
            for site, here in zip(sites, at_sites, strict=True):
                if (here.state == state).any():
                    yield _traced(facts, state, site, here.pick(here.state == state), width)
    else:
        waited_s = _least_collective_waits_s(facts, sites, width)
        code, message, fix = _WORDING[WaitState.COLLECTIVE_WAIT]
        evidence = "a lower bound: each rank's time here beyond the quickest rank's; --trace gives all of it"
        for site, lost_s in zip(sites, waited_s, strict=True):
            if lost_s > 0:
                yield site.name_in(
                    Finding(code, site.place, lost_s, message.format(site.place.label), fix, (evidence,))
                )
    for site, seconds in zip(sites, waited_s, strict=True):
        other_s = float((ledger.of(Cause.MPI)[site.paths] * site.shares_of_paths).sum()) - seconds
        if other_s > 0 and ledger.tree.region(site.paths[0]).role not in _FIXED_COSTS:
            yield site.name_in(_other_time(facts, site, other_s))


def _traced(facts: Facts, state: WaitState, site: CallSite, here: Waits, width: Seconds) -> Finding:
    run, place = facts.ledger.run, site.place
    code, message, fix = _WORDING[state]
    process = np.array([run.threads[stream.thread].process for stream in run.streams])
    total_s, lost_s = float(here.seconds.sum()), float((here.seconds * width[here.path]).sum())
    delays_s = sum_by(process[here.cause], here.seconds, 0)
    late = int(delays_s.argmax())
    for_late_s = sum_by(process[here.stream], here.seconds * (process[here.cause] == late), 0)
    early = int(for_late_s.argmax())
    evidence = [
        f"{counted(int(here.count.sum()), 'wait')} of {duration(total_s)} in all, "
        f"{delays_s[late] / total_s:.0%} of that for rank {run.processes[late].rank}"
    ]
    if lost_s > 1.01 * total_s:
        evidence[0] += "; the price includes the threads that idle meanwhile"
    if lost_s >= facts.least_s and (source := _source_of_delay(facts, late, early, for_late_s[early])):
        culprit, text = source
        evidence.append(text)
        if culprit and not place.line:
            place = replace(culprit, label=f"{place.label} after {culprit.label}")
    return site.name_in(Finding(code, place, lost_s, message.format(site.place.label), fix, tuple(evidence)))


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


def _least_collective_waits_s(facts: Facts, sites: list[CallSite], width: Seconds) -> list[float]:
    """By site, for collectives that need every rank and that all called equally often.

    Where the ranks meet from different sites, the call's waiting goes to these by how much longer their ranks took.
    """
    tree, waited_s = facts.ledger.tree, [0.0] * len(sites)
    for path in tree.paths(Part.MPI):
        found = [(at, site.by_rank[path]) for at, site in enumerate(sites) if path in site.by_rank]
        if not found or tree.region(path).role not in _NEED_ALL_RANKS:
            continue
        uneven = [(at, ranks) for at, ranks in found if np.ptp(ranks.visits)]
        for together in (*([(at, ranks)] for at, ranks in found if not np.ptp(ranks.visits)), uneven):
            if together and not np.ptp(np.sum([ranks.visits for _, ranks in together], axis=0)):
                times_s = np.sum([ranks.seconds for _, ranks in together], axis=0)
                for at, ranks in together:
                    waited_s[at] += float(
                        ((times_s - times_s.min()) * ratio(ranks.seconds, times_s)).sum() * width[path]
                    )
    return waited_s


def _other_time(facts: Facts, site: CallSite, other_s: float) -> Finding:
    sums, place = facts.ledger.sums, site.place
    calls = max(sum(ranks.visits.sum() for ranks in site.by_rank.values()), 1)
    # Bytes are counted by call path, so they are known only for a site that has its paths to itself.
    is_alone = calls == sums.visits[site.paths].sum()
    size = (sums.metric("bytes_sent") + sums.metric("bytes_received"))[site.paths].sum()
    each_s = (sums.inclusive_s[site.paths] * site.shares_of_paths).sum() / calls
    evidence = f"{counted(calls, 'call')} of {duration(each_s)}"
    evidence += f" and {count(size / calls)} bytes each" if size and is_alone else " each"
    if not facts.replay:
        message = f"{place.label} takes this long, moving data or waiting for other ranks."
        fix = "Run again with --trace, which tells waiting from moving data and names the rank that is late."
    else:
        message = f"{place.label} takes this long, beyond any waiting for a late rank that the trace shows."
        if not size:
            fix = "Make this call less often, if the program can do without some."
        elif not is_alone:
            fix = "If its messages are small, make fewer calls with more data in each. If not, move less data."
        elif size / calls < _SMALL_MESSAGE:
            fix = "Make fewer calls, with more data in each."
        else:
            fix = "Move less data. If other work leaves the buffers alone, do that work meanwhile."
    return Finding("mpi-time", place, other_s, message, fix, (evidence,))
