"""Where trials are built and run."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from opari_py import measurement
from opari_py.diagnostics import OpariError
from opari_py.measurement.model import Run
from opari_py.toolchain import runtime_build

_TRIALS = Path(__file__).with_name("trials")
_PATIENCE_S = 120
_FORTRAN = re.compile(r"fort|flang|ftn|if[xc]|f(77|9[05]|08)|xlf|nagfor")
_CXX = re.compile(r"\+\+|cxx|CC|icp[cx]")
# What a trial must not inherit from a run that the user has set up.
_RUN_SETTINGS = (
    "OPARI_PY_OUT",
    "OPARI_PY_RUN",
    "OPARI_PY_TRACE",
    "OPARI_PY_METRICS",
    "OPARI_PY_FILTER",
    "OPARI_PY_SAMPLE",
    "OPARI_PY_RANGES",
    "OMP_TOOL",
)


@dataclass(frozen=True, slots=True)
class Check:
    """`remedy` says what to install or change for more."""

    subject: str
    works: bool
    found: str
    remedy: str = ""


@dataclass(frozen=True, slots=True)
class Trial:
    """`run` is None if it was not built, failed, or recorded nothing; `complaint` then says why."""

    flags: tuple[str, ...]
    output: str = ""
    run: Run | None = None
    complaint: str = ""

    def said(self, word: str) -> list[str]:
        """The rest of each line of output that begins with that word."""
        return re.findall(rf"(?m)^ *{word} +(.*)", self.output)


class Bench:
    def __init__(self, compiler: list[str], folder: Path) -> None:
        path = shutil.which(compiler[0])
        if path is None:
            raise OpariError(f"cannot find the compiler '{compiler[0]}'", "no-compiler")
        self.compiler = [os.path.abspath(path), *compiler[1:]]
        self.folder = folder
        self.version = next(iter(self._call([self.compiler[0], "--version"]).stdout.strip().splitlines()), compiler[0])
        self.is_llvm = "clang" in self.version or "flang" in self.version
        self.openmp_flags: tuple[str, ...] | None = None
        self._runs = 0

    @property
    def library_folder(self) -> Path:
        """LLVM keeps its libraries where neither the linker nor the loader looks."""
        return Path(self.compiler[0]).resolve().parent.parent / "lib"

    @property
    def library_flags(self) -> tuple[str, ...]:
        return (f"-L{self.library_folder}", f"-Wl,-rpath,{self.library_folder}")

    def can_load(self, library: str) -> bool:
        """Whether the loader finds a library by this name alone."""
        return not self._call(
            [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", library]
        ).returncode

    def first_that_works(self, trial: str, choices: Iterable[tuple[str, ...]]) -> Trial:
        """The outcome with the first flags that give a run, or else with the last."""
        outcome = Trial((), complaint="no flag for it is known")
        for flags in choices:
            if (outcome := self.attempt(trial, flags)).run:
                break
        return outcome

    def attempt(self, trial: str, flags: tuple[str, ...], compiler: list[str] | None = None) -> Trial:
        """Builds a trial through the wrapper, in the compiler's language, and runs it."""
        compiler = compiler or self.compiler
        name = os.path.basename(compiler[0])
        suffix = ".F90" if _FORTRAN.search(name) else ".cpp" if _CXX.search(name) else ".c"
        shutil.copy(_TRIALS / f"{trial}{suffix.replace('pp', '')}", self.folder / f"{trial}{suffix}")
        wrap = [sys.executable, "-P", "-m", "opari_py", "wrap"]
        built = self._call([*wrap, *compiler, f"{trial}{suffix}", *flags, "-o", trial], OPARI_PY_FALLBACK="0")
        return Trial(flags, complaint=_complaint(built)) if built.returncode else self.run(trial, flags)

    def run(self, trial: str, flags: tuple[str, ...] = (), **settings: str) -> Trial:
        self._runs += 1
        folder = self.folder / f"run{self._runs}"
        done = self._call([f"./{trial}"], OPARI_PY_OUT=str(folder), OMP_WAIT_POLICY="passive", **settings)
        if done.returncode or not folder.exists():
            return Trial(flags, done.stdout, complaint=_complaint(done))
        return Trial(flags, done.stdout, measurement.load(folder))

    def build_listener(self, name: str, *flags: str) -> str:
        """Builds a tool that prints what it is told, and returns its path."""
        product = str(self.folder / name)
        source = str(_TRIALS / f"{os.path.splitext(name)[0]}.c")
        compiler = runtime_build.c_compiler(self.compiler, "", [])
        runtime_build.run_tool([*compiler, "-fPIC", *flags, source, "-o", product], str(self.folder))
        return product

    def _call(self, command: list[str], **settings: str) -> "subprocess.CompletedProcess[str]":
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_RUN_SETTINGS)}
        try:
            return subprocess.run(
                command,
                cwd=self.folder,
                env=inherited | settings,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_PATIENCE_S,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 1, "", f"it did not end within {_PATIENCE_S} s")
        except OSError as error:
            return subprocess.CompletedProcess(command, 1, "", error.strerror or str(error))


def _complaint(done: "subprocess.CompletedProcess[str]") -> str:
    lines = done.stderr.strip().splitlines()
    otherwise = lines[0] if lines else f"exit status {done.returncode}" if done.returncode else "nothing was recorded"
    return next((line for line in lines if "error" in line.lower()), otherwise).strip()
