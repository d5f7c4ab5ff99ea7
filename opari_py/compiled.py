"""The C functions that unpack and export traces. ctypes lets other threads run during a call."""

import ctypes
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

from opari_py.diagnostics import OpariError


@cache
def c_function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    built = find_spec("opari_py._compiled")
    if built is None:
        raise OpariError("the compiled part of opari-py is missing; install the package again", "missing-library")
    function = ctypes.CDLL(built.origin)[name]
    function.restype, function.argtypes = result, parameters
    return function
