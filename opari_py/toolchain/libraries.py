"""What `run --libraries` loads into a program, to measure the OpenMP code that has no probes."""

import os
from collections.abc import Mapping

from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.toolchain import runtime_build
from opari_py.toolchain.ompt import built_library, can_be_preloaded, tool_inputs


def libraries_environment(for_ompt: Mapping[str, str]) -> dict[str, str]:
    """The user's own preloads and OMPT tools stay, and come first. `for_ompt` is what `--ompt` has set, if anything."""
    given = {**os.environ, **for_ompt}
    # The preload looks for this name beside itself.
    measuring = built_library("libopari_py_libraries.so", [*runtime_build.sources_in("libraries"), *tool_inputs()])
    preload = built_library("libopari_py_preload.so", [*runtime_build.sources_in("preload"), "-Wl,-z,now", "-ldl"])
    if not can_be_preloaded(preload):
        message = "the loader cannot preload from a folder with a space or a colon in its name; set OPARI_PY_CACHE"
        raise OpariError(message, "no-cache", os.path.dirname(preload))
    tools = [] if for_ompt else [tool for tool in given.get("OMP_TOOL_LIBRARIES", "").split(":") if tool]
    if others := [tool for tool in tools if tool != measuring]:
        message = f"a program has room for one OMPT tool, so {others[0]} keeps --libraries from LLVM's OpenMP library"
        Diagnostic("warning", f"{message}; add --ompt to take its place", "other-tool").show()
    return {
        "LD_PRELOAD": f"{given.get('LD_PRELOAD', '')} {preload}".strip(),
        "OMP_TOOL_LIBRARIES": ":".join([*others, measuring]),
        # GCC's address sanitizer ends a program in which any library is loaded ahead of it.
        "ASAN_OPTIONS": f"verify_asan_link_order=0:{given.get('ASAN_OPTIONS', '')}".rstrip(":"),
    }
