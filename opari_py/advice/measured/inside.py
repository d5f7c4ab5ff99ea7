"""What samples show inside parallel regions: spinning, allocating, input and output, and time outside user code."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from opari_py.advice.measured.facts import Facts, Loss
from opari_py.advice.measured.hot_lines import UNSAMPLED, of_page_faults, page_faults, stretches
from opari_py.advice.model import Finding
from opari_py.analysis.causes import Cause
from opari_py.analysis.lines import Lines
from opari_py.analysis.spinning import spinning
from opari_py.measurement.model import Flags, Seconds
from opari_py.wording import duration

_ALLOCATING = re.compile(
    r"(?:__libc_|__GI___libc_|_int_|je_|tc_|mi_)?(?:malloc|calloc|realloc|c?free|memalign)"
    r"|posix_memalign|aligned_alloc|operator (?:new|delete)\b.*"
)
_IN_AND_OUT = re.compile(
    r"_*(?:GI__*)?(?:libc_|isoc\d\d_)?(?:v?f?(?:printf|scanf)|f?puts|f?putc|f?gets|[fp]?(?:read|write)v?|fflush|fopen|fclose)"
    r"(?:_chk|_internal|64)?|_gfortran_(?:st|transfer)_\w+|_FortranAio\w+|for_(?:write|read)_\w+"
    r"|(?:std::ostream& )?std::(?:__1::)?(?:basic_)?(?:ostream|istream|filebuf)\b.*"
)
_YIELDING = re.compile(r"_*(?:GI__*)?(?:sched_yield|pthread_spin_lock)")
# From this share of a region's work, a part of it is worth a look.
_NOTABLE = 0.05
# No page fault is over sooner. At that price they must explain this share of the time to be named as its cause.
_QUICKEST_FAULT_S, _OF_FAULTS = 0.25e-6, 0.02
_ADDRESSES_READ = 24

_FIXES = {
    "allocation-in-region": "Allocate once for each thread, ahead of the loop, and use that memory again.",
    "io-in-region": "Collect the output in memory, and write it after the region. Read the input ahead of it.",
    "spin-wait": "The time is lost where the other thread works. Even out the stages, or hand over smaller pieces.",
    "page-faults": "If the memory is allocated and freed again and again, keep it. If it is touched for the first "
    "time, larger pages make that cheaper.",
    "blocked-in-region": "Look for system calls, sleeps and locks other than OpenMP's; 'strace -f -c' lists them.",
}
_MESSAGES = {
    "allocation-in-region": "Threads spend their time here allocating and freeing memory.",
    "io-in-region": "Threads spend their time here on input and output.",
    "spin-wait": "Threads spin here, waiting for another thread to change what they read.",
    "page-faults": "Threads spend their time here in the kernel, and cause many page faults.",
    "blocked-in-region": "Threads spend their time here asleep or in the kernel.",
}


def find(facts: Facts) -> Iterator[Finding]:
    if not (lines := facts.lines):
        return
    # The ledger has other causes for the time in MPI, on devices and in loops that poll through a directive.
    is_useful = facts.ledger.of(Cause.WORK, Cause.NO_CORE) > facts.ledger.sums.work_s / 2
    in_teams_s = lines.work_s * lines.in_team * is_useful[lines.samples.path]
    in_and_out_s = in_teams_s * _under(lines, in_teams_s, _IN_AND_OUT.fullmatch)
    allocating_s = in_teams_s * _under(lines, in_teams_s, _ALLOCATING.fullmatch) * (in_and_out_s == 0)
    spinning_s = in_teams_s * (_under(lines, in_teams_s, _YIELDING.fullmatch) | _in_spinning_loops(lines, in_teams_s))
    for code, weights in (("allocation-in-region", allocating_s), ("spin-wait", spinning_s)):
        for loss in facts.by_region(lines.by_path(weights)):
            if loss.seconds >= _NOTABLE * loss.sum(facts.ledger.sums.work_s):
                yield _finding(code, loss, loss.seconds, _where(lines, weights, loss))
    in_team = np.array(facts.ledger.tree.team) >= 0
    for loss in facts.by_region(facts.ledger.sums.work_s * is_useful * in_team):
        yield from _outside_user_code(facts, lines, loss, in_and_out_s)


def _outside_user_code(facts: Facts, lines: Lines, work: Loss, in_and_out_s: Seconds) -> Iterator[Finding]:
    """Any of the time that threads had no core may have been here, so all of it is taken off."""
    unsampled_s = work.sum(lines.unsampled_s) - facts.ledger.lack.seconds
    unsampled_s *= unsampled_s >= UNSAMPLED * work.seconds and facts.is_fully_sampled
    evidence = [f"{duration(unsampled_s)} of its {duration(work.seconds)} of work was in the kernel or asleep"]
    faults = page_faults(lines, lines.on_paths(work.paths))
    formatting_s = work.sum(lines.by_path(in_and_out_s))
    if unsampled_s and faults.sum() * _QUICKEST_FAULT_S >= _OF_FAULTS * unsampled_s:
        yield _finding(
            "page-faults", work, unsampled_s, [*evidence, *of_page_faults(lines, lines.on_paths(work.paths))]
        )
        unsampled_s = 0
    if formatting_s and formatting_s + unsampled_s >= _NOTABLE * work.seconds:
        calls = _where(lines, in_and_out_s, work)
        yield _finding("io-in-region", work, formatting_s + unsampled_s, [*calls, *evidence[: bool(unsampled_s)]])
    elif unsampled_s:
        yield _finding("blocked-in-region", work, unsampled_s, evidence)


def _finding(code: str, loss: Loss, lost_s: float, evidence: list[str]) -> Finding:
    return Finding(code, loss.place, lost_s, _MESSAGES[code], _FIXES[code], tuple(evidence))


def _where(lines: Lines, weights: Seconds, loss: Loss) -> list[str]:
    by_spot = lines.by_own_spot(weights * lines.on_paths(loss.paths))
    return [f"{duration(each.amount)} in {each}" for each in stretches(by_spot)]


def _under(lines: Lines, weights: Seconds, is_wanted: Callable[[str], object]) -> Flags:
    """The samples with such a function on their stack."""
    found = np.zeros(len(weights), np.bool_)
    for row in np.flatnonzero(weights).tolist():
        found[row] = any(is_wanted(spot.function) for spot in lines.stack(row))
    return found


def _in_spinning_loops(lines: Lines, weights: Seconds) -> Flags:
    frame = lines.samples.frame
    by_frame_s = np.bincount(frame[frame >= 0], weights[frame >= 0], len(lines.run.frames))
    hottest = [index for index in np.argsort(-by_frame_s)[:_ADDRESSES_READ].tolist() if by_frame_s[index]]
    spins = spinning(lines.run.frames[index].code for index in hottest)
    return np.isin(frame, [index for index in hottest if lines.run.frames[index].code in spins])
