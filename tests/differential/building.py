"""The ways in which a source becomes a program."""

import functools
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from support import OPARI_PY, sh

from differential.compilers import Compiler

# As Score-P does: the lazy start of OPARI2's test library fails inside target regions.
_START_POMP2 = "void POMP2_Init(void);\n__attribute__((constructor)) static void start(void) { POMP2_Init(); }\n"
_PATIENCE_S = 900
# When an LLVM compiler crashes, naming the frames of its stack takes seconds.
_SETTINGS = {"LC_ALL": "C", "LLVM_DISABLE_SYMBOLIZATION": 1}


class Refused(Exception):
    """A step of the build has failed. The argument is what it said."""


class Build(NamedTuple):
    """Makes the program `folder/way/app` of `folder/source`. `others` are objects and libraries without probes."""

    folder: Path
    source: str
    compiler: Compiler
    flags: tuple[str, ...] = ()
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
        target = (*self.others, *self.compiler.libraries, "-lm", "-o", "app") if self.links else ("-c",)
        return _step(place, *through, *self._command, *inputs, *target)

    @property
    def _command(self):
        return self.compiler.command, *self.compiler.openmp, *self.flags

    def _plain(self, place):
        self._compile(place, self.source)
        return ""

    _libraries = _plain

    def _wrap(self, place):
        return self._compile(place, self.source, through=(*self.tool, "wrap"))

    def _split(self, place):
        return self._compile(place, self.source, through=(*self.tool, "wrap", "--split"))

    def _mirror(self, place):
        said = _step(place, *self.tool, "instrument", self.source, "-o", "mirror")
        libraries = _config("--libs", self.compiler) if self.links else ()
        self._compile(place, *_config("--cflags", self.compiler), f"mirror/{self.source}", *libraries)
        return said

    def _pomp2(self, place):
        modified = f"modified{Path(self.source).suffix}"
        said = _step(place, *self.tool, "opari2", "--omp-task-untied=keep", self.source, modified)
        headers = ("-idirafter", "/usr/include") if self.compiler.front_end in ("gcc", "clang") else ()
        _step(place, *self._command, *headers, "-c", modified)
        if self.links:
            (place / "start.c").write_text(_START_POMP2)
            _step(place, "sh", "-c", "nm modified.o | $(opari2-config --region-initialization) >> start.c")
            _step(place, "gcc", "-c", "start.c")
            self._compile(place, "modified.o", "start.o", _pomp2_library())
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
def _config(option, compiler):
    return tuple(shlex.split(sh(OPARI_PY, "config", option, "--compiler", compiler.command, cwd=Path.cwd()).stdout))


@functools.cache
def _pomp2_library():
    """By its path, since a compiler with a system root of its own does not look in the system's folders."""
    return sh("gcc", "-print-file-name=libpomp.a", cwd=Path.cwd()).stdout.strip()
