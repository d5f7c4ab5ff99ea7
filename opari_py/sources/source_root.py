"""Where a run's sources may be looked for. The run may be a stranger's, and may name any file."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from opari_py.files import folders_upwards, is_within, repository_of
from opari_py.measurement.folder import DEFAULT_PARENT


class SourceRoot:
    """That is the folder `named` by the user, or else the projects of the run, the working folder and the `hints`."""

    def __init__(self, run: Path, named: Path | None, hints: Sequence[Path]) -> None:
        if named:
            self._projects, self.searched = [named], [named, *_folders_in(named)]
            return
        beside = run.resolve().parent
        beside = beside.parent if beside.name == DEFAULT_PARENT.name else beside
        found = (repository_of(str(beside)) or beside, repository_of(os.curdir))
        self._projects = [*hints, *(Path(folder) for folder in found if folder and _holds_one_project(Path(folder)))]
        # `wrap` names files from a folder at or above the build, and `instrument src` from one below.
        near = (each for start in (Path.cwd(), *hints) for each in (*_at_and_above(start), *_folders_in(start)))
        self.searched = [*_at_and_above(run.resolve().parent), *near]

    def holds(self, path: Path) -> bool:
        return any(is_within(path, project) for project in self._projects)


def _holds_one_project(folder: Path) -> bool:
    """A home folder does not, nor one that anybody may write to, although runs get unpacked there."""
    return not is_within(os.path.expanduser("~"), folder) and not folder.stat().st_mode & stat.S_ISVTX


def _at_and_above(folder: Path) -> list[Path]:
    return [Path(each) for each in folders_upwards(str(folder)) if each != os.sep]


def _folders_in(folder: Path) -> Iterator[Path]:
    """Links are left out, since they may lead anywhere."""
    try:
        inside = (each for each in folder.iterdir() if not each.name.startswith("."))
        yield from sorted(each for each in inside if os.path.isdir(each) and is_within(each, folder))
    except OSError:
        return
