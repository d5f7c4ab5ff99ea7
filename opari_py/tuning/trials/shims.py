"""Gives any build probes, by putting a script of each compiler's name first on its path."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from opari_py.toolchain.families import Family
from opari_py.toolchain.identifying import family_by_name
from opari_py.tuning.trials.working_copy import whole_path

_OF_ANY_FAMILY = re.compile(
    r"(?:cc|c\+\+|CC|ftn|f77|f95|mpi(?:cc|cxx|c\+\+|CC|f77|f90|fort|i(?:cx|cpx|fx|cc|cpc|fort)))(?:\.\w+)?"
)
_SCRIPT = r"""#!/bin/sh
for word; do printf '%s\0%s\0' "$PWD" "$word"; done >> {log}
PATH=${{PATH#{own_place}}}
exec {wrapped} "$@"
"""


class Shims:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir()
        self._log = folder / "arguments"
        self._log.touch()
        self._of_path: dict[bytes, bytes] = {}
        for number, place in enumerate(filter(os.path.isdir, dict.fromkeys(os.get_exec_path()))):
            for compiler in (path for path in Path(place).absolute().iterdir() if _is_compiler(path)):
                shim = folder / compiler.name
                if shim.exists():  # hidden by one earlier on the path, but a build may give its whole path
                    shim = folder / str(number) / compiler.name
                self._write(shim, compiler)
        self._paths = re.compile(b"|".join(whole_path(os.fsdecode(path)) for path in self._of_path) or rb"(?!)")

    def in_place_of_compilers(self, data: bytes) -> bytes:
        """For a build that names a compiler by its whole path, as the files of CMake do."""
        return self._paths.sub(lambda path: self._of_path[path[0]], data)

    def arguments(self) -> Iterator[Path]:
        """All that the compilers have been given, each taken for a path."""
        words = os.fsdecode(self._log.read_bytes()).split("\0")
        return map(Path, words[::2], words[1::2])

    def _write(self, shim: Path, compiler: Path) -> None:
        wrapped = shlex.join((sys.executable, "-P", "-m", "opari_py", "wrap", "--iterations", str(compiler)))
        shim.parent.mkdir(exist_ok=True)
        own_place, log = shlex.quote(f"{self.folder}:"), shlex.quote(str(self._log))
        shim.write_bytes(os.fsencode(_SCRIPT.format(own_place=own_place, log=log, wrapped=wrapped)))
        shim.chmod(0o700)
        self._of_path[os.fsencode(compiler)] = os.fsencode(shim)


def _is_compiler(path: Path) -> bool:
    has_the_name = bool(_OF_ANY_FAMILY.fullmatch(path.name)) or family_by_name(path.name) is not Family
    return has_the_name and path.is_file() and os.access(path, os.X_OK)
