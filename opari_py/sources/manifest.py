"""The list of what a mirror holds that this tool wrote. Nothing else in it is ever replaced or removed."""

import json
import os
from dataclasses import dataclass

from opari_py.diagnostics import OpariError
from opari_py.files import PARTIAL_SUFFIX, open_regular, write_atomically
from opari_py.sources.walking import MANIFEST

_VERSION = 1


@dataclass(frozen=True, slots=True)
class Manifest:
    names: frozenset[str] = frozenset()
    is_complete: bool = True

    def write(self, folder: str) -> None:
        content = {"version": _VERSION, "complete": self.is_complete, "files": sorted(self.names)}
        write_atomically(os.path.join(folder, MANIFEST), json.dumps(content, indent=0).encode() + b"\n")


def read_manifest(folder: str) -> Manifest | None:
    """None if the folder is missing or empty. A folder of someone else's files is an error."""
    path = os.path.join(folder, MANIFEST)
    if not os.path.exists(path):
        names = os.listdir(folder) if os.path.lexists(folder) else []
        if foreign := sorted(name for name in names if not name.endswith(PARTIAL_SUFFIX)):
            message = (
                f"the output folder holds files that opari-py did not write, such as '{foreign[0]}'; choose another"
            )
            raise OpariError(message, "foreign-output", folder)
        return None
    try:
        with open_regular(path) as file:
            content = json.load(file)
        if content["version"] > _VERSION:
            raise OpariError(f"a newer opari-py wrote this mirror (version {content['version']})", "newer-format", path)
        if any({"", ".", "..", ".git"} & set(name.split("/")) or "\0" in name for name in content["files"]):
            raise ValueError("it names a file outside the mirror")
        return Manifest(frozenset(content["files"]), content["complete"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        message = f"the mirror's list of files is damaged ({error}); remove the folder"
        raise OpariError(message, "bad-manifest", path, getattr(error, "lineno", None)) from None
