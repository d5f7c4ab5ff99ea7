"""`opari-py wrap pythran ...` and `opari-py wrap pyccel ...`. Each takes only a single file for a compiler."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile

from opari_py.toolchain.process import exit_status

_PYCCEL_COMPILERS = "gcc gfortran clang flang icx ifx nvc nvfortran pgcc pgfortran mpicc mpif90 mpiicx mpiifx"


def wrap_python_compiler(words: list[str]) -> int:
    """Runs it with scripts in place of its compilers, which call `wrap` with the options that this call was given."""
    wrap = [sys.executable, "-P", "-m", "opari_py", *sys.argv[1 : -len(words)]]
    path = os.environ.get("PATH", os.defpath)
    with tempfile.TemporaryDirectory(prefix="opari-py-") as folder:

        def stand_in(compiler: str) -> str:
            script = os.path.join(folder, os.path.basename(compiler))
            with open(os.open(script, os.O_WRONLY | os.O_CREAT, 0o700), "w", errors="surrogateescape") as file:
                file.write(f'#!/bin/sh\nPATH={shlex.quote(path)} exec {shlex.join([*wrap, compiler])} "$@"\n')
            return script

        if os.path.basename(words[0]) == "pythran":
            changes = {"CXX": stand_in(os.environ.get("CXX") or _pythran_compiler())}
        else:
            for name in filter(shutil.which, _PYCCEL_COMPILERS.split()):
                stand_in(name)
            changes = {"PATH": folder + os.pathsep + path}
        return exit_status(subprocess.run(words, env={**os.environ, **changes}, check=False).returncode)


def _pythran_compiler() -> str:
    """What Pythran would choose without CXX."""
    import configparser
    import sysconfig

    settings = configparser.ConfigParser(interpolation=None, strict=False)
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~")
    try:
        settings.read(os.environ.get("PYTHRANRC", os.path.join(home, ".pythranrc")))
    except (configparser.Error, UnicodeError):
        settings.clear()  # Pythran will say what is wrong with it
    usual = (sysconfig.get_config_var("CXX") or "c++").split()[0]
    return settings.get("compiler", "CXX", fallback="") or (usual if shutil.which(usual) else "c++")
