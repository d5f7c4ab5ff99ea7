"""The one folder in which every variant is built and run, and the states that it can be put back to."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from opari_py.diagnostics import OpariError
from opari_py.files import is_within
from opari_py.measurement.folder import DEFAULT_PARENT

_NOT_COPIED = (".git", ".hg", ".svn", DEFAULT_PARENT.name)
_LARGEST_TEXT = 64 << 20
# The copy itself, its first state, and room for builds.
_COPIES_OF_ROOM = 3


class _Stamp(NamedTuple):
    mode: int
    size: int = 0
    modified_ns: int = 0


class _Saved(NamedTuple):
    stamp: _Stamp
    path: Path


class Image(NamedTuple):
    """A state of the copy. `store` has the files in which it differs from the state that it was made from."""

    entries: dict[str, _Saved]
    store: Path


class WorkingCopy:
    """All variants have the same path, so that a build's files stay valid and a program prints the same."""

    def __init__(self, tree: Path, scratch: Path) -> None:
        self.folder = scratch / "work" / tree.name
        self._tree, self._scratch = tree, scratch
        # The shell's name for the folder may lead through a link, and builds write that one down.
        shell_name = os.environ.get("PWD", "")
        names = {str(tree), shell_name} if os.path.realpath(shell_name) == str(tree) and shell_name else {str(tree)}
        names |= {spelling for name in names for spelling in _from_home(name)}
        self._own_path = re.compile(
            b"|".join(whole_path(name) for name in sorted((str(self.folder), *names), key=len, reverse=True))
        )
        self._entries: dict[str, _Saved] = {}
        self._fill()

    def relocated(self, data: bytes) -> bytes:
        """With the copy's path wherever it has the original's, which would lead a command back to the user's files."""
        return self._own_path.sub(lambda _: os.fsencode(self.folder), data)

    def rewrite_texts(self, rewritten: Callable[[bytes], bytes]) -> None:
        """They keep their times, so that a build does not configure itself anew."""
        for name, stamp in _listed(self.folder):
            path = self.folder / name
            if stat.S_ISREG(stamp.mode) and stamp.size <= _LARGEST_TEXT:
                data = path.read_bytes()
                if b"\0" not in data and (new := rewritten(data)) != data:
                    self.write(name, new)
                    os.utime(path, ns=(stamp.modified_ns + 1, stamp.modified_ns + 1))

    def write(self, name: str, data: bytes) -> None:
        path = self.folder / name
        mode = stat.S_IMODE(path.stat().st_mode)
        path.unlink()
        path.write_bytes(data)
        path.chmod(mode)

    def written(self) -> list[str]:
        """The files that are new or changed since the last `save` or `restore`."""
        return [name for name, stamp in self._changed() if stat.S_ISREG(stamp.mode)]

    def save(self) -> Image:
        store, entries = Path(tempfile.mkdtemp(dir=self._scratch)), {}
        for number, (name, stamp) in enumerate(_listed(self.folder)):
            saved = self._entries.get(name)
            if saved is None or saved.stamp != stamp:
                saved = _Saved(stamp, store / str(number))
                if not stat.S_ISDIR(stamp.mode):
                    shutil.copy2(self.folder / name, saved.path, follow_symlinks=False)
            entries[name] = saved
        self._entries = entries
        return Image(entries, store)

    def restore(self, image: Image) -> None:
        self._entries = image.entries
        for name, stamp in reversed(list(self._changed())):
            (shutil.rmtree if stat.S_ISDIR(stamp.mode) else os.unlink)(self.folder / name)
        for name, (stamp, saved) in image.entries.items():
            if stat.S_ISDIR(stamp.mode):
                (self.folder / name).mkdir(exist_ok=True)
            elif not os.path.lexists(self.folder / name):
                shutil.copy2(saved, self.folder / name, follow_symlinks=False)

    def _changed(self) -> Iterator[tuple[str, _Stamp]]:
        for name, stamp in _listed(self.folder):
            if name not in self._entries or self._entries[name].stamp != stamp:
                yield name, stamp

    def _fill(self) -> None:
        def is_left_out(entry: os.DirEntry[str]) -> bool:
            return entry.name in _NOT_COPIED or entry.path == str(self._scratch) or not os.access(entry, os.R_OK)

        entries = list(_listed(self._tree, is_left_out))
        needed, free = _COPIES_OF_ROOM * sum(stamp.size for _, stamp in entries), shutil.disk_usage(self._scratch).free
        if needed > free:
            message = f"its copies need {needed >> 20} MiB, and '{self._scratch.parent}' has {free >> 20}; set TMPDIR"
            raise OpariError(message, "no-room", str(self._tree))
        self.folder.mkdir(parents=True)
        for name, stamp in entries:
            if stat.S_ISDIR(stamp.mode):
                (self.folder / name).mkdir()
            elif stat.S_ISLNK(stamp.mode):
                (self.folder / name).symlink_to(self._link_target(self._tree / name))
            else:
                shutil.copy2(self._tree / name, self.folder / name)
        self.rewrite_texts(self.relocated)

    def _link_target(self, link: Path) -> Path:
        target = link.resolve()
        return self.folder / target.relative_to(self._tree) if is_within(target, self._tree) else target


def _from_home(path: str) -> list[str]:
    """How a shell command or a makefile may spell it."""
    home = os.environ.get("HOME", "").rstrip("/")
    if not home or not path.startswith(f"{home}/"):
        return []
    return [start + path[len(home) :] for start in ("~", "$HOME", "${HOME}", "$(HOME)", "$ENV{HOME}")]


def whole_path(path: str) -> bytes:
    """A pattern that does not match the path as a part of another name. It may follow a flag, as in `-I/src`."""
    return rb"(?:(?<![\w./+-])|(?<=-[A-Za-z]))" + re.escape(os.fsencode(path)) + rb"(?![\w.+-])"


def _listed(
    folder: Path, is_left_out: Callable[[os.DirEntry[str]], bool] = lambda entry: False, prefix: str = ""
) -> Iterator[tuple[str, _Stamp]]:
    """Folders come before what they hold. Pipes, sockets and devices are passed over."""
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if entry.is_symlink() or not is_left_out(entry)]
    for entry in entries:
        status = entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            yield prefix + entry.name, _Stamp(stat.S_IFDIR)
            yield from _listed(Path(entry.path), is_left_out, f"{prefix}{entry.name}/")
        elif stat.S_ISREG(status.st_mode) or entry.is_symlink():
            yield prefix + entry.name, _Stamp(status.st_mode, status.st_size, status.st_mtime_ns)
