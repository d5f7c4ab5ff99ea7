"""Run folders: finding one, and making one ready for a new run."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from opari_py.diagnostics import OpariError
from opari_py.files import PARTIAL_SUFFIX

DEFAULT_PARENT = Path("opari-py-runs")
HOLDING_PROFILES = (".profile", ".node")
# TOKEN.HOST.PID.ATTEMPT.profile and its trace, a node's file, what `run` saw, and what ranks leave as they meet.
_OUR_FILE = re.compile(
    r"(?P<token>[0-9a-f]{16})\."
    r"(?:.*\.\d+\.\d+\.(?:profile|trace)|.*\.\d+\.node|.*\.watch|names|\d+\.clocks|.*\.(?:ready|asks|told))",
    re.DOTALL,
)


def files_by_run(folder: Path) -> dict[str, list[Path]]:
    """This tool's files in a folder, by the token of their run."""
    runs = defaultdict(list)
    for name in sorted(os.listdir(folder)):
        if match := _OUR_FILE.fullmatch(name):
            runs[match["token"]].append(folder / name)
    return dict(runs)


def _profiles(folder: Path) -> Iterator[str]:
    """The names of the files that are or hold profiles."""
    with suppress(OSError), os.scandir(folder) as entries:
        names = (entry.name for entry in entries)
        yield from (name for name in names if name.endswith(HOLDING_PROFILES) and _OUR_FILE.fullmatch(name))


def has_profiles(folder: Path) -> bool:
    return any(_profiles(folder))


def _newest_in(parent: Path) -> Path | None:
    folders = [folder for folder in parent.iterdir() if folder.is_dir()] if parent.is_dir() else []
    for folder in sorted(folders, key=lambda folder: (folder.stat().st_mtime_ns, folder.name), reverse=True):
        if has_profiles(folder):
            return folder
    return None


def find_run(given: str | os.PathLike[str] | None = None) -> Path:
    """By default, the folder that this process writes, or else the newest under `opari-py-runs`."""
    if given is None:
        own = os.environ.get("OPARI_PY_OUT")
        if own and any(name.split(".")[-3] == str(os.getpid()) for name in _profiles(Path(own))):
            return Path(own)
        if newest := _newest_in(DEFAULT_PARENT):
            return newest
        raise OpariError("no run here; make one with 'opari-py run -- COMMAND'", "no-run", str(DEFAULT_PARENT))
    folder = Path(given)
    if not folder.exists():
        raise OpariError("no such run folder", "no-run", str(folder))
    if not folder.is_dir():
        raise OpariError("a run is a folder, and this is a file", "not-a-run", str(folder))
    os.scandir(folder).close()  # An unreadable folder is not a foreign one.
    if has_profiles(folder):
        return folder
    if folder.resolve().name == DEFAULT_PARENT.name and (newest := _newest_in(folder)):
        return newest
    raise OpariError("not a run folder: it holds no profile", "not-a-run", str(folder))


def new_folder_name() -> Path:
    return DEFAULT_PARENT / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


def check_output_folder(folder: Path) -> None:
    """Refuses a folder that is someone else's: one with files, none of them a run's."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise OpariError("a run is a folder, and this is a file", "foreign-output", str(folder))
    names = [name for name in os.listdir(folder) if not name.endswith(PARTIAL_SUFFIX)]
    if names and not any(_OUR_FILE.fullmatch(name) for name in names):
        message = f"holds files that opari-py did not write, such as '{min(names)}'; choose an empty or new folder"
        raise OpariError(message, "foreign-output", str(folder))


def remove_runs(folder: Path, tokens: set[str]) -> None:
    """Removes the files of those runs, and nothing else."""
    for token, files in files_by_run(folder).items():
        if token in tokens:
            for file in files:
                file.unlink(missing_ok=True)
