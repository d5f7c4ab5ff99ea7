"""Builds the C runtime on first use, and says how to compile and link against it.

The wrapper imports this for every file, so whatever only a build needs is imported there.
"""

import os

from opari_py.diagnostics import OpariError
from opari_py.fingerprints import fingerprint
from opari_py.precompiled import pattern
from opari_py.resources import PACKAGE, cache_folder
from opari_py.toolchain.process import OWN_BUILD

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from collections.abc import Callable

RUNTIME = os.path.join(PACKAGE, "runtime")
INCLUDE = os.path.join(RUNTIME, "include")
# The archive's members, each with its folders. An anchor brings in a whole member.
MEMBERS = {
    "opari_py_core": ("core",),
    "opari_py_symbols": ("symbols",),
    "opari_py_functions": ("functions",),
    "opari_py_devices": ("devices", "ompt", "openacc"),
    "opari_py_static_link": ("static_link",),
}
LIBRARY = "opari_py_runtime"
BUILD_FLAGS = ("-std=gnu11", "-O2", "-fPIC", "-fno-common", "-fno-lto", "-pthread", "-w")
# Options of the user's compiler that choose the machine, and so hold for the runtime too.
_TARGET_OPTIONS = ("-m32", "-m64", "-mx32", "--target=", "--sysroot=")
_GNU_DRIVERS = ("gcc", "g++", "gfortran")


def compile_flags() -> list[str]:
    """What a compiler needs to find `opari_py.h`."""
    return [f"-I{INCLUDE}"]


def link_flags(compiler: list[str] | None = None, functions: bool = False, devices: bool = False) -> list[str]:
    """What links the runtime into a program or a shared library, from any place on the command line.

    The hooks for -finstrument-functions are linked if an earlier object calls them. `functions` links them anyway,
    which link-time optimisation needs. `devices` links the OMPT and OpenACC adapters.
    """
    anchors = "-Wl,-u,opari_py_anchor" + ",-u,opari_py_functions_anchor" * functions
    anchors += ",-u,opari_py_devices_anchor" * devices
    return [anchors, f"-L{archive_folder(compiler)}", f"-l{LIBRARY}", "-lpthread"]


def static_link_flags() -> list[str]:
    """What leads a static program's OpenMP calls to the hooks. The runtime must come after all objects that call."""
    names = []
    for table in ("gnu_hooks.c", "gnu_task_hooks.c"):
        with open(os.path.join(RUNTIME, "core", table), encoding="ascii") as source:
            names += pattern(r"(?:HOOK_ROW|make)\((GOMP_\w+)").findall(source.read())
    return ["-Wl" + "".join(f",--wrap={name}" for name in names)]


def sources_in(*folders: str) -> list[str]:
    paths = (os.path.join(RUNTIME, folder) for folder in folders)
    return [os.path.join(path, name) for path in paths for name in sorted(os.listdir(path)) if name.endswith(".c")]


def archive_folder(compiler: list[str] | None = None) -> str:
    """The folder that holds the runtime's static archive, which is built if it is not there."""
    cache = cache_folder("runtime")
    if cache is None:
        raise OpariError("there is no writable folder to build the runtime in; set OPARI_PY_CACHE", "no-cache")
    words = compiler or []
    prefix, flags = _target_of(words)
    # A home folder may serve several machines and C libraries.
    library = os.confstr("CS_GNU_LIBC_VERSION") if "CS_GNU_LIBC_VERSION" in os.confstr_names else ""
    inputs = fingerprint((library, prefix, os.environ.get("OPARI_PY_CC"), flags), (RUNTIME, __file__))
    folder = os.path.join(cache, f"{os.uname().machine}-{inputs}")
    archive = os.path.join(folder, f"lib{LIBRARY}.a")
    build_once(archive, lambda scratch: _build(c_compiler(words, prefix, flags), prefix, flags, scratch))
    return folder


def empty_object(compiler: list[str]) -> str:
    """The path of an object with nothing in it, for the same machine as the runtime."""

    def build(scratch: str) -> None:
        prefix, flags = _target_of(compiler)
        with open(os.path.join(scratch, "opari_py_census.c"), "w"):
            run_tool([*c_compiler(compiler, prefix, flags), *BUILD_FLAGS, *flags, "-c", "opari_py_census.c"], scratch)

    return build_once(os.path.join(archive_folder(compiler), "opari_py_census.o"), build)


