"""Finds the Python files from which Pythran or Pyccel generated a source. Neither writes their names into it."""

import contextlib
import os
import re
from pathlib import Path

_PYTHRAN_MODULE = re.compile(rb"^\s*namespace __pythran_(\w+)", re.MULTILINE)
_PYCCEL_FOLDER = "__pyccel__"
_ANCESTORS = 3  # the compiler may be called through a script or two


def python_sources(path: str, data: bytes) -> list[Path]:
    """The likeliest first; none if the file is not generated."""
    generated = Path(path).absolute()
    if b"<pythonic/core.hpp>" in data[:4096] and (match := _PYTHRAN_MODULE.search(data)):
        name = f"{match[1].decode()}.py"
        modules = [*_named_by_caller("pythran"), generated.with_name(name), Path(name).absolute()]
        modules = [module for module in modules if module.is_file()][:1]
        # Pythran copies in the functions that a module imports from those beside it.
        beside = (other for module in modules for other in sorted(module.parent.glob("*.py")))
        return [*modules, *(other for other in beside if os.fsencode(f"__pythran_imported__{other.stem}$") in data)]
    parts = [part for part in generated.parts if not part.startswith(_PYCCEL_FOLDER)]
    if len(parts) < len(generated.parts):
        stems = (generated.stem, generated.stem.removeprefix("prog_"))
        modules = [module for module in _named_by_caller("pyccel") if module.stem in stems]
        modules += [Path(*parts).with_name(f"{stem}.py") for stem in stems]
        return [module for module in modules if module.is_file()][:1]
    return []


def _named_by_caller(tool: str) -> list[Path]:
    """The Python files on the command line of the nearest process above this one that is that tool."""
    process = Path(f"/proc/{os.getppid()}")
    with contextlib.suppress(OSError):
        for _ in range(_ANCESTORS):
            words = os.fsdecode((process / "cmdline").read_bytes()).split("\0")
            if any(os.path.basename(word).partition(".")[0] == tool for word in words[:3]):
                return [(process / "cwd").readlink() / word for word in words if word.endswith(".py")]
            process = Path("/proc", (process / "stat").read_text(errors="replace").rpartition(") ")[2].split()[1])
    return []
