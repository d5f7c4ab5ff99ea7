"""Copies a git revision out of the object store, and puts commits in order.

A checkout would run the filters, hooks and monitors that the repository's configuration names, and would follow a
name such as `..` in a tree. So git only lists and prints objects, and the files are written here.
"""

import os
import re
import subprocess
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from opari_py.diagnostics import OpariError
from opari_py.files import is_within
from opari_py.git import ask_git

_LINK_MODE = b"120000"


class _Blob(NamedTuple):
    mode: bytes
    id: bytes
    name: str


def copy_revision(revision: str, folder: str) -> str:
    """Returns the place in the copy that matches the working folder. `REVISION:PATH` names a part of a revision."""
    work = os.path.join(folder, "tree", "")
    os.makedirs(os.path.join(work, ".git"))  # ends the search for settings
    try:
        tree = ask_git("rev-parse", "--verify", "--end-of-options", revision).decode().strip()
        blobs = _blobs(ask_git("ls-tree", "-r", "-z", "--full-tree", "--end-of-options", tree))
        prefix = os.fsdecode(ask_git("rev-parse", "--show-prefix")).removesuffix("\n")
    except (OSError, subprocess.CalledProcessError):
        raise OpariError("no such file, folder or git revision", "no-input", revision) from None
    with open(os.path.join(folder, "objects"), "w+b") as objects:
        with suppress(subprocess.CalledProcessError):  # The first object that is missing gets the blame.
            ask_git("cat-file", "--batch", text=b"".join(blob.id + b"\n" for blob in blobs), into=objects)
        objects.seek(0)
        _write(blobs, objects, work, revision)
    return work if ":" in revision else os.path.join(work, prefix)


def is_commit_hash(text: str) -> bool:
    """A run's commit is anybody's text, and git must take it for nothing else."""
    return bool(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text))


def subjects_in_order(commits: set[str]) -> dict[str, str]:
    """Of those that the working folder's repository has: each after its ancestors, and otherwise by date."""
    hashes = sorted(filter(is_commit_hash, commits))
    try:
        listing = ask_git(
            "rev-list", "--ignore-missing", "--date-order", "--reverse", "--pretty=oneline", *hashes, "--"
        )
    except (OSError, subprocess.CalledProcessError):
        return {}
    lines = (line.partition(" ") for line in listing.decode(errors="replace").split("\n"))
    return {commit: subject for commit, _, subject in lines if commit in commits}


def _blobs(listing: bytes) -> list[_Blob]:
    """Submodules are left out, and so are names that git itself would not check out."""
    blobs = []
    for row in filter(None, listing.split(b"\0")):
        about, _, name = row.partition(b"\t")
        mode, kind, id = about.split()
        if kind == b"blob" and {b"", b".", b"..", b".git"}.isdisjoint(name.split(b"/")):
            blobs.append(_Blob(mode, id, os.fsdecode(name)))
    return blobs


def _write(blobs: list[_Blob], objects: BinaryIO, work: str, revision: str) -> None:
    links = {}
    for blob in blobs:
        header = objects.readline().split()
        if len(header) != 3:
            message = f"the repository lacks the contents of '{blob.name}'; clone it without --filter"
            raise OpariError(message, "no-input", revision)
        data, path = objects.read(int(header[2]) + 1)[:-1], os.path.join(work, blob.name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if blob.mode == _LINK_MODE:
            links[path] = os.fsdecode(data.partition(b"\0")[0])
        else:
            with open(path, "wb") as file:
                file.write(data)
    # Links come after all files and folders, so that nothing is written through one.
    for path, target in links.items():
        if target and not os.path.lexists(path):
            os.symlink(target, path)
    for path in [path for path in links if os.path.islink(path) and not is_within(path, work)]:
        os.unlink(path)
