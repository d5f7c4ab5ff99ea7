"""Names a file from the root of its project, so that an id does not depend on where the compiler runs."""

import os
from functools import cache

_BUILD_FILES = (
    "Makefile",
    "makefile",
    "GNUmakefile",
    "Makefile.am",
    "CMakeLists.txt",
    "meson.build",
    "fpm.toml",
    "opari-py.toml",
)
_VERSION_CONTROL = (".git", ".hg", ".svn")


def name_in_project(path: str, root: str | None = None) -> str:
    path = os.path.abspath(path)
    if root is None or not path.startswith(os.path.join(root, "")):
        root = project_root(os.path.dirname(path))
    return os.path.relpath(path, root)


@cache
def project_root(folder: str) -> str:
    """The outermost folder of the build that holds `folder`; else what it shares with the working folder."""
    root = None
    candidate = folder
    while candidate != os.path.dirname(candidate):
        if _holds(candidate, _BUILD_FILES):
            root = candidate
        elif root and not _holds(os.path.dirname(candidate), _BUILD_FILES):  # one plain folder may lie between
            break
        if _holds(candidate, _VERSION_CONTROL):
            break
        candidate = os.path.dirname(candidate)
    shared = os.path.commonpath((folder, os.getcwd()))
    return root or (folder if shared == os.sep else shared)


def _holds(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in names)
