"""How much a repository's mirror changes with its sources: `python -m benchmarks.mirror_changes REPOSITORY`.

It takes the latest commits that change a file with probes, instruments both versions of each such file with the default
settings, and counts the lines that `git diff` adds and removes. Other files are copied, and are left out of both sums.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from opari_py.instrument.model import Source
from opari_py.instrument.pipeline import instrument
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import language_of

_FILE_MODE = b"100"


class Change(NamedTuple):
    """Changed lines of one commit."""

    commit: str
    source: int
    mirror: int


def git(repository: str, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", repository, *arguments], capture_output=True, check=True).stdout


@lru_cache(maxsize=4096)
def versions(repository: str, name: str, language: str, blob: str | None) -> tuple[bytes, bytes]:
    """A source and its mirror. Without a `blob` the file does not exist."""
    data = git(repository, "cat-file", "blob", blob) if blob else b""
    return data, instrument(Source(name, data, language), Selection()).data


def changed_lines(old: bytes, new: bytes) -> int:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "old").write_bytes(old)
        Path(folder, "new").write_bytes(new)
        command = ["git", "diff", "--no-index", "--text", "--unified=0", "--diff-algorithm=myers", "old", "new"]
        patch = subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout
    return sum(line.startswith((b"+", b"-")) for line in patch.partition(b"\n@@")[2].split(b"\n"))


def changes(repository: str, revision: str) -> Iterator[Change]:
    """Along the first parents, the latest first. A renamed file counts as removed and added."""
    for line in git(repository, "rev-list", "--first-parent", "--parents", revision).decode().splitlines():
        commit, *parents = line.split()
        fields = git(repository, "diff-tree", "-r", "-z", parents[0], commit).split(b"\0") if parents else []
        source = mirror = 0
        for status, path in zip(fields[::2], fields[1::2], strict=False):
            name = os.fsdecode(path)
            if not (language := language_of(name)):
                continue
            words = status.removeprefix(b":").split()
            (old, old_mirror), (new, new_mirror) = (
                versions(repository, name, language, blob.decode() if mode.startswith(_FILE_MODE) else None)
                for mode, blob in zip(words[:2], words[2:4], strict=True)
            )
            if old != old_mirror or new != new_mirror:
                source += changed_lines(old, new)
                mirror += changed_lines(old_mirror, new_mirror)
        if source:
            yield Change(commit, source, mirror)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("--revision", default="HEAD")
    parser.add_argument("--commits", type=int, default=50)
    options = parser.parse_args()
    found = list(islice(changes(options.repository, options.revision), options.commits))
    if not found:
        raise SystemExit("no commit changes a file with probes")
    print("commit      source  mirror")
    for change in found:
        print(f"{change.commit[:10]}{change.source:8}{change.mirror:8}")
    source, mirror = sum(each.source for each in found), sum(each.mirror for each in found)
    ratios = [each.mirror / each.source for each in found]
    print(f"{len(found)} commits change {source:,} lines of source and {mirror:,} of the mirror: {mirror / source:.2f}")
    print(f"for one commit, the median is {statistics.median(ratios):.2f} and the largest {max(ratios):.2f}")


if __name__ == "__main__":
    main()
