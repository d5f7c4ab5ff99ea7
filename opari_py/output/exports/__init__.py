"""Other tools' formats. Every module here is one, with `write(run, path, progress)`; `export --help` shows the first
line of its docstring."""

import importlib
import pkgutil
from types import ModuleType

FORMATS = tuple(module.name for module in pkgutil.iter_modules(__path__))


def exporter(format_name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{format_name}")
