"""Finds probes for a Python that cannot load the installed extension module, such as one without the GIL."""

from __future__ import annotations

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NAME = "opari_py.python._probes"


def provide_extension() -> None:
    # A free-threaded CPython would load a module of the stable ABI too, and then misread its objects.
    fitting = EXTENSION_SUFFIXES[:1] if "t" in sys.abiflags else EXTENSION_SUFFIXES
    if not any(os.path.exists(os.path.join(os.path.dirname(__file__), f"_probes{suffix}")) for suffix in fitting):
        sys.meta_path.insert(0, _BuildingFinder())


class _BuildingFinder:
    """It builds when the module is first imported, so a Python that measures nothing pays nothing."""

    def __init__(self) -> None:
        self.failure = ""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != _NAME:
            return None
        from importlib.util import spec_from_file_location

        from opari_py.diagnostics import OpariError
        from opari_py.toolchain.python_extension import built_extension

        if not self.failure:
            try:
                file = built_extension()
                return spec_from_file_location(name, file, loader=ExtensionFileLoader(name, file))
            except OpariError as error:
                self.failure = error.diagnostic.message
        version = f"{sys.version_info.major}.{sys.version_info.minor}{sys.abiflags}"
        raise ImportError(f"Python {version} needs probes of its own, and they cannot be built: {self.failure}")
