"""Remembers which files of a mirror are up to date.

It holds times and inode numbers, so it lives in the user's cache: the mirror's own bytes stay reproducible.
"""

import os
import pickle
import time
from contextlib import suppress
from hashlib import blake2b
from typing import NamedTuple

from opari_py.diagnostics import Diagnostic
from opari_py.files import write_atomically
from opari_py.fingerprints import instrumenter_fingerprint
from opari_py.instrument.selection import Selection
from opari_py.languages import kinds
from opari_py.resources import cache_folder
from opari_py.sources.walking import Member

# A file may change again within one tick of a coarse clock.
_SETTLED_NS = 2_000_000_000

Stamp = tuple[int, ...]


class MirroredMember(NamedTuple):
    """Of mirroring one member. `stamps` are the source's and the copy's, if they can be trusted."""

    was_written: bool = False
    measured: int = 0
    diagnostics: tuple[Diagnostic, ...] = ()
    stamps: tuple[Stamp, Stamp] | None = None


def stamp(path: str) -> Stamp:
    status = os.stat(path)
    return (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)


def source_stamp(member: Member) -> Stamp:
    """Of all on disk that decides its copy."""
    return (*stamp(member.path), member.language == kinds.PYTHON and kinds.has_pythran_exports(member.path))


def is_settled(source: Stamp) -> bool:
    return time.time_ns() - source[0] > _SETTLED_NS


class StampCache:
    def __init__(self, output: str, selection: Selection) -> None:
        self.output = output
        folder = cache_folder("mirrors")
        name = blake2b(os.fsencode(os.path.realpath(output)), digest_size=12).hexdigest()
        self.path = folder and os.path.join(folder, name)
        self.key = (instrumenter_fingerprint(), selection)
        self.results: dict[Member, MirroredMember] = {}
        with suppress(Exception), open(self.path or os.devnull, "rb") as file:  # any damage means working afresh
            key, results = pickle.load(file)
            self.results = results if key == self.key else {}

    def recall(self, member: Member) -> MirroredMember | None:
        result = self.results.get(member)
        with suppress(OSError):
            if result and result.stamps == (source_stamp(member), stamp(os.path.join(self.output, member.name))):
                return result._replace(was_written=False)
        return None

    def keep(self, results: dict[Member, MirroredMember]) -> None:
        kept = {member: result for member, result in results.items() if result.stamps}
        if self.path:
            with suppress(OSError):
                write_atomically(self.path, pickle.dumps((self.key, kept)))
