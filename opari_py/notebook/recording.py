"""Makes a run of what the kernel, and the processes that it starts, record during one cell."""

import os
import tempfile
from pathlib import Path

from opari_py.measurement.folder import new_folder_name
from opari_py.measurement.stretches import Moment, take_moment, write_stretch
from opari_py.python import _probes


class Recording:
    """It starts when it is made. Both that and `end` raise OSError if the kernel's run cannot be written."""

    def __init__(self) -> None:
        os.environ.pop("OPARI_PY_LOCAL", None)  # A cell's run is cut out of the live files in the run folder.
        self._copies = tempfile.TemporaryDirectory(prefix="opari-py-")
        self.folder = new_folder_name().absolute()
        self._start = self._moment("start")

    def end(self, name: str) -> None:
        """Writes the run to `folder`."""
        with self._copies:
            write_stretch(self._start, self._moment("end"), self.folder, name)

    def _moment(self, name: str) -> Moment:
        token, _, folder = _probes.checkpoint().split(":", 2)
        return take_moment(Path(folder), token, os.getpid(), Path(self._copies.name, name))
