"""Writes the instrumented mirror of a tree, touching only what has changed."""

import fcntl
import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.files import PARTIAL_SUFFIX, replacing
from opari_py.git import refuse_committed_way_out
from opari_py.instrument.model import Outcome, Status
from opari_py.instrument.selection import Selection
from opari_py.model.progress import Progress
from opari_py.sources.manifest import Manifest, read_manifest
from opari_py.sources.stamp_cache import MirroredMember, StampCache, is_settled, source_stamp, stamp
from opari_py.sources.walking import Member, MemberKind, Tree
from opari_py.sources.workers import for_each


@dataclass(frozen=True, slots=True)
class Mirrored:
    written: int
    unchanged: int
    removed: int
    measured: int
    diagnostics: tuple[Diagnostic, ...]


def refuse_overlap(paths: tuple[str, ...], output: str) -> None:
    refuse_committed_way_out(output)
    target = os.path.join(os.path.realpath(output), "")
    for path in paths:
        if os.path.join(os.path.realpath(path), "").startswith(target):
            raise OpariError(
                f"the output folder is, or holds, the source '{path}'; choose another", "output-is-source", output
            )


def stale_names(tree: Tree, manifest: Manifest) -> list[str]:
    """What was written for sources that are gone. Sources that were not asked about this time are left."""
    current = {member.name for member in tree.members}
    is_whole = all(each.severity != "error" for each in tree.diagnostics)
    return sorted(name for name in manifest.names - current if is_whole and name.startswith(tree.folders))


def link_above(output: str, name: str) -> str | None:
    """The outermost link on the way to a member of the mirror. What lies beyond it is not the mirror's."""
    parts = name.split("/")
    folders = ("/".join(parts[:count]) for count in range(1, len(parts)))
    return next((folder for folder in folders if os.path.islink(os.path.join(output, folder))), None)


def outcome_of(member: Member, selection: Selection) -> Outcome | None:
    """None for a member that is copied unread."""
    if member.kind is not MemberKind.FILE or not member.language:
        return None
    # Imported here, so that a run with nothing to do never loads the scanners.
    from opari_py.instrument.pipeline import instrument
    from opari_py.sources.survey import read_source

    return instrument(read_source(member), selection)


def is_current(member: Member, outcome: Outcome | None, target: str) -> bool:
    if member.kind is MemberKind.LINK:
        return os.path.islink(target) and os.readlink(target) == member.link_target
    if member.kind is MemberKind.EMPTY_FOLDER:
        return os.path.isdir(target)
    if os.path.islink(target) or not os.path.isfile(target) or _is_executable(target) != _is_executable(member.path):
        return False
    if outcome is None:
        return filecmp.cmp(member.path, target, shallow=False)
    with open(target, "rb") as file:
        return file.read() == outcome.data


def write_mirror(
    tree: Tree, output: str, selection: Selection, jobs: int | None = None, progress: Progress | None = None
) -> Mirrored:
    os.makedirs(output, exist_ok=True)
    with _locked(output):
        before = read_manifest(output)
        manifest = before or Manifest()
        stale = stale_names(tree, manifest)
        names = manifest.names | {member.name for member in tree.members}
        if before:
            _refuse_to_replace_foreign_files(tree, manifest, stale, output, selection)
        if not before or not before.is_complete:
            _remove_partial_files(output)
        removed = sum(not link_above(output, name) for name in stale)
        cache = StampCache(output, selection)
        results = {member: result for member in tree.members if (result := cache.recall(member))}
        pending = [member for member in tree.members if member not in results]
        if pending or stale or before != Manifest(names):
            # Listed before they are written, so that an interrupted run leaves nothing unclaimed.
            Manifest(names, is_complete=False).write(output)
            for name in stale:
                _remove(output, name)
            done = for_each(partial(_mirror_member, output, selection), pending, jobs, progress)
            results |= zip(pending, done, strict=True)
            Manifest(names - set(stale)).write(output)
            cache.keep(results)
    written = sum(result.was_written for result in results.values())
    diagnostics = (*tree.diagnostics, *(each for member in tree.members for each in results[member].diagnostics))
    measured = sum(result.measured for result in results.values())
    return Mirrored(written, len(results) - written, removed, measured, diagnostics)


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some cluster file systems have no locks; each file is still replaced whole
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _refuse_to_replace_foreign_files(
    tree: Tree, manifest: Manifest, stale: list[str], output: str, selection: Selection
) -> None:
    for member in tree.members:
        target, link = os.path.join(output, member.name), link_above(output, member.name)
        # A link of ours that is stale is about to make way for a folder.
        if link and link not in stale:
            message = f"this is a link, and opari-py will not write '{member.name}' through it; remove it"
            raise OpariError(message, "foreign-output", os.path.join(output, link))
        if link or member.name in manifest.names or not os.path.lexists(target):
            continue
        was_our_folder = any(name.startswith(member.name + "/") for name in manifest.names)
        if not was_our_folder and not is_current(member, outcome_of(member, selection), target):
            message = f"opari-py did not write this file, and will not replace it with '{member.path}'"
            raise OpariError(message, "foreign-output", target)


def _remove_partial_files(output: str) -> None:
    for folder, _, names in os.walk(output):
        for name in names:
            if name.endswith(PARTIAL_SUFFIX):
                os.unlink(os.path.join(folder, name))


def _remove(output: str, name: str) -> None:
    """The member, and the folders that it leaves empty."""
    if link_above(output, name):
        return
    with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
        os.unlink(os.path.join(output, name))
        name = os.path.dirname(name)
    with suppress(OSError):
        while name:
            os.rmdir(os.path.join(output, name))
            name = os.path.dirname(name)


def _mirror_member(output: str, selection: Selection, member: Member) -> MirroredMember:
    target = os.path.join(output, member.name)
    try:
        before = source_stamp(member) if member.kind is MemberKind.FILE else None
        outcome = outcome_of(member, selection)
        is_new = not os.path.lexists(target)
        is_outdated = is_new or not is_current(member, outcome, target)
        if is_outdated:
            _write(member, outcome, target, is_new)
        stamps = (before, stamp(target)) if before and is_settled(before) else None
    except OSError as error:
        return MirroredMember(diagnostics=(member.unreadable(error),))
    measured = sum(entry.status is Status.MEASURED for entry in outcome.entries) if outcome else 0
    return MirroredMember(is_outdated, measured, outcome.diagnostics if outcome else (), stamps)


def _write(member: Member, outcome: Outcome | None, target: str, is_new: bool) -> None:
    if not os.path.isdir(folder := os.path.dirname(target)):
        os.makedirs(folder, exist_ok=True)
    if member.kind is not MemberKind.FILE:
        if not is_new:
            os.unlink(target)
        os.symlink(member.link_target, target) if member.kind is MemberKind.LINK else os.mkdir(target)
        return
    status = os.stat(member.path)
    with replacing(target, status.st_mode & 0o777 | 0o600) as file:
        if outcome:
            file.write(outcome.data)
        else:
            with open(member.path, "rb") as source:
                shutil.copyfileobj(source, file)
    if _is_executable(target) != bool(status.st_mode & 0o100):  # The rest of a replaced file's permissions stay.
        os.chmod(target, os.stat(target).st_mode & 0o666 | status.st_mode & 0o111)
    if is_new:  # a build that goes by times, as Automake's does, must find them in the same order
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _is_executable(path: str) -> bool:
    return bool(os.stat(path).st_mode & 0o100)
