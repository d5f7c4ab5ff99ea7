"""The schedule under which a worksharing loop ran."""

from opari_py.measurement.model import Region, Tallies

# By their numbers in omp_sched_t.
KINDS = {1: "static", 2: "dynamic", 3: "guided", 4: "auto"}


def written_schedule(region: Region) -> tuple[str, str]:
    """The kind and the chunk size in its clause."""
    written = next((clause for clause in region.clauses or () if clause.startswith("schedule(")), "static")
    kind, _, chunk = written.lower().removeprefix("schedule(").removesuffix(")").rpartition(":")[2].partition(",")
    return kind, chunk


def schedule_of(region: Region, starts: Tallies) -> tuple[str | None, int | None]:
    """Kind and chunk size, from the tallies of its starts or else its clause. None is not known, and 0 not given."""
    if len(starts):
        size, number = divmod(int(starts.detail[starts.count.argmax()]), 256)
        return KINDS.get(number), size
    kind, chunk = written_schedule(region)
    is_known = region.clauses is not None and kind in KINDS.values()
    return kind if is_known else None, int(chunk) if chunk.isdecimal() else None if chunk else 0
