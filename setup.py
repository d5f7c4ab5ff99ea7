"""Builds the probes' extension module. All else is in pyproject.toml."""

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

setup(ext_modules=[probes], options={"bdist_wheel": {"py_limited_api": "cp311"}} if IS_STABLE else {})
