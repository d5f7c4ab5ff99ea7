"""What the system's own accounts say of a run: threads that lacked a core, and work that no probe saw."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from opari_py.analysis.call_tree import TEAMS, Part
from opari_py.analysis.path_sums import PathSums, sum_by
from opari_py.measurement.circumstances import Circumstances
from opari_py.measurement.model import Run, Thread, Usage
from opari_py.measurement.tally_kinds import TallyKind

# From this share of the thread time, and so many seconds, a lack of cores shapes the run. Any machine has a little.
_LACKING_SHARE, _LEAST_LACKING_S = 0.1, 0.02
# Threads that use this much of the cores which they may have are held back by them.
_SATURATED = 0.85
# How long an idle member spins before it sleeps: 300,000 rounds in GCC's library, and KMP_BLOCKTIME in LLVM's.
_GNU_SPIN_S, _LLVM_SPIN_S, _PASSIVE_SPIN_S = 0.02, 0.2, 100e-6


@dataclass(frozen=True, slots=True)
class Lack:
    """`seconds` is how long threads were ready to run and had no core. `process` is the one that lacked most.

    `felt_s` leaves out the part that can have held nothing up, and `matters` says whether that shapes the run.
    """

    seconds: float
    cpu_s: float
    process: int
    felt_s: float
    matters: bool


def lack_of_cores(run: Run) -> Lack:
    """The system's accounts cover a whole run, so a part of one gets its share."""
    whole = run.whole or run
    lacking_s, cpu_s = np.zeros(len(whole.processes)), np.zeros(len(whole.processes))
    busy_s = sum_by(whole.nodes.thread, whole.nodes.exclusive_s, len(whole.threads))
    for number, threads in _by_process(whole).items():
        process, usages = whole.processes[number], list(threads.values())
        cpu_s[number] = sum(usage.cpu_s or 0 for usage in usages)
        life_s = process.end_s - process.start_s
        lacking_s[number] = sum(min(usage.delay_s or 0, life_s) for usage in usages)
        # Not every kernel counts the delay, and none counts the time for which a quota stops a thread.
        quota = process.circumstances.quota_cores if process.circumstances else None
        cores = min(len(allowed_cores(whole.threads[index] for index in threads)) or inf, quota or inf)
        if cores < len(usages) and cpu_s[number] > _SATURATED * cores * life_s and (quota or not lacking_s[number]):
            lacking_s[number] = max(lacking_s[number], busy_s[list(threads)].sum() - cpu_s[number])
    # Where the work is mostly sleep or input, the delay is that of threads that spin, and holds up no other.
    computing = min((cpu_s.sum() + lacking_s.sum()) / (busy_s.sum() or 1), 1)
    felt_s, share = computing * float(lacking_s.sum()), run.wall_s / whole.wall_s
    matters = felt_s >= max(_LACKING_SHARE * len(whole.threads) * whole.wall_s, _LEAST_LACKING_S)
    seconds = float(lacking_s.sum()) * share
    return Lack(seconds, float(cpu_s.sum()) * share, int(lacking_s.argmax()), float(felt_s * share), bool(matters))


def allowed_cores(threads: Iterable[Thread]) -> frozenset[int]:
    """Those that any of them may run on."""
    return frozenset().union(*{thread.usage.allowed_cores for thread in threads if thread.usage})


def _by_process(run: Run) -> dict[int, dict[int, Usage]]:
    usages: dict[int, dict[int, Usage]] = defaultdict(dict)
    for index, thread in enumerate(run.threads):
        if thread.usage and thread.usage.cpu_s is not None:
            usages[thread.process][index] = thread.usage
    return usages


@dataclass(frozen=True, slots=True)
class UnseenCpu:
    """CPU time beside the main threads that lies in no region, and that no gap in the probes explains.

    `wall_s` is how long it took if `threads` shared it evenly, summed over the processes. `spinning_s` is more such
    time, which members that spin between two teams would explain; None if the run has no CPU times.
    `anywhere_s` is more again, which may lie inside or outside the part of the run that is looked at.
    """

    seconds: float = 0.0
    wall_s: float = 0.0
    threads: int = 0
    spinning_s: float | None = None
    anywhere_s: float = 0.0


