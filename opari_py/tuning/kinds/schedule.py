"""Another schedule for a loop whose threads wait for each other, or spend their time on asking for work."""

from collections.abc import Iterator

from opari_py.analysis.prediction import iteration_count, schedule_seconds
from opari_py.tuning.conditions.assignment import doubts_about_assignment
from opari_py.tuning.construct import LOOPS, Construct
from opari_py.tuning.model import Change, ClauseEdit
from opari_py.tuning.profile import Profile
from opari_py.wording import count, duration

LEAST_WAITING = 0.05
# An iteration that takes less than this is not much longer than handing it out.
_SHORT_ITERATION_S = 5e-6
_SMALL_CHUNK = 64
# A simulated schedule is passed over if it would save less than this share of what the best one would.
_LEAST_PROMISE = 0.5

Schedule = tuple[str, int | None]


def find(loop: Construct, profile: Profile) -> Iterator[Change]:
    if not (loop.directive.has_leaf(*LOOPS) and loop.is_on_host and loop.is_editable):
        return
    modifiers, _, written = loop.argument("schedule").rpartition(":")
    kind, chunk, region = written.partition(",")[0] or "static", loop.chunk, profile.region_id(loop.place)
    if kind == "runtime" or "inscan" in loop.argument("reduction") or profile.threads < 2 or region is None:
        return
    time_s, waiting_s = profile.busy_s(loop.place), profile.waiting_s(loop.place)
    iterations = iteration_count(profile.run, region)
    work_s = time_s * profile.threads / profile.executions(loop.place)
    is_fine = int(chunk) < _SMALL_CHUNK if chunk.isdigit() else kind == "dynamic"
    if is_fine and (not iterations or work_s / iterations < _SHORT_ITERATION_S):
        each = f" for {count(iterations)} iterations a visit" if iterations else ""
        reason, bound_s = f"It hands out its iterations in small chunks, and takes {duration(time_s)}{each}.", time_s
        schedules = [("static", None), *_balancing(iterations, profile.threads)]
    elif waiting_s > LEAST_WAITING * time_s:
        reason = f"Its threads wait for each other for {duration(waiting_s)} of its {duration(time_s)}."
        bound_s, schedules = waiting_s, _promising(profile, region, _balancing(iterations, profile.threads), time_s)
    else:
        return
    unproved = tuple(doubts_about_assignment(loop))
    for name, size in dict.fromkeys(schedules):
        if (name, str(size or "")) != (kind, chunk):
            order = "monotonic: " if "monotonic" in modifiers.split(",") else ""
            clause = f"schedule({order}{name}{f', {size}' if size else ''})"
            yield Change(
                "schedule",
                loop.place,
                clause,
                reason,
                bound_s,
                (loop.claim("schedule"),),
                (ClauseEdit(loop.site, (clause,), ("schedule",)),),
                alters=("schedule",),
                timed_at=loop.timed_site,
                unproved=unproved,
                reorders_sum=loop.sums_floating_point,
            )


def _balancing(iterations: float | None, threads: int) -> list[Schedule]:
    """With chunks of which each thread gets dozens, and with the smallest."""
    sizes = [size for size in (1024, 64, 16) if size * threads * 16 <= iterations][:2] if iterations else [64]
    dynamic: list[Schedule] = [("dynamic", size) for size in (*sizes, None)]
    return [*dynamic, ("static", sizes[-1] if sizes and iterations else 1), ("guided", None)]


def _promising(profile: Profile, region: str, schedules: list[Schedule], time_s: float) -> list[Schedule]:
    predicted = {each: schedule_seconds(profile.run, region, *each, profile.threads) for each in schedules}
    saved_s = {each: time_s - seconds for each, seconds in predicted.items() if seconds is not None}
    best_s = max(saved_s.values(), default=0)
    return [each for each in schedules if best_s <= 0 or saved_s.get(each, best_s) >= _LEAST_PROMISE * best_s]
