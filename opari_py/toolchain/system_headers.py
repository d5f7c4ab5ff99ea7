"""The system headers of a preprocessed source that hold directives, and which of those are to be measured."""

import os

from opari_py.precompiled import pattern
from opari_py.toolchain import process
from opari_py.toolchain.command import Command
from opari_py.toolchain.line_markers import EXECUTABLE_DIRECTIVE, Line, system_files

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from collections.abc import Iterable

# omp.h declares the lock routines, with a type before each.
_SIGNS = (
    EXECUTABLE_DIRECTIVE,
    rb"omp(?<!void omp)(?<!int omp)_(?:set|unset|test|init|destroy)_(?:nest_)?lock\w* ?\((?! ?omp_\w*lock_t ?\*)",
    rb"\[\[ ?(?:using omp ?:|omp ?::) ?(?:directive|sequence)",
)


def headers_with_directives(text: bytes) -> set[str]:
    """Each as its line markers spell it."""
    lines = (Line(text, sign.start()) for each in _SIGNS for sign in pattern(each).finditer(text))
    files = {line.file for line in lines}
    return files and files & system_files(text)


def matching(paths: "Iterable[str]", patterns: tuple[str, ...]) -> set[str]:
    """As in .gitignore, but a pattern may begin at any folder: a library lies elsewhere on each machine."""
    from opari_py.instrument.selection import matches

    def tails(path: str) -> "Iterable[str]":
        parts = os.path.abspath(path).split(os.sep)
        return (os.sep.join(parts[first:]) for first in range(1, len(parts)))

    return {path for path in paths if patterns and any(matches(patterns, tail, "") for tail in tails(path))}


def system_only_by_prefix(paths: set[str], command: Command, preprocessor: list[str], language: str) -> set[str]:
    """Those that lie in no system folder, if a header is forced on the source.

    CMake's precompiled header calls itself a system header, and the compiler then takes all that it includes for one.
    """
    if not paths or not any("-include" in word for option in command.options for word in option):
        return set()
    said = process.captured([*preprocessor, "-v", "-x", language, os.devnull]).stderr
    searched = {os.path.realpath(os.fsdecode(folder)) for folder in pattern(rb"(?m)^ (\S.*)$").findall(said)}
    named = (*command.values("-I"), *command.values("-iquote"), *os.environ.get("CPATH", "").split(os.pathsep))
    own = set(map(os.path.realpath, filter(None, named))) - set(map(os.path.realpath, command.values("-isystem")))

    def is_in_system_folder(path: str) -> bool:
        around = (folder for folder in searched if os.path.realpath(path).startswith(os.path.join(folder, "")))
        nearest = max(around, key=len, default=None)
        return nearest is not None and nearest not in own

    return {path for path in paths if searched and not is_in_system_folder(path)}
