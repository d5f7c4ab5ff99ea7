"""Compares a mirror with what would be written. Writes nothing."""

import difflib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path

from opari_py.diagnostics import Diagnostic
from opari_py.instrument.model import Outcome
from opari_py.instrument.selection import Selection
from opari_py.model.progress import Progress
from opari_py.sources.manifest import Manifest, read_manifest
from opari_py.sources.mirror import is_current, link_above, outcome_of, stale_names
from opari_py.sources.walking import MANIFEST, Member, MemberKind, Tree
from opari_py.sources.workers import for_each


@dataclass(frozen=True, slots=True)
class MirrorDifference:
    """`action` is what `instrument` would do to the file: create, update or remove."""

    path: str
    action: str
    patch: bytes


@dataclass(frozen=True, slots=True)
class Checked:
    differences: tuple[MirrorDifference, ...]
    diagnostics: tuple[Diagnostic, ...]


def check_mirror(
    tree: Tree,
    output: str,
    selection: Selection,
    *,
    patches: bool,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Checked:
    manifest = read_manifest(output) if os.path.exists(os.path.join(output, MANIFEST)) else None
    results = for_each(partial(_check, output, selection, patches), tree.members, jobs, progress)
    differences = [each for result in results for each in result.differences]
    for name in stale_names(tree, manifest or Manifest()):
        if os.path.lexists(path := os.path.join(output, name)) and not link_above(output, name):
            patch = _patch(path, _contents(path), None) if patches else b""
            differences.append(MirrorDifference(path, "remove", patch))
    diagnostics = (each for result in results for each in result.diagnostics)
    return Checked(tuple(differences), (*tree.diagnostics, *diagnostics))


def _check(output: str, selection: Selection, patches: bool, member: Member) -> Checked:
    target = os.path.join(output, member.name)
    try:
        outcome = outcome_of(member, selection)
        diagnostics = outcome.diagnostics if outcome else ()
        exists = os.path.lexists(target) and not link_above(output, member.name)
        # Version control keeps no empty folder, so a committed mirror may lack one.
        if member.kind is MemberKind.EMPTY_FOLDER or (exists and is_current(member, outcome, target)):
            return Checked((), diagnostics)
        patch = b""
        if patches and not member.is_outside:
            patch = _patch(target, _contents(target) if exists else None, _wanted(member, outcome))
    except OSError as error:
        return Checked((), (member.unreadable(error),))
    return Checked((MirrorDifference(target, "update" if exists else "create", patch),), diagnostics)


def _wanted(member: Member, outcome: Outcome | None) -> bytes:
    if member.kind is MemberKind.LINK:
        return os.fsencode(member.link_target)
    return outcome.data if outcome else Path(member.path).read_bytes()


def _contents(path: str) -> bytes | None:
    """Of a link, where it leads, as in git's diffs."""
    if os.path.islink(path):
        return os.fsencode(os.readlink(path))
    return Path(path).read_bytes() if os.path.isfile(path) else None


def _patch(path: str, old: bytes | None, new: bytes | None) -> bytes:
    names = [os.fsencode(os.devnull if side is None else path) for side in (old, new)]
    if any(b"\0" in side for side in (old, new) if side):
        return b"Binary files %b and %b differ\n" % (names[0], names[1])
    before, after = (BytesIO(side or b"").readlines() for side in (old, new))
    return joined_diff(difflib.diff_bytes(difflib.unified_diff, before, after, names[0], names[1]))


def joined_diff(lines: Iterable[bytes]) -> bytes:
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
