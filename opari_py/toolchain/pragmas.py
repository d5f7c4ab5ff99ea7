"""Pragmas with which preprocessed text compiles to another program than its source does."""

from opari_py.precompiled import pattern
from opari_py.toolchain.line_markers import Line, lines_matching

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from collections.abc import Callable

# GCC's spelling of this name; clang's has a space.
_MADE_BY_GCC = b'"<command-line>"'
# They define __AVX2__, __FAST_MATH__ and the like. Before version 14, GCC does that for C, but not under -E.
_SETS_GCC_MACROS = rb"#pragma GCC (?:target|optimize|reset_options)\b"
# The headers of GCC's intrinsics put back whatever they set, and declare the same either way.
_GCC_HEADER = r"/gcc(?:-cross)?/[^/]+/[^/]+/include/[^/]+$"
# clang expands macros in a pragma when it compiles but not under -E, except in these, which it treats alike.
_MAY_HOLD_MACROS = (
    rb"#pragma (?!p?omp\b|STDC\b|message\b|(?:GCC|clang) (?:diagnostic|visibility|system_header|warning))"
)


def pragma_that_needs_source(text: bytes, is_c: bool, definitions: "Callable[[], bytes]") -> Line | None:
    """The first such pragma in preprocessed text. `definitions` preprocesses again, and keeps each #define."""
    if _MADE_BY_GCC in text[:4096]:
        setting = lines_matching(_SETS_GCC_MACROS, text) if is_c else ()
        return next((line for line in setting if not pattern(_GCC_HEADER).search(line.file)), None)
    macros: set[bytes] = set()
    for line in lines_matching(_MAY_HOLD_MACROS, text):
        macros = macros or set(pattern(rb"(?m)^#define (\w+)").findall(definitions()))
        if macros.intersection(pattern(rb"\w+").findall(line.text)):
            return line
    return None
