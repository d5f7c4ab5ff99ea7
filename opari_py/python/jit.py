"""Teaches numba to compile a probe to a direct call into the runtime. Importing this module does it."""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from opari_py.python import _probes


def _argument(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Integer):
        return context.cast(builder, value, kind, types.uint64)
    # A descriptor is ASCII, and a constant string ends in a NUL.
    text = context.cast(builder, value, kind, types.unicode_type)
    return cgutils.create_struct_proxy(types.unicode_type)(context, builder, value=text).data


def _teach(name: str, address: int, typer: Callable[..., Any]) -> None:
    # A call by name, unlike one through ctypes, leaves `cache=True` working.
    symbol = f"opari_py_{name}"
    binding.add_symbol(symbol, address)

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [_argument(context, builder, *pair) for pair in zip(signature.args, values, strict=True)]
        prototype = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), arguments)
        return context.get_dummy_value()

    probe = getattr(_probes, name)
    type_callable(probe)(lambda context: typer)
    lower_builtin(probe, types.VarArg(types.Any))(call)


_TYPERS: dict[str, Callable[..., Any]] = {
    "enter": lambda id, descriptor: types.none,
    "count": lambda id, descriptor: types.none,
    "exit": lambda id: types.none,
    "on": lambda: types.none,
    "off": lambda: types.none,
}

for _name, _address in _probes.addresses().items():
    _teach(_name, _address, _TYPERS[_name])
