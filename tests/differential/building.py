"""The compilers, and the ways in which a source gets from them to a program."""

import functools
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from support import OPARI_PY, sh

# As Score-P does: the lazy start of OPARI2's test library fails inside target regions.
_START_POMP2 = "void POMP2_Init(void);\n__attribute__((constructor)) static void start(void) { POMP2_Init(); }\n"
_PATIENCE_S = 900
# When an LLVM compiler crashes, naming the frames of its stack takes seconds.
_SETTINGS = {"LC_ALL": "C", "LLVM_DISABLE_SYMBOLIZATION": 1}
COMPILERS = {
    "gcc": {".c": "gcc", ".cpp": "g++", ".cc": "g++", ".f90": "gfortran", ".f": "gfortran"},
    "llvm": {".c": "clang-19", ".cpp": "clang++-19", ".cc": "clang++-19", ".f90": "flang-new-19", ".f": "flang-new-19"},
}
# Ways that record a run of ours, and all ways.
MEASURING = ("wrap", "mirror", "split")
WAYS = (*MEASURING, "pomp2", "patch")


class Refused(Exception):
    """A step of the build has failed. The argument is what it said."""


class Build(NamedTuple):
    """Makes the program `folder/way/app` of `folder/source`. `others` are objects and libraries without probes."""

    folder: Path
    source: str
    compiler: str
    flags: tuple[str, ...] = ("-fopenmp",)
    others: tuple[str, ...] = ()
    links: bool = True
    tool: tuple[str, ...] = (OPARI_PY,)

    def make(self, way):
        """Returns the folder of the program, and the tool's warnings. Raises Refused."""
        place = self.folder / way
        shutil.rmtree(place, ignore_errors=True)
        place.mkdir()
        shutil.copy(self.folder / self.source, place)
        return place, getattr(self, f"_{way}")(place)

    def _compile(self, place, *inputs, through=()):
        target = (*self.others, *_library_flags(self.compiler), "-lm", "-o", "app") if self.links else ("-c",)
        return _step(place, *through, self.compiler, *self.flags, *inputs, *target)

    def _plain(self, place):
        self._compile(place, self.source)
        return ""

    def _wrap(self, place):
        return self._compile(place, self.source, through=(*self.tool, "wrap"))

    def _split(self, place):
        return self._compile(place, self.source, through=(*self.tool, "wrap", "--split"))

    def _mirror(self, place):
        said = _step(place, *self.tool, "instrument", self.source, "-o", "mirror")
        self._compile(place, *_config("--cflags"), f"mirror/{self.source}", *(_config("--libs") if self.links else ()))
        return said

    def _pomp2(self, place):
        modified = f"modified{Path(self.source).suffix}"
        said = _step(place, *self.tool, "opari2", "--omp-task-untied=keep", self.source, modified)
        _step(place, self.compiler, *self.flags, "-c", modified)
        if self.links:
            (place / "start.c").write_text(_START_POMP2)
            _step(place, "sh", "-c", "nm modified.o | $(opari2-config --region-initialization) >> start.c")
            _step(place, "gcc", "-c", "start.c")
            self._compile(place, "modified.o", "start.o", "-lpomp")
        return said

    def _patch(self, place):
        patch = sh(*self.tool, "advise", "--source", self.source, "--no-remarks", "--patch", cwd=place, status=None)
        if patch.returncode:
            raise Refused(patch.stderr)
        if patch.stdout:
            (place / "changes.patch").write_text(patch.stdout)
            _step(place, "patch", "-p1", "-i", "changes.patch")
        self._compile(place, self.source)
        return patch.stderr


def gist(messages):
    return next((line for line in messages.splitlines() if "rror" in line), messages[-300:]).strip()


def _step(place, *command):
    try:
        done = sh(*command, cwd=place, status=None, timeout=_PATIENCE_S, **_SETTINGS)
    except subprocess.TimeoutExpired as error:
        raise Refused(str(error)) from None
    if done.returncode:
        raise Refused(done.stderr or f"{command[0]} exited with {done.returncode}")
    return done.stderr


@functools.cache
def _config(option):
    return tuple(shlex.split(sh(OPARI_PY, "config", option, cwd=Path.cwd()).stdout))


@functools.cache
def _library_flags(compiler):
    """Flang does not find its OpenMP library, and both of LLVM's compilers call the offload one without linking it."""
    libraries = Path(shutil.which(compiler)).resolve().parent.parent / "lib"
    offloading = f"-Wl,-rpath,{libraries},--push-state,--as-needed,-lomptarget,--pop-state"
    return (f"-L{libraries}", offloading) if "lang" in compiler else ()
