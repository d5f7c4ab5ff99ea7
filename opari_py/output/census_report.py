"""How many of a program's directives are measured, and which are not, in words and as JSON."""

from typing import Any

from opari_py.measurement.model import Run
from opari_py.model import census
from opari_py.model.census import Counted

# What nobody asked for comes first.
_ORDER = (census.SKIPPED, census.DISABLED, census.ENCLOSED)


def left_out(run: Run) -> list[Counted]:
    others = (each for each in run.census if each.status != census.MEASURED)
    return sorted(others, key=lambda each: _ORDER.index(each.status))


def headline(run: Run) -> str:
    """Empty if the run has no census."""
    total = len(run.census)
    if not total:
        return ""
    counts = f"{total - len(left_out(run))} of {total} directive{'s' * (total > 1)} measured"
    if not run.unlisted_files:
        return counts
    first, *others = run.unlisted_files
    files = f"{first} and {len(others)} more" if others else first
    return f"{counts}; of {files}, which came without a list, only those that ran are counted"


def in_words(directive: Counted) -> str:
    return f"{directive.file}:{directive.line} {directive.construct}: {directive.reason}"


def fields(run: Run) -> dict[str, Any] | None:
    others = [each._asdict() for each in left_out(run)]
    total = len(run.census)
    counts = {"total": total, "measured": total - len(others)}
    return {**counts, "unmeasured": others, "unlisted_files": list(run.unlisted_files)} if total else None
