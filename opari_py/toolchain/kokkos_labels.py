"""Has Kokkos tell the runtime each kernel's label, where it would tell a tool.

Being its tool would displace the user's own, and would make Kokkos fence around every kernel.
"""

import re

HEADERS = ("Kokkos_Tools_Generic.hpp", "Kokkos_Profiling.hpp")
_DECLARATION = b'extern "C" void opari_py_label(const char *, decltype(sizeof 0)) noexcept; '
_ANNOUNCER = re.compile(
    rb"template <(?:class ReducerType, )?class ExecPolicy, class FunctorType>\s*"
    rb"(?:void|auto) (begin|end)_parallel_(?:for|reduce|scan)\([^(){};]*const std::string& label,[^(){};]*\) \{"
)


def with_labels(text: bytes) -> bytes:
    """For one of those headers, or for preprocessed text that holds it. No line is added."""

    def announce(found: re.Match[bytes]) -> bytes:
        length = b"label.size()" if found[1] == b"begin" else b"0"
        return _DECLARATION + found[0] + b" opari_py_label(label.data(), %s);" % length

    return _ANNOUNCER.sub(announce, text) if b" begin_parallel_for(" in text else text
