"""Teaches numba to compile a probe to a direct call into the runtime. Importing this module does it."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import caching, cgutils
from numba.extending import lower_builtin, type_callable

from opari_py.python import _probes, numba_compiler  # noqa: F401
from opari_py.python.numba_cache import keep_apart


def _argument(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Integer):
        return context.cast(builder, value, kind, types.uint64)
    # A descriptor is ASCII, and a constant string ends in a NUL.
    text = context.cast(builder, value, kind, types.unicode_type)
    return cgutils.create_struct_proxy(types.unicode_type)(context, builder, value=text).data


def _teach(name: str, typer: Callable[..., Any]) -> None:
    # A call by name, unlike one through ctypes, leaves `cache=True` working.
    symbol = f"opari_py_{name}"

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [_argument(context, builder, *pair) for pair in zip(signature.args, values, strict=True)]
        prototype = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(builder.module, prototype, symbol)
        # A module that `numba.pycc` makes of this must load in a process that has no probes.
        function.linkage = "extern_weak"
        with builder.if_then(cgutils.is_not_null(builder, function), likely=True):
            builder.call(function, arguments)
        return context.get_dummy_value()

    probe = getattr(_probes, name)
    type_callable(probe)(lambda context: typer)
    lower_builtin(probe, types.VarArg(types.Any))(call)


_teach("enter", lambda id, descriptor: types.none)
_teach("count", lambda id, descriptor: types.none)
_teach("exit", lambda id: types.none)
_teach("on", lambda: types.none)
_teach("off", lambda: types.none)
# It also defines the symbols. Under `opari-py run` the import hooks have called it already.
keep_apart(caching)
