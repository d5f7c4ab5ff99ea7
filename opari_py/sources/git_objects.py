"""Copies a git revision out of the object store.

A checkout would run the filters, hooks and monitors that the repository's configuration names, and would follow a
name such as `..` in a tree. So git only lists and prints objects, and the files are written here.
"""

import os
import subprocess
from typing import BinaryIO, NamedTuple

from opari_py.diagnostics import OpariError

_LINK_MODE = b"120000"
# Without a protocol, a partial clone cannot fetch what it lacks through a command that its configuration names.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
_GIT = ("git", "--no-pager", "-c", "core.fsmonitor=false")


class _Blob(NamedTuple):
    mode: bytes
    id: bytes
    name: str


def copy_revision(revision: str, folder: str) -> str:
    """Returns the place in the copy that matches the working folder. `REVISION:PATH` names a part of a revision."""
    work = os.path.join(folder, "tree", "")
    os.makedirs(os.path.join(work, ".git"))  # ends the search for settings
    try:
        tree = _git("rev-parse", "--verify", "--end-of-options", revision).decode().strip()
        blobs = _blobs(_git("ls-tree", "-r", "-z", "--full-tree", "--end-of-options", tree))
        prefix = os.fsdecode(_git("rev-parse", "--show-prefix")).removesuffix("\n")
    except (OSError, subprocess.CalledProcessError):
        raise OpariError("no such file, folder or git revision", "no-input", revision) from None
    with open(os.path.join(folder, "objects"), "w+b") as objects:
        wanted = b"".join(blob.id + b"\n" for blob in blobs)
        command, environment = [*_GIT, "cat-file", "--batch"], os.environ | _ENVIRONMENT
        subprocess.run(command, input=wanted, stdout=objects, stderr=subprocess.DEVNULL, env=environment)
        objects.seek(0)
        _write(blobs, objects, work, revision)
    return work if ":" in revision else os.path.join(work, prefix)


def _git(*arguments: str) -> bytes:
    return subprocess.run([*_GIT, *arguments], capture_output=True, check=True, env=os.environ | _ENVIRONMENT).stdout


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
    leaving = [
        path for path in links if not os.path.realpath(path).startswith(os.path.join(os.path.realpath(work), ""))
    ]
    for path in filter(os.path.islink, leaving):
        os.unlink(path)
