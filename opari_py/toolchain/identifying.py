"""Tells a compiler's family: by its name where that is enough, and else by asking it once."""

import os

from opari_py.files import contents_or_nothing
from opari_py.precompiled import pattern
from opari_py.resources import cache_folder
from opari_py.toolchain.families import FAMILIES, Family

# Scripts such as Cray's ftn, mpicc and Spack's cc choose the real compiler by these.
_CHOOSES_COMPILER = r"PATH|PE_ENV|LOADEDMODULES|.*(?:CC|CXX|FC|F77|F90|FLINKER|CLINKER)"
_PATIENCE_S = 60


def family_by_name(compiler: str) -> type[Family]:
    """`aarch64-linux-gnu-gcc-12` is GCC. `cc`, `ftn` and `mpicc` may be anything."""
    name = os.path.basename(compiler).rstrip("0123456789.-") or compiler
    names = {os.path.basename(compiler), name, name.rpartition("-")[2]}
    return next((each for each in FAMILIES if names & each.drivers), Family)


def identify(compiler: str) -> type[Family]:
    family = family_by_name(compiler)
    if family is not Family:
        return family
    paths = [compiler] if os.sep in compiler else [os.path.join(folder, compiler) for folder in os.get_exec_path()]
    path = next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
    banner = _banner(path) if path else ""
    return next((each for each in FAMILIES if any(sign in banner for sign in each.banners)), Family)


def _banner(path: str) -> str:
    """What it answers to --version. That is kept for as long as the file and what may steer it stay the same."""
    from opari_py.fingerprints import fingerprint

    status = os.stat(path)
    chooses_compiler = pattern(_CHOOSES_COMPILER).fullmatch
    steering = sorted(item for item in os.environ.items() if chooses_compiler(item[0]))
    key = fingerprint((os.path.abspath(path), status.st_ino, status.st_size, status.st_mtime_ns, steering))
    folder = cache_folder("compilers")
    if folder and (known := contents_or_nothing(os.path.join(folder, key))):
        return os.fsdecode(known)
    import subprocess
    import tempfile

    # A driver that does not know the option may take it for a link, and leave a file.
    with tempfile.TemporaryDirectory(prefix="opari-py-", dir=folder) as scratch:
        try:
            done = subprocess.run(
                [os.path.abspath(path), "--version"],
                cwd=scratch,
                env={**os.environ, "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_PATIENCE_S,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired):
            return ""
        # A failure may pass, as when a licence server is down.
        if folder and done.returncode == 0:
            with open(os.path.join(scratch, key), "wb") as file:
                file.write(done.stdout + b"\n")
            os.replace(file.name, os.path.join(folder, key))
    return os.fsdecode(done.stdout)
