"""Generates the wrappers' C text from runtime/mpi/calls.toml and the prototypes in mpi.h."""

import os
import re
import tomllib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from opari_py.instrument.templates import macros
from opari_py.model.descriptor import Descriptor
from opari_py.model.roles import RegionRole
from opari_py.toolchain.runtime_build import RUNTIME

SOURCES = os.path.join(RUNTIME, "mpi")

_TEMPLATE = "mpi/wrappers.c.j2"
_PROTOTYPE = re.compile(r"\bint\s+(MPI_\w+)\s*\(([^()]*)\)")
_PARAMETER = re.compile(r"[\s*](\w+)\s*(?:\[\w*\]\s*)*$")
# How an argument becomes a C value: in C, and from Fortran, which passes everything by reference.
_VALUE, _ARRAY, _RESULT = ("{}", "*{}"), ("{}", "{}"), ("*{}", "*{}")
_CONVERSIONS = {
    **dict.fromkeys(("count", "peer", "tag", "root"), _VALUE),
    **dict.fromkeys(("buffer", "counts", "types", "requests", "indices", "status", "statuses"), _ARRAY),
    **dict.fromkeys(("flag", "done"), _RESULT),
    "comm": ("{}", "PMPI_Comm_f2c(*{})"),
    "type": ("{}", "PMPI_Type_f2c(*{})"),
    "window": ("{}", "PMPI_Win_f2c(*{})"),
    "op": ("{}", "PMPI_Op_f2c(*{})"),
    **dict.fromkeys(("new_comm", "old_comm"), ("*{}", "PMPI_Comm_f2c(*{})")),
    **dict.fromkeys(("new_window", "old_window"), ("*{}", "PMPI_Win_f2c(*{})")),
    "request": ("*{}", "PMPI_Request_f2c(*{})"),
    "message": ("*{}", "PMPI_Message_f2c(*{})"),
}
# How a Fortran function's name ends, by its binding and by whether it takes large counts. With a C pointer for its
# base address, a call has a name of its own (MPI 4.1, 19.1.5). The standard and MPICH name large counts differently.
_ENDINGS = {
    ("_", False): ("_", "_cptr_"),
    ("_", True): (),
    ("_f08_", False): ("_f08_",),
    ("_f08_", True): ("_c_f08_", "_f08_large_"),
}

Wrapper = dict[str, object]


@dataclass(frozen=True, slots=True)
class Call:
    """A function that mpi.h declares and the table lists. `meanings` are the table's words for its parameters."""

    symbol: str
    role: RegionRole
    kind: str
    meanings: tuple[str, ...]
    parameters: tuple[str, ...]

    @property
    def name(self) -> str:
        """A large-count form is reported as the call that it stands for."""
        return self.symbol.removesuffix("_c")

    @property
    def parameter_names(self) -> list[str]:
        return [match[1] for parameter in self.parameters if (match := _PARAMETER.search(parameter))]


def declared_calls(header: str) -> list[Call]:
    """`header` is mpi.h, preprocessed."""
    with open(os.path.join(SOURCES, "calls.toml"), "rb") as file:
        rows = tomllib.load(file)["calls"]
    patterns = [(f"MPI_{pattern}", row) for row in rows for pattern in row["names"].split()]
    calls = []
    for symbol, listed in dict(_PROTOTYPE.findall(header)).items():
        row = next((row for pattern, row in patterns if fnmatchcase(symbol.removesuffix("_c"), pattern)), None)
        parameters = tuple(" ".join(each.split()) for each in listed.split(",") if each.strip() not in ("", "void"))
        if row and row["kind"] != "ignored" and f"P{symbol}" in header:
            meanings = tuple(row.get("parameters", "").split())
            calls.append(Call(symbol, RegionRole(row["role"]), row["kind"], meanings, parameters))
    return [call for call in calls if len(call.parameter_names) == len(call.parameters)]


def c_text(calls: list[Call]) -> str:
    wrappers = [_wrapper(call, call.symbol, f"P{call.symbol}", is_fortran=False) for call in calls]
    return str(macros(_TEMPLATE).c_file(wrappers))


def fortran_symbols(call: Call, binding: str) -> Iterator[tuple[str, str]]:
    """What a binding may call each form of the function, and its profiling twin: `binding` is `_` or `_f08_`."""
    name = call.name.lower().removeprefix("mpi")
    for ending in _ENDINGS[binding, call.symbol != call.name]:
        yield from ((f"mpi{name}{ending}", f"{prefix}{name}{ending}") for prefix in ("pmpi", "pmpir"))


def fortran_text(calls: list[Call], binding: str, defined: set[str], anchor: str) -> str:
    wrappers = {
        symbol: _wrapper(call, symbol, target, is_fortran=True)
        for call in calls
        for symbol, target in fortran_symbols(call, binding)
        if target in defined
    }
    return str(macros(_TEMPLATE).fortran_file(list(wrappers.values()), anchor, binding == "_"))


def _wrapper(call: Call, symbol: str, target: str, *, is_fortran: bool) -> tuple[Wrapper, str]:
    """What the template sees, and the body that the call's kind gives. `symbol` is the wrapper, and calls `target`."""
    if is_fortran:
        # Fortran's MPI_Init has no argc and argv. Each string brings a hidden length.
        given = call.parameters[2:] if call.kind == "init" else call.parameters
        names = [f"a{number}" for number in range(len(given))]
        lengths = [f"length{number}" for number, each in enumerate(given) if re.search(r"\bchar\b", each)]
        types = ["MPI_Count" if "MPI_Count" in each else "MPI_Fint" for each in given]
        pointers = (f"{kind} *{name}" for kind, name in zip(types, names, strict=True))
        parameters = (*pointers, "MPI_Fint *ierror", *(f"size_t {name}" for name in lengths))
        invocation = f"{target}({', '.join((*names, '&opm_error', *lengths))});"
    else:
        names, parameters = call.parameter_names, call.parameters
        invocation = f"opm_error = {target}({', '.join(names)});"
    wrapper: Wrapper = {
        "name": call.name,
        "number": zlib.crc32(call.name.encode()),
        "descriptor": Descriptor("mpi", "mpi", call.name, "", "", 0, 0, role=call.role).encode(),
        "symbol": symbol,
        "target": target,
        "parameters": ", ".join(parameters) or "void",
        "arguments": ", ".join(names),
        "call": invocation,
    }
    for meaning, name in zip(call.meanings, names, strict=False):
        if meaning != "_":
            wrapper[meaning] = _CONVERSIONS[meaning.removeprefix("out_").removeprefix("in_")][is_fortran].format(name)
    return wrapper, str(getattr(macros(_TEMPLATE), call.kind)(wrapper))
