"""The OMPT tool as a library, for programs that were built without the runtime."""

import os
import zlib

from opari_py.diagnostics import Diagnostic
from opari_py.toolchain import runtime_build

_LIBRARY = "libopari_py_ompt.so"
_SOURCES = "ompt_host"


def tool_environment() -> dict[str, str]:
    """What makes an OpenMP library load the tool."""
    if others := os.environ.get("OMP_TOOL_LIBRARIES"):
        message = f"a program has room for one OMPT tool, so --ompt takes the place of {others}"
        Diagnostic("warning", message, "other-tool").show()
    return {"OMP_TOOL": "enabled", "OMP_TOOL_LIBRARIES": tool_library()}


def tool_library() -> str:
    """Its path. It is built on first use."""
    checksum = 0
    for path in runtime_build.files_in(_SOURCES):
        with open(path, "rb") as source:
            checksum = zlib.crc32(source.read(), checksum)
    product = os.path.join(runtime_build.archive_folder(), f"ompt-{checksum:08x}", _LIBRARY)
    return runtime_build.build_once(product, _build)


def _build(scratch: str) -> None:
    flags = [*runtime_build.BUILD_FLAGS, *os.environ.get("OPARI_PY_RUNTIME_CFLAGS", "").split()]
    inputs = [*runtime_build.sources_in(_SOURCES), *runtime_build.link_flags(devices=True)]
    # Threads may still be in it when the OpenMP library closes it.
    command = [*runtime_build.c_compiler([], "", []), *flags, "-shared", "-Wl,-z,nodelete", *inputs, "-o", _LIBRARY]
    runtime_build.run_tool(command, scratch)
