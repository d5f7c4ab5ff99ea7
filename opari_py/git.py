"""Asks git about a repository that may be a stranger's, whose configuration can name programs to run."""

import os
import subprocess
from functools import cache
from typing import IO

from opari_py.diagnostics import OpariError
from opari_py.files import is_within, repository_of

# Reading the index starts the file monitor, and a partial clone fetches what it lacks through a transport command.
# Filters and hooks run only when the working tree or the index is written, which no caller asks for.
_COMMAND = ("git", "--no-pager", "-c", "core.fsmonitor=")
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}


def ask_git(*arguments: str, folder: str | None = None, text: bytes = b"", into: IO[bytes] | None = None) -> bytes:
    """Its output, unless that goes `into` a file. Raises OSError or CalledProcessError."""
    done = subprocess.run(
        [*_COMMAND, *arguments],
        cwd=folder,
        env=os.environ | _ENVIRONMENT,
        input=text,
        stdout=into or subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        check=True,
    )
    return done.stdout or b""


@cache
def committed_paths(folder: str) -> frozenset[str]:
    """The files below `folder` that are in git's index, and the folders that lead to them."""
    try:
        listing = ask_git("ls-files", "-z", "--cached", folder=folder)
    except (OSError, subprocess.CalledProcessError):
        return frozenset()
    names = [name.split("/") for name in os.fsdecode(listing).split("\0") if name]
    return frozenset(os.path.join(folder, *parts[: count + 1]) for parts in names for count in range(len(parts)))


def is_committed_way_out(link: str) -> bool:
    """Whether a link came with a repository, and leads out of its working tree."""
    folder = os.path.realpath(os.path.dirname(link) or os.curdir)
    top = repository_of(folder)
    return bool(
        top and not is_within(link, top) and os.path.join(folder, os.path.basename(link)) in committed_paths(top)
    )


def refuse_committed_way_out(named: str | os.PathLike[str]) -> None:
    """Whoever wrote the branch chose where such a link leads, not the user who names it."""
    path = os.path.join(os.getcwd(), named)
    while path != os.path.dirname(path):
        if os.path.islink(path) and is_committed_way_out(path):
            message = f"a committed link leads out of the repository; if you mean it, name '{os.path.realpath(named)}'"
            raise OpariError(message, "outside-link", os.fspath(named))
        path = os.path.dirname(path)
