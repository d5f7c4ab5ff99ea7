"""Builds the probes' extension module for the Python that runs this, which the installed one does not fit."""

import os
import sys
import sysconfig
from importlib.machinery import EXTENSION_SUFFIXES

from opari_py.diagnostics import OpariError
from opari_py.fingerprints import fingerprint
from opari_py.resources import cache_folder
from opari_py.toolchain.runtime_build import BUILD_FLAGS, INCLUDE, RUNTIME, build_once, c_compiler, run_tool, sources_in

_FOLDERS = ("python", "core")


def built_extension() -> str:
    """Its path in the cache. Raises OpariError."""
    cache = cache_folder("extension")
    if cache is None:
        raise OpariError("there is no writable folder to build them in; set OPARI_PY_CACHE", "no-cache")
    inputs = (INCLUDE, __file__, *(os.path.join(RUNTIME, folder) for folder in _FOLDERS))
    library = os.confstr("CS_GNU_LIBC_VERSION") if "CS_GNU_LIBC_VERSION" in os.confstr_names else ""
    name = f"_probes{EXTENSION_SUFFIXES[0]}"
    product = os.path.join(cache, fingerprint((sys.version, library), inputs), name)
    return build_once(product, lambda scratch: _build(name, scratch))


def _build(name: str, scratch: str) -> None:
    headers = sysconfig.get_path("include")
    if not os.path.exists(os.path.join(headers, "Python.h")):
        raise OpariError(f"its headers are not in {headers}; install them", "runtime-build")
    flags = [*BUILD_FLAGS, "-fno-plt", "-shared", f"-I{INCLUDE}", f"-I{headers}"]
    run_tool([*c_compiler([], "", []), *flags, *sources_in(*_FOLDERS), "-ldl", "-o", name], scratch)
