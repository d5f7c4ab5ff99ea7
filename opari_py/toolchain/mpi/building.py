"""Compiles the wrappers on first use, once for each MPI."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable

from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.fingerprints import fingerprint, instrumenter_fingerprint
from opari_py.toolchain import runtime_build
from opari_py.toolchain.command import Command
from opari_py.toolchain.mpi.finding import fortran_script, mpi_libraries, mpicc_for
from opari_py.toolchain.runtime_build import run_tool

_ARCHIVE, _SHARED = "libopari_py_mpi.a", "libopari_py_mpi_for_python.so"
_BINDINGS = {"_": "opari_py_mpi_fortran", "_f08_": "opari_py_mpi_f08"}


def mpi_link_flags(command: Command) -> list[str]:
    """What goes before the runtime's flags. If the wrappers cannot be had, it warns, and the program goes without."""
    try:
        archive = _cached(mpicc_for(command), _ARCHIVE, _build_archive)
    except OpariError as error:
        warn_unmeasured(error.diagnostic.message)
        return []
    libraries = mpi_libraries(command)
    anchors = ["opari_py_mpi"]
    # A library that stands before our archive answers Fortran's calls first, unless the wrappers are asked for.
    anchors += [_BINDINGS["_"]] * any("mpifh" in name for name in libraries)
    anchors += [_BINDINGS["_f08_"]] * any("f08" in name or "fort" in name for name in libraries)
    asking = "-Wl" + "".join(f",-u,{anchor}_anchor" for anchor in anchors)
    files = [
        f"-Wl,{library}" if command.has("-x") and not library.startswith("-") else library for library in libraries
    ]
    return [asking, f"-L{os.path.dirname(archive)}", "-lopari_py_mpi", *files]


def warn_unmeasured(cause: str) -> None:
    Diagnostic("warning", f"MPI calls are not measured: {cause}", "no-mpi").show()


def shared_wrappers(mpicc: str) -> str:
    """The C wrappers and the runtime as a library to load ahead of MPI's."""
    archive = _cached(mpicc, _ARCHIVE, _build_archive)

    def link(mpicc: str, scratch: str) -> None:
        flags = ("-Wl,-u,opari_py_mpi_anchor", archive, *runtime_build.link_flags())
        run_tool([mpicc, "-shared", *flags, "-o", _SHARED], scratch)

    return _cached(mpicc, _SHARED, link)


def _cached(mpicc: str, name: str, build: Callable[[str, str], None]) -> str:
    """A new MPI, even at the same path, has another header."""
    values = (os.path.realpath(mpicc), _header(mpicc), instrumenter_fingerprint())
    product = os.path.join(
        runtime_build.archive_folder(), f"mpi-{fingerprint(values, [os.path.dirname(__file__)])}", name
    )
    return runtime_build.build_once(product, lambda scratch: build(mpicc, scratch))


def _header(mpicc: str) -> str:
    """mpi.h preprocessed, and a word that tells whose it is."""
    with tempfile.TemporaryDirectory(prefix="opari-py-") as folder:
        with open(os.path.join(folder, "header.c"), "w") as file:
            file.write("#include <mpi.h>\n#ifdef OPEN_MPI\nis_open_mpi OMPI_MAJOR_VERSION OMPI_MINOR_VERSION\n#endif\n")
        return run_tool([mpicc, "-E", "-P", "header.c"], folder)


def _build_archive(mpicc: str, scratch: str) -> None:
    from opari_py.toolchain.mpi import wrappers

    header = _header(mpicc)
    calls = wrappers.declared_calls(header)
    handwritten = "".join(f'#include "{os.path.basename(path)}"\n' for path in runtime_build.sources_in("mpi"))
    texts = {"opari_py_mpi": f"#define _GNU_SOURCE\n{handwritten}{wrappers.c_text(calls)}"}
    # MPICH's mpif.h and `use mpi` call the C functions, whose wrappers see more than a Fortran one can.
    wanted = ("_", "_f08_") if "is_open_mpi" in header else ("_f08_",)
    candidates = {
        target for binding in wanted for call in calls for _, target in wrappers.fortran_symbols(call, binding)
    }
    defined = _defined_for_fortran(mpicc, candidates, scratch)
    texts |= {
        name: wrappers.fortran_text(calls, binding, defined, f"{name}_anchor") for binding, name in _BINDINGS.items()
    }
    flags = [*runtime_build.BUILD_FLAGS, *os.environ.get("OPARI_PY_RUNTIME_CFLAGS", "").split()]
    for name, text in texts.items():
        with open(os.path.join(scratch, f"{name}.c"), "w") as file:
            file.write(text)
        run_tool([mpicc, *flags, f"-I{wrappers.SOURCES}", *runtime_build.compile_flags(), "-c", f"{name}.c"], scratch)
    runtime_build.make_archive(_ARCHIVE, [f"{name}.o" for name in texts], scratch)


def _defined_for_fortran(mpicc: str, candidates: set[str], scratch: str) -> set[str]:
    """Those that a Fortran program can link. The linker names the others."""
    script = fortran_script(mpicc)
    if script is None:
        return set()
    with open(os.path.join(scratch, "trial.c"), "w") as file:
        file.writelines(f"void {name}(void); void use_{name}(void) {{ {name}(); }}\n" for name in sorted(candidates))
        file.write("void pmpi_no_such_call_(void); void use_none(void) { pmpi_no_such_call_(); }\n")
    run_tool([mpicc, "-fPIC", "-c", "trial.c"], scratch)
    command = [script, "-shared", "-Wl,--no-undefined", "trial.o", "-o", "trial.so"]
    complaints = subprocess.run(
        command, cwd=scratch, capture_output=True, text=True, errors="replace", check=False
    ).stderr
    missing = set(re.findall(r"(?<!\w)pmpir?_\w+", complaints))
    # Without that name in it, the message is about something else, such as a missing Fortran compiler.
    return candidates - missing if "pmpi_no_such_call_" in missing and "too many errors" not in complaints else set()
