"""A file in Perfetto's native format, whatever its name. Needs a trace."""

from pathlib import Path

from opari_py.measurement.model import Run
from opari_py.model.progress import Progress
from opari_py.output.exports import perfetto


def write(run: Run, path: Path, progress: Progress) -> None:
    perfetto.write(run, path, progress, is_native=True)
