"""The OMPT tool as a library, for programs that were built without the runtime."""

import os

from opari_py.diagnostics import Diagnostic
from opari_py.fingerprints import fingerprint
from opari_py.toolchain import runtime_build

_LIBRARIES = os.path.join(os.path.dirname(__file__), "libraries.py")


def tool_environment() -> dict[str, str]:
    """What makes an OpenMP library load the tool, and an offloading library report to it."""
    if others := os.environ.get("OMP_TOOL_LIBRARIES"):
        message = f"a program has room for one OMPT tool, so --ompt takes the place of {others}"
        Diagnostic("warning", message, "other-tool").show()
    environment = {"OMP_TOOL": "enabled", "OMP_TOOL_LIBRARIES": tool_library()}
    preloaded = _naming_library()
    if can_be_preloaded(preloaded):
        environment["LD_PRELOAD"] = f"{os.environ.get('LD_PRELOAD', '')} {preloaded}".strip()
    return environment


def can_be_preloaded(path: str) -> bool:
    """The loader has no way to quote its separators."""
    return not {" ", ":"} & set(path)


def tool_library() -> str:
    """Its path. It is built on first use."""
    return built_library("libopari_py_ompt.so", tool_inputs())


def tool_inputs() -> list[str]:
    # Threads may still be in it when the OpenMP library closes it.
    return [*runtime_build.sources_in("ompt_host"), "-Wl,-z,nodelete", *runtime_build.link_flags(devices=True)]


def _naming_library() -> str:
    """runtime/ompt/library_name.c says what it is for."""
    built_library("libomp.so", [*runtime_build.sources_in("ompt_alias"), "-Wl,-soname,libomp.so"])
    source = os.path.join(runtime_build.RUNTIME, "ompt", "library_name.c")
    return built_library(
        "libopari_py_naming.so", [source, "-DOPARI_PY_MAY_LOAD=1", "-Wl,--enable-new-dtags,-rpath,$ORIGIN"]
    )


def built_library(name: str, inputs: list[str]) -> str:
    """The path of a shared library in the cache. Only its first use needs a compiler."""

    def build(scratch: str) -> None:
        flags = [*runtime_build.BUILD_FLAGS, *os.environ.get("OPARI_PY_RUNTIME_CFLAGS", "").split()]
        runtime_build.run_tool([*runtime_build.c_compiler([], "", []), *flags, "-shared", *inputs, "-o", name], scratch)

    # The archive's folder changes with the runtime's sources.
    folder = os.path.join(runtime_build.archive_folder(), f"ompt-{fingerprint((), [__file__, _LIBRARIES])}")
    return runtime_build.build_once(os.path.join(folder, name), build)
