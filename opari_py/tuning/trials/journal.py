"""What a search has measured, kept so that one that ran out of time can go on."""

import json
import shutil
from pathlib import Path
from typing import Any

from opari_py.files import contents_or_nothing, write_atomically


class Journal:
    """The final timing of a patch is never kept: it must come from runs that did not pick the patch."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / "journal.json"
        self.entries: dict[str, Any] = json.loads(contents_or_nothing(str(self._path)) or "{}")

    def add(self, entries: dict[str, Any]) -> None:
        self.entries |= entries
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self._path, json.dumps(self.entries).encode())

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