def unseen_cpu(sums: PathSums) -> UnseenCpu:
    """A part of a run surely holds only what the serial time of the rest has no room for."""
    unseen = _in_whole_run(sums.whole)
    if sums.whole is sums or not unseen.wall_s:
        return unseen
    room_s = sums.whole.serial_s() - sums.serial_s()
    inside = max(1 - room_s / unseen.wall_s, 0)
    anywhere_s = unseen.seconds * (1 - inside)
    return replace(unseen, seconds=unseen.seconds * inside, wall_s=unseen.wall_s * inside, anywhere_s=anywhere_s)


def _in_whole_run(sums: PathSums) -> UnseenCpu:
    tree, run, nodes = sums.tree, sums.tree.run, sums.tree.run.nodes
    own_s = nodes.exclusive_s + nodes.wait_s
    inside_s = sum_by(nodes.thread, own_s + nodes.startup_s, len(run.threads))
    rounds = sum_by(nodes.thread, nodes.visits * tree.where(*TEAMS)[nodes.path], len(run.threads))
    gaps = run.tallies.of(TallyKind.FILTERED_TEAM, TallyKind.UNPROBED_TEAM)
    off = run.tallies.of(TallyKind.OFF_IN_WORK, TallyKind.OFF_IN_WAIT)
    # In these any number of threads may work unseen, and the time is declared already.
    blind_s = sums.by_process(own_s * tree.where(Part.UNSEEN_TEAM, Part.DEVICE)[nodes.path])
    blind_s += sum_by(sums.process_of[off.thread], off.seconds * sums.is_main[off.thread], len(blind_s))
    declared_s = sum_by(sums.process_of[gaps.thread], gaps.detail, len(blind_s))
    gap_rounds = sum_by(sums.process_of[gaps.thread], gaps.count, len(blind_s))

    seconds, wall_s, most_threads, spinning_s = 0.0, 0.0, 0, None
    for number, usages in _by_process(run).items():
        process = run.processes[number]
        if process.cpu_s is None or len(usages) < sums.threads_of[number]:
            continue
        spin_s, spinning_s = _spin_s(process.circumstances), spinning_s or 0.0
        unseen_s = process.cpu_s - sum(usage.cpu_s or 0 for usage in usages.values())
        threads = max((process.live_threads or 0) - sum(usage.was_alive for usage in usages.values()), 0)
        # Threads that only an unprobed team has used spin too.
        if gap_rounds[number]:
            unseen_s = max(unseen_s - threads * gap_rounds[number] * spin_s, 0) if threads else unseen_s
        for index, usage in usages.items():
            beyond_s = 0.0 if sums.is_main[index] else max((usage.cpu_s or 0) - inside_s[index], 0)
            waits = rounds[index] + gap_rounds[number]
            spun_s = min(beyond_s, (waits + 1) * spin_s) if waits else 0.0
            spinning_s += spun_s
            unseen_s += beyond_s - spun_s
            threads += bool(beyond_s > 2 * spun_s)
        cores = (process.circumstances and process.circumstances.cores) or len(usages)
        if (unseen_s := unseen_s - declared_s[number] - blind_s[number] * cores) > 0:
            seconds += unseen_s
            wall_s += unseen_s / max(threads, 1)
            most_threads = max(most_threads, threads)
    return UnseenCpu(float(seconds), float(wall_s), most_threads, spinning_s)


def _spin_s(circumstances: Circumstances | None) -> float:
    """The longest that a member may spin between two teams."""
    if circumstances is None:
        return inf
    setting, library = circumstances.setting, circumstances.library or ""
    policy = (setting("OMP_WAIT_POLICY") or "").strip().lower()
    if "gomp" in library and not setting("GOMP_SPINCOUNT"):
        return {"passive": _PASSIVE_SPIN_S, "active": inf}.get(policy, _GNU_SPIN_S)
    if re.search(r"libi?omp", library) and not setting("KMP_LIBRARY"):
        if (milliseconds := setting("KMP_BLOCKTIME")) is not None:
            return _PASSIVE_SPIN_S + int(milliseconds) / 1000 if milliseconds.isdecimal() else inf
        return {"passive": _PASSIVE_SPIN_S, "active": inf}.get(policy, _LLVM_SPIN_S)
    return inf if library else 0.0
