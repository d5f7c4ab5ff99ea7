"""Several runs of one program, given as one argument."""

from pathlib import Path

from opari_py.measurement.folder import files_by_run
from opari_py.measurement.loading import load
from opari_py.measurement.model import Run


def load_series(given: str) -> list[Run]:
    """`given` is a run, a folder of runs, or several of either with commas between."""
    parts = [Path(given)] if Path(given).exists() else [Path(part) for part in given.split(",") if part]
    return [load(folder) for part in parts or [Path(given)] for folder in _runs_in(part) or [part]]


def _runs_in(parent: Path) -> list[Path]:
    if not parent.is_dir() or files_by_run(parent):
        return []
    return sorted(folder for folder in parent.iterdir() if folder.is_dir() and files_by_run(folder))
