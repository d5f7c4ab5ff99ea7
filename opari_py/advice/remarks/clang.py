"""Runs clang's openmp-opt on a file, for the host and for a GPU that need not exist."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from glob import glob
from pathlib import Path

import yaml

from opari_py.toolchain.compile_commands import CompileCommand

VARIABLE = "OPARI_PY_CLANG"
DEFAULT_GPU = "sm_90"
PATIENCE_S = 300
_VERSIONED = re.compile(r"clang-(\d+)")
# OMP112 is made only if remarks are also asked for on stderr, where they do not heed #line.
_COMMON = (
    *("-O2", "-fopenmp", "-w", "-S", "-emit-llvm", "-fno-crash-diagnostics"),
    *("-Rpass-missed=openmp-opt", "-fsave-optimization-record", "-foptimization-record-passes=openmp-opt"),
)
_HOST = ("-mllvm", "-openmp-opt-enable-merging")
_DEVICE = ("--offload-device-only", "-nogpulib", "-mllvm", "-openmp-opt-verbose-remarks")
_KERNEL = re.compile(r"__omp_offloading_\w+_l(\d+)")
_ERROR = re.compile(r"(?m)^(?:(?P<file>.*?):\d+:\d+: )?.*?\berror: .*")


@dataclass(frozen=True, slots=True)
class Remark:
    """`file` is absolute, and None where clang names none. `kernel_line` is that of the target directive, or 0."""

    code: str
    text: str
    file: str | None
    line: int
    column: int
    kernel_line: int
    on_device: bool = False


class CompileError(Exception):
    """The message is clang's first error, and `file` the real path of the file that it is about."""

    def __init__(self, message: str, file: str | None = None) -> None:
        super().__init__(message)
        self.file = file


def find_clang() -> str | None:
    """The one that the environment names, else the newest on the path."""
    if named := os.environ.get(VARIABLE):
        return shutil.which(named)
    names = (name for folder in os.get_exec_path() for name in glob("clang-*", root_dir=folder))
    versions = sorted((int(match[1]) for name in names if (match := _VERSIONED.fullmatch(name))), reverse=True)
    return next(filter(None, map(shutil.which, (*(f"clang-{version}" for version in versions), "clang"))), None)


def host_remarks(clang: str, command: CompileCommand) -> list[Remark]:
    return _compile(clang, command, _HOST)


def device_remarks(clang: str, command: CompileCommand) -> list[Remark]:
    chosen = [flag.partition("=")[2].split(",")[0] for flag in command.words if flag.startswith("--offload-arch")]
    gpu = next((name for name in chosen if name != "native"), DEFAULT_GPU)
    flags = [f"--offload-arch={gpu}"]
    # State machines are rewritten only with the device's runtime in sight. The driver's own option wants CUDA for it.
    if library := _device_library(clang, gpu):
        flags += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", library]
    return [replace(each, on_device=True) for each in _compile(clang, command, (*flags, *_DEVICE))]


@cache
def _device_library(clang: str, gpu: str) -> str | None:
    name = f"libomptarget-{'nvptx' if gpu.startswith('sm_') else 'amdgpu'}-{gpu}.bc"
    found = subprocess.run([clang, f"-print-file-name={name}"], capture_output=True, text=True).stdout.strip()
    return found if os.path.isabs(found) else None


def _compile(clang: str, command: CompileCommand, for_target: tuple[str, ...]) -> list[Remark]:
    # Clang passes the bare name on to itself, and would then read it as a file of flags.
    if os.path.basename(command.file).startswith("@"):
        raise CompileError("its name begins with '@'")
    folder, flags = command.folder, [flag for flag in command.words if not flag.startswith("--offload-arch")]
    with tempfile.TemporaryDirectory(prefix="opari-py-") as scratch:
        try:
            done = subprocess.run(
                [
                    os.path.abspath(clang),
                    *flags,
                    *for_target,
                    *_COMMON,
                    "-o",
                    os.path.join(scratch, "out.ll"),
                    command.file,
                ],
                cwd=folder if os.path.isdir(folder) else scratch,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=PATIENCE_S,
            )
        except subprocess.TimeoutExpired:
            raise CompileError(f"no result after {PATIENCE_S} s") from None
        except (OSError, ValueError) as error:
            raise CompileError(str(error)) from None
        if done.returncode:
            first = _ERROR.search(done.stderr)
            file = os.path.realpath(os.path.join(folder, first["file"])) if first and first["file"] else None
            raise CompileError(first[0] if first else f"it exited with {done.returncode}", file)
        return [remark for record in Path(scratch).glob("*.yaml") for remark in _read(record, folder)]


def _read(record: Path, folder: str) -> Iterator[Remark]:
    try:
        entries = list(yaml.load_all(record.read_text(errors="replace"), yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise CompileError(f"its remarks cannot be read: {str(error).splitlines()[0]}") from None
    for entry in entries:
        if not (code := entry.get("Name", "")).startswith("OMP"):
            continue
        parts = (value for argument in entry.get("Args", ()) for key, value in argument.items() if key != "DebugLoc")
        place, kernel = entry.get("DebugLoc", {}), _KERNEL.match(entry.get("Function", ""))
        yield Remark(
            code,
            "".join(parts).removesuffix(f" [{code}]"),
            os.path.realpath(os.path.join(folder, place["File"])) if place else None,
            int(place.get("Line", 0)),
            int(place.get("Column", 0)),
            int(kernel[1]) if kernel else 0,
        )
