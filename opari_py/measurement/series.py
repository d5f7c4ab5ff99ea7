"""Several runs of one program, given as one argument."""

from pathlib import Path

from opari_py.measurement.folder import files_by_run
from opari_py.measurement.loading import load
from opari_py.measurement.model import Run


def load_series(given: str) -> list[Run]:
    """`given` is a run, a folder of runs, or several of either with commas between."""
    parts = [Path(given)] if Path(given).exists() else [Path(part) for part in given.split(",") if part]
    return [load(folder) for part in parts or [Path(given)] for folder in _runs_in(part) or [part]]


def series_in(given: str) -> list[str]:
    """`given` itself, or, if it is a folder of folders of runs, each of those."""
    parent = Path(given)
    if not parent.is_dir() or files_by_run(parent) or not (inner := list(filter(_runs_in, sorted(parent.iterdir())))):
        return [given]
    return [*map(str, inner), *map(str, _runs_in(parent))]


def _runs_in(parent: Path) -> list[Path]:
    if not parent.is_dir() or files_by_run(parent):
        return []
    return sorted(folder for folder in parent.iterdir() if folder.is_dir() and files_by_run(folder))
