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
from opari_py.git import refuse_committed_way_out


@contextmanager
def replacing_folder(path: Path, own_names: str) -> Iterator[Path]:
    """`own_names` is a pattern for what such an export holds, as paths from the folder."""
    refuse_committed_way_out(path)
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
        for new in list(Path(scratch).rglob("*")):
            if (
                (old := path / new.relative_to(scratch)).exists()
                and not old.is_symlink()
                and old.is_dir() == new.is_dir()
            ):
                new.chmod(old.stat().st_mode & 0o777)
        for each in earlier:
            shutil.rmtree(each) if each.is_dir() and not each.is_symlink() else each.unlink()
        for name in os.listdir(scratch):
            os.replace(os.path.join(scratch, name), path / name)
