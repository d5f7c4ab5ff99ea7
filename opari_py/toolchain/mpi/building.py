"""Compiles the wrappers on first use, once for each MPI. Finding them again takes no compiler."""

import os
import re
from collections.abc import Callable

from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.fingerprints import fingerprint, instrumenter_fingerprint
from opari_py.toolchain import runtime_build
from opari_py.toolchain.command import Command
from opari_py.toolchain.mpi.asking import F08, FORTRAN, C, Libraries, driver_of, named_libraries
from opari_py.toolchain.runtime_build import run_tool

_ARCHIVE, _SHARED = "libopari_py_mpi.a", "libopari_py_mpi_for_python.so"
_MEMBERS = {C: "opari_py_mpi", FORTRAN: "opari_py_mpi_fortran", F08: "opari_py_mpi_f08"}


def mpi_link_flags(command: Command, libraries: Libraries) -> list[str]:
    """What goes before the runtime's flags. If the wrappers cannot be had, it warns, and the program goes without."""
    try:
        archive = _archive(libraries, driver_of(command))
    except OpariError as error:
        warn_unmeasured(error.diagnostic.message)
        return []
    named = named_libraries(command)
    # A library that stands before our archive answers Fortran's calls first, unless the wrappers are asked for.
    asking = "-Wl" + "".join(f",-u,{_MEMBERS[binding]}_anchor" for binding in (sorted(libraries) if named else [C]))
    files = [f"-Wl,{library}" if command.has("-x") and not library.startswith("-") else library for library in named]
    return [asking, f"-L{os.path.dirname(archive)}", "-lopari_py_mpi", *files]


def warn_unmeasured(cause: str) -> None:
    Diagnostic("warning", f"MPI calls are not measured: {cause}", "no-mpi").show()


def shared_wrappers(library: str) -> str:
    """The C wrappers and the runtime as a library to load ahead of MPI's."""

    def link(scratch: str) -> None:
        from opari_py.toolchain.mpi.finding import compiler_for

        (program, *options), _ = compiler_for(library, [], scratch)
        flags = ("-Wl,-u,opari_py_mpi_anchor", archive, *runtime_build.link_flags())
        run_tool([program, "-shared", *flags, *options, "-o", _SHARED], scratch)

    archive = _archive({C: library}, [])
    return _cached({C: library}, _SHARED, link)


def _archive(libraries: Libraries, driver: list[str]) -> str:
    return _cached(libraries, _ARCHIVE, lambda scratch: _build_archive(libraries, driver, scratch))


def _cached(libraries: Libraries, name: str, build: Callable[[str], None]) -> str:
    """A new MPI, even at the same path, has other libraries."""
    files = [(path, os.path.getsize(path), int(os.path.getmtime(path))) for path in sorted(libraries.values())]
    key = fingerprint((name, files, instrumenter_fingerprint()), [os.path.dirname(__file__)])
    return runtime_build.build_once(os.path.join(runtime_build.archive_folder(), f"mpi-{key}", name), build)


def _build_archive(libraries: Libraries, driver: list[str], scratch: str) -> None:
    from opari_py.toolchain.mpi import wrappers
    from opari_py.toolchain.mpi.finding import compiler_for, fortran_libraries

    mpicc, header = compiler_for(libraries[C], driver, scratch)
    calls = wrappers.declared_calls(header)
    bindings = libraries if len(libraries) > 1 else fortran_libraries(mpicc)
    objects = []
    for binding in (FORTRAN, F08):
        # MPICH's mpif.h and `use mpi` call the C functions, whose wrappers see more than a Fortran one can.
        is_wanted = binding in bindings and (binding == F08 or "is_open_mpi" in header)
        used = {C: libraries[C]} | ({binding: bindings[binding]} if is_wanted else {})
        defined = _profiling_names(bindings[binding]) if is_wanted else set()
        text = wrappers.fortran_text(calls, binding, defined, f"{_MEMBERS[binding]}_anchor")
        objects.append(_member(mpicc, used, _MEMBERS[binding], text))
    handwritten = "".join(f'#include "{os.path.basename(path)}"\n' for path in runtime_build.sources_in("mpi"))
    text = f"#define _GNU_SOURCE\n{handwritten}{wrappers.c_text(calls)}"
    runtime_build.make_archive(_ARCHIVE, [_member(mpicc, {C: libraries[C]}, _MEMBERS[C], text), *objects], scratch)


def _member(mpicc: list[str], libraries: Libraries, name: str, text: str) -> str:
    """Kept by itself, since the archives for one MPI's C and Fortran links share their members."""
    from opari_py.toolchain.mpi.wrappers import SOURCES

    def compile_text(scratch: str) -> None:
        with open(os.path.join(scratch, f"{name}.c"), "w") as file:
            file.write(text)
        flags = [*runtime_build.BUILD_FLAGS, *os.environ.get("OPARI_PY_RUNTIME_CFLAGS", "").split()]
        run_tool([*mpicc, *flags, f"-I{SOURCES}", *runtime_build.compile_flags(), "-c", f"{name}.c"], scratch)

    return _cached(libraries, f"{name}.o", compile_text)


def _profiling_names(library: str) -> set[str]:
    """From its table of symbols, which an archive and a shared library alike keep as plain strings."""
    with open(library, "rb") as file:
        return {name.decode() for name in re.findall(rb"pmpir?_\w+(?=\0)", file.read())}
