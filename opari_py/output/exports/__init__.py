"""Other tools' formats. Each is a module with `write(run, path, progress)`."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opari_py.measurement.model import Run

FORMATS = ("otf2", "perfetto", "tau", "cube")

# Told how much is done, and how much there is.
Progress = Callable[[int, int], None]


def export(run: "Run", format_name: str, path: Path, progress: Progress | None = None) -> None:
    importlib.import_module(f"{__name__}.{format_name}").write(run, path, progress or (lambda done, total: None))
