"""`opari_py.load`: a run as plain records, for scripts and notebooks."""

import os
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from opari_py import measurement
from opari_py.analysis.totals import Figures
from opari_py.analysis.views import Row, by_region
from opari_py.measurement.model import Run


@dataclass(frozen=True, slots=True)
class ThreadTimes(Figures):
    rank: int
    process: int
    thread: int


@dataclass(frozen=True, slots=True)
class RegionTimes(Figures):
    id: str
    group: str
    construct: str
    name: str
    function: str
    file: str
    line: int
    end_line: int
    threads: tuple[ThreadTimes, ...] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Profile:
    """`regions` has the costliest first. `run` has all that was measured, by call path, as numpy arrays."""

    complete: bool
    wall_s: float
    regions: tuple[RegionTimes, ...]
    run: Run = field(repr=False)

    def to_pandas(self, by: Literal["region", "thread"] = "region") -> Any:
        """A DataFrame with a row for each region, or for each region and thread. Each metric is a column."""
        if by not in ("region", "thread"):
            raise ValueError(f"by must be 'region' or 'thread', not {by!r}")
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas needs pandas: pip install pandas") from error
        rows = []
        for region in self.regions:
            place = {name: getattr(region, name) for name in _PLACE}
            for times in region.threads if by == "thread" else (region,):
                names = (*_THREAD, *_FIGURES) if by == "thread" else _FIGURES
                rows.append({**place, **{name: getattr(times, name) for name in names}, **times.metrics})
        return pandas.DataFrame(rows)


_PLACE = ("id", "group", "construct", "name", "function", "file", "line", "end_line")
_THREAD = ("rank", "process", "thread")
_FIGURES = tuple(name for name in Figures.__dataclass_fields__ if name != "metrics")


def load(run: str | os.PathLike[str] | None = None) -> Profile:
    """Reads a run folder; by default the newest under `opari-py-runs`. Raises OpariError if it cannot."""
    loaded = measurement.load(run)
    return Profile(loaded.complete, loaded.wall_s, tuple(_region(loaded, row) for row in by_region(loaded)), loaded)


def _region(run: Run, row: Row) -> RegionTimes:
    threads = tuple(
        ThreadTimes(
            **asdict(times), rank=thread.rank, process=run.processes[thread.process].number, thread=thread.number
        )
        for thread, times in row.threads()
    )
    return RegionTimes(**asdict(row.figures), **{name: getattr(row.region, name) for name in _PLACE}, threads=threads)
