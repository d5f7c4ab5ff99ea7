"""Sets up a command so that each Python it starts instruments the user's modules as it imports them."""

import os
import sys
from collections.abc import Iterable

from opari_py.diagnostics import OpariError
from opari_py.fingerprints import fingerprint
from opari_py.resources import PACKAGE
from opari_py.settings import find_settings
from opari_py.toolchain.project import project_root

BOOT_FOLDER = os.path.join(PACKAGE, "python", "boot")


def python_command(arguments: list[str]) -> list[str]:
    """The command for `script.py ...` or `-m module ...`. It is measured in `python_environment`."""
    if arguments == ["-m"]:
        raise OpariError("-m needs the name of a module", "no-module")
    if arguments[0] != "-m" and not os.path.isfile(arguments[0]):
        raise OpariError("no such script", "no-script", arguments[0])
    return [sys.executable, *arguments]


def python_environment(packages: Iterable[str] = ()) -> dict[str, str]:
    """`packages` are instrumented even though they are installed."""
    settings = find_settings(os.curdir)
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, (BOOT_FOLDER, os.environ.get("PYTHONPATH")))),
        "OPARI_PY_PYTHON": sys.executable,
        "OPARI_PY_PYTHON_ROOT": settings.root or project_root(os.getcwd()),
        "OPARI_PY_PYTHON_PACKAGES": ",".join(packages),
        # The folder that the settings are found from, after a checksum of them for the cache.
        "OPARI_PY_PYTHON_SETTINGS": f"{fingerprint(settings, filter(None, [settings.filter]))}:{os.getcwd()}",
    }
