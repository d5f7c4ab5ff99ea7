"""Builds the probes, and the library that unpacks and exports traces. All else is in pyproject.toml."""

import sysconfig
from glob import glob

from setuptools import Extension, setup

RUNTIME = "opari_py/runtime"
# A free-threaded CPython has no stable ABI.
IS_STABLE = not sysconfig.get_config_var("Py_GIL_DISABLED")

probes = Extension(
    "opari_py.python._probes",
    sources=[f"{RUNTIME}/python/extension.c", *sorted(glob(f"{RUNTIME}/core/*.c"))],
    depends=sorted(glob(f"{RUNTIME}/*/*.h")),
    include_dirs=[f"{RUNTIME}/include"],
    define_macros=[("Py_LIMITED_API", "0x030B0000")] if IS_STABLE else [],
    extra_compile_args=["-std=gnu11", "-O2", "-pthread", "-fno-plt"],
    extra_link_args=["-pthread"],
    libraries=["dl"],  # apart from the C library before glibc 2.34
    py_limited_api=IS_STABLE,
)

compiled = Extension(
    "opari_py._compiled",
    sources=sorted(glob("opari_py/measurement/*.c") + glob("opari_py/output/**/*.c", recursive=True)),
    depends=sorted(glob("opari_py/**/*.h", recursive=True)),
    extra_compile_args=["-std=gnu11", "-O2"],
    py_limited_api=IS_STABLE,
)

setup(ext_modules=[probes, compiled], options={"bdist_wheel": {"py_limited_api": "cp311"}} if IS_STABLE else {})
