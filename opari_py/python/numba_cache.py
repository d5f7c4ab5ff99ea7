"""Gives measured runs their own files in numba's cache.

numba knows a cached function by its own source alone, though the machine code includes whatever that calls. So code
with probes would be loaded by plain runs, which it would crash, and code without by measured ones.
"""

import functools
import os
from typing import Any

from llvmlite import binding

from opari_py.fingerprints import fingerprint, instrumenter_fingerprint
from opari_py.python import _probes


@functools.cache
def keep_apart(caching: Any) -> None:
    """`caching` is the module `numba.core.caching`."""
    # What is loaded from these files may call probes, even if no module of this run has any.
    for name, address in _probes.addresses().items():
        binding.add_symbol(f"opari_py_{name}", address)
    settings = os.environ.get("OPARI_PY_PYTHON_SETTINGS", "").partition(":")[0]
    choices = [os.environ.get(name) for name in ("OPARI_PY_PYTHON_ROOT", "OPARI_PY_PYTHON_PACKAGES")]
    suffix = f".opari-py-{fingerprint((instrumenter_fingerprint(), settings, choices))}"
    plain_name = caching.CacheImpl.get_filename_base
    caching.CacheImpl.get_filename_base = lambda *arguments: plain_name(*arguments) + suffix
