"""Which files are the user's, and what reports call them."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_INSTALLED = ("site-packages", "dist-packages")
_STANDARD_LIBRARY = os.path.dirname(os.path.abspath(os.__file__)) + os.sep
_PACKAGES = tuple(f"{name}." for name in os.environ.get("OPARI_PY_PYTHON_PACKAGES", "").split(",") if name)
# By a mirror's path, the numbers of its lines that are probes.
probe_lines: dict[str, list[int]] = {}
# Each gives the name of the notebook's cell that a code's file name stands for, if it stands for one.
cell_namers: "list[Callable[[str], str | None]]" = []
_root = ""


def set_root(folder: str) -> None:
    global _root
    _root = os.path.join(os.path.realpath(folder), "")


# Taken at the start: the program may change its folder, and its files must keep their names.
set_root(os.environ.get("OPARI_PY_PYTHON_ROOT") or os.curdir)


def original_line(path: str, line: int) -> int:
    return line - sum(probe < line for probe in probe_lines.get(path, ()))


def is_installed(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY) or any(part in _INSTALLED for part in path.split(os.sep))


def is_wanted(module: str, path: str) -> bool:
    if module.partition(".")[0] == "opari_py":
        return False
    return f"{module}.".startswith(_PACKAGES) or not is_installed(path)


def file_name(path: str) -> str:
    """From the project's root; else from where Python imports it, so that no id depends on an absolute path."""
    for namer in cell_namers:
        if cell := namer(path):
            return cell
    if path.startswith("<"):
        return path
    path = os.path.realpath(path)
    if path.startswith(_root) and not is_installed(path):
        return path.removeprefix(_root)
    folders = [os.path.join(os.path.realpath(entry), "") for entry in sys.path if isinstance(entry, str)]
    names = [path.removeprefix(folder) for folder in folders if path.startswith(folder)]
    return min(names, key=len, default=os.path.basename(path))