def _target_of(words: list[str]) -> tuple[str, list[str]]:
    """The prefix of the tools for a compiler's machine, and the flags that choose it."""
    flags = [word for word in words[1:] if word.startswith(_TARGET_OPTIONS)]
    return _cross_prefix(words[0]) if words else "", flags + os.environ.get("OPARI_PY_RUNTIME_CFLAGS", "").split()


def _cross_prefix(driver: str) -> str:
    """`aarch64-linux-gnu-` for `aarch64-linux-gnu-gfortran-12`."""
    for name in _GNU_DRIVERS:
        if f"-{name}" in os.path.basename(driver):
            return driver[: driver.rindex(f"-{name}") + 1]
    return ""


def c_compiler(words: list[str], prefix: str, flags: list[str]) -> list[str]:
    import shlex
    import shutil

    if chosen := os.environ.get("OPARI_PY_CC"):
        return shlex.split(chosen)
    # Only the user's own clang is sure to know their --target.
    usual = [] if any(flag.startswith("--target=") for flag in flags) else [f"{prefix}gcc", f"{prefix}cc", "clang"]
    for candidate in (*usual, *words[:1]):
        if shutil.which(candidate):
            return [candidate]
    raise OpariError("the runtime needs a C compiler, and none was found; set OPARI_PY_CC", "no-compiler")


def _build(compiler: list[str], prefix: str, flags: list[str], scratch: str) -> None:
    # One translation unit a member, so that calls between its files are inlined.
    for member, folders in MEMBERS.items():
        with open(os.path.join(scratch, f"{member}.c"), "w") as unit:
            unit.writelines(f'#include "{os.path.relpath(source, RUNTIME)}"\n' for source in sources_in(*folders))
        # -fno-plt: binding a call when it is first made would take kilobytes of a thread's stack.
        run_tool([*compiler, *BUILD_FLAGS, "-fno-plt", *flags, f"-I{RUNTIME}", "-c", "-x", "c", f"{member}.c"], scratch)
    is_foreign = any(flag.startswith("--target=") for flag in flags)
    make_archive(f"lib{LIBRARY}.a", [f"{member}.o" for member in MEMBERS], scratch, prefix, is_foreign)


def make_archive(name: str, objects: list[str], folder: str, prefix: str = "", is_foreign: bool = False) -> None:
    """The objects' variables all go to .data, which code reaches in any code model.

    In .bss they would lie behind the program's arrays, which -mcmodel=large lets grow to any size.
    """
    import shutil

    run_tool([shutil.which(f"{prefix}ar") or "ar", "rcs", name, *objects], folder)
    # GNU's objcopy reads only its own machine's objects.
    if objcopy := shutil.which("llvm-objcopy" if is_foreign else f"{prefix}objcopy"):
        run_tool([objcopy, "--rename-section", ".bss=.data.zeroed,alloc,load,contents,data", name], folder)


def build_once(product: str, build: "Callable[[str], None]") -> str:
    """Returns `product`. If it is missing, `build` makes a file of its name in the scratch folder it is given."""
    if os.path.exists(product):
        return product
    import contextlib
    import fcntl
    import tempfile

    folder, name = os.path.split(product)
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, "lock"), "w") as lock:
        # The lock only saves work under `make -j`; the rename is what keeps the product whole.
        with contextlib.suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(product):
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                build(scratch)
                os.replace(os.path.join(scratch, name), product)
    return product


def tool_environment() -> dict[str, str]:
    """Without what would make the compiler write into the user's dependency files, or mpicc refuse to run in mpicc."""
    kept = (name for name in os.environ if "DEPENDENCIES" not in name and name != "MPICH_RECURSION_CHECK")
    return {name: os.environ[name] for name in kept} | {OWN_BUILD: "1"}


def run_tool(command: list[str], folder: str) -> str:
    import subprocess

    program = os.path.abspath(command[0]) if os.sep in command[0] else command[0]
    try:
        done = subprocess.run(
            [program, *command[1:]], cwd=folder, env=tool_environment(), stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise OpariError(f"cannot build the runtime: {command[0]}: {error.strerror}", "runtime-build") from error
    if done.returncode:
        output = done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}"
        raise OpariError(f"cannot build the runtime with {command[0]}: {output}", "runtime-build")
    return done.stdout.decode(errors="replace")
