"""Asks a compiler which MPI it links, by having its linker name the files that define MPI_Init's twins."""

import os

from opari_py.fingerprints import fingerprint
from opari_py.precompiled import pattern
from opari_py.resources import cache_folder
from opari_py.toolchain.command import Command
from opari_py.toolchain.runtime_build import tool_environment

C, FORTRAN, F08 = "c", "_", "_f08_"
_BINDING_OF = {"PMPI_Init": C, "pmpi_init_": FORTRAN, "pmpi_init_f08_": F08, "pmpir_init_f08_": F08}
# As GNU ld, gold, lld and mold put it. An archive is followed by its member.
_DEFINITION = r"(?m)^(?:\S+: )?(.+?)(?:\([^()]*\))?: (?:shared )?definition of (\w+)$"
_LIBRARY = r"(?:lib|-l|-l:lib)mpi(?:ch)?(?:fort|f90|cxx)?(?:_\w+)?(?:\.(?:a|so[.\d]*))?"
# Options that choose the machine or the linker, or among a driver's MPI libraries, as -static_mpi and -mpi-abi do.
_CHOOSES_LIBRARY = r"-m32|-fuse-ld=.*|--(?:target|sysroot)=.*|-(?![DILUlo])(?:\w+_|[qM])?mpi(?:[-_]\w+)?"
# Variables that may change what a driver links. Cray's reads those that its modules set.
_STEERS_DRIVER = r"PATH|LOADEDMODULES|(?:PE_|CRAY|HDF5_|SPACK_).*|.*MPI.*|.*(?:CC|CXX|FC)"

# For each binding that a link has, the file with its functions.
Libraries = dict[str, str]


def named_libraries(command: Command) -> list[str]:
    """The MPI libraries that the command names itself, as CMake and Meson do."""
    words = [*(each.path for each in command.inputs), *(f"-l{name}" for name in command.values("-l"))]
    words += (word for word in command.linker_words if word.startswith("-l"))
    return [word for word in words if "mpi" in word and pattern(_LIBRARY).fullmatch(os.path.basename(word))]


def driver_of(command: Command) -> list[str]:
    """The compiler, with the options that bear on which MPI it links."""
    chosen = (option[0] for option in command.options if len(option) == 1)
    return [command.compiler, *(option for option in chosen if pattern(_CHOOSES_LIBRARY).fullmatch(option))]


def libraries_of(command: Command) -> Libraries:
    """Empty if the command links no MPI, as most do not.

    Only that answer is kept. If it goes stale, the run says that MPI was not measured; a stale library would get
    another MPI's wrappers, and crash the program.
    """
    driver = driver_of(command)
    if named := named_libraries(command):
        folders = (word for word in command.linker_words if word.startswith("-L") and word != "-L")
        return libraries_linked([*driver, *(f"-L{folder}" for folder in command.values("-L")), *folders, *named])
    memo = _memo_for(driver)
    if memo and os.path.exists(memo):
        return {}
    libraries, has_linked = _try_link(driver)
    if memo and has_linked and not libraries:
        os.close(os.open(memo, os.O_WRONLY | os.O_CREAT, 0o600))
    return libraries


def _memo_for(driver: list[str]) -> str | None:
    places = [""] if os.sep in driver[0] else os.get_exec_path()
    path = next(filter(os.path.isfile, (os.path.join(place, driver[0]) for place in places)), None)
    folder = cache_folder("without-mpi")
    if not (path and folder):
        return None
    steers = pattern(_STEERS_DRIVER).fullmatch
    status, variables = os.stat(path), sorted(item for item in os.environ.items() if steers(item[0]))
    return os.path.join(folder, fingerprint((os.path.abspath(path), status.st_mtime_ns, driver, variables)))


def libraries_linked(words: list[str]) -> Libraries:
    return _try_link(words)[0]


def _try_link(words: list[str]) -> tuple[Libraries, bool]:
    """Links an empty shared library. What the linker found holds even if that fails, as it may with a static MPI."""
    import subprocess
    import tempfile

    asking = [f"--{verb}={symbol}" for symbol in _BINDING_OF for verb in ("undefined", "trace-symbol")]
    with tempfile.TemporaryDirectory(prefix="opari-py-") as scratch:
        # Without -lc, gfortran finds that it has no input.
        trial = ["-shared", *(word for each in asking for word in ("-Xlinker", each)), *words[1:], "-lc"]
        try:
            done = subprocess.run(
                [words[0], *trial, "-o", os.path.join(scratch, "trial.so")],
                env={**tool_environment(), "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                check=False,
            )
        except OSError:
            return {}, False
    found = reversed(pattern(_DEFINITION).findall(os.fsdecode(done.stdout)))
    libraries = {_BINDING_OF[name]: os.path.realpath(path) for path, name in found if name in _BINDING_OF}
    return libraries if os.path.isfile(libraries.get(C, "")) else {}, done.returncode == 0
