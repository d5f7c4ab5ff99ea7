"""An export that is a folder appears whole, and replaces only an earlier export."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from opari_py.diagnostics import OpariError
from opari_py.files import PARTIAL_SUFFIX


@contextmanager
def replacing_folder(path: Path, own_names: str) -> Iterator[Path]:
    """`own_names` is a pattern for what such an export holds, as paths from the folder."""
    if path.exists() and not path.is_dir():
        raise OpariError("this format is a folder, and that is a file", "foreign-output", str(path))
    held = (str(each.relative_to(path)) for each in path.rglob("*"))
    if foreign := next(
        (name for name in held if not re.fullmatch(own_names, name) and PARTIAL_SUFFIX not in name), None
    ):
        raise OpariError(
            f"holds other files, such as '{foreign}'; choose an empty or new folder", "foreign-output", str(path)
        )
    path.mkdir(parents=True, exist_ok=True)
    earlier = list(path.iterdir())
    with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", path) as scratch:
        yield Path(scratch)
        for each in earlier:
            shutil.rmtree(each) if each.is_dir() and not each.is_symlink() else each.unlink()
        for name in os.listdir(scratch):
            os.replace(os.path.join(scratch, name), path / name)
