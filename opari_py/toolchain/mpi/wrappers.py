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

_PROTOTYPE = re.compile(r"\bint\s+(MPI_\w+)\s*\(([^()]*)\)")
_PARAMETER = re.compile(r"[\s*](\w+)\s*(?:\[\w*\]\s*)*$")
# How an argument becomes a C value: in C, and from Fortran, which passes everything by reference.
_VALUE, _ARRAY, _RESULT = ("{}", "*{}"), ("{}", "{}"), ("*{}", "*{}")
_CONVERSIONS = {
    **dict.fromkeys(("count", "peer", "tag", "root"), _VALUE),
    **dict.fromkeys(("buffer", "counts", "types", "requests", "indices", "status", "statuses"), _ARRAY),
    **dict.fromkeys(("flag", "done"), _RESULT),
    **{
        meaning: ("{}", f"PMPI_{kind}_f2c(*{{}})")
        for meaning, kind in (("comm", "Comm"), ("type", "Type"), ("window", "Win"), ("op", "Op"))
    },
    **{
        meaning: ("*{}", f"PMPI_{kind}_f2c(*{{}})")
        for kind, meanings in (
            ("Comm", "new_comm old_comm"),
            ("Win", "new_window old_window"),
            ("Request", "request"),
            ("Message", "message"),
        )
        for meaning in meanings.split()
    },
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
    wrappers = []
    for call in calls:
        target, arguments = f"P{call.symbol}", ", ".join(call.parameter_names)
        fields = {
            "symbol": call.symbol,
            "target": target,
            "arguments": arguments,
            "parameters": ", ".join(call.parameters) or "void",
        }
        wrappers.append(
            _wrapper(call, call.parameter_names, False, call=f"opm_error = {target}({arguments});", **fields)
        )
    return str(macros("mpi/wrappers.c.j2").c_file(wrappers))


def fortran_symbols(call: Call, binding: str) -> Iterator[tuple[str, str]]:
    """What a binding may call the function and its profiling twin: `binding` is `_` or `_f08_`."""
    if call.symbol == call.name:
        stem = call.name.lower().removeprefix("mpi") + binding
        yield from ((f"mpi{stem}", f"{prefix}{stem}") for prefix in ("pmpi", "pmpir"))


def fortran_text(calls: list[Call], binding: str, defined: set[str], anchor: str) -> str:
    wrappers = []
    for call in calls:
        for symbol, target in fortran_symbols(call, binding):
            if target in defined:
                # Fortran's MPI_Init has no argc and argv. Each string brings a hidden length.
                given = call.parameters[2:] if call.kind == "init" else call.parameters
                names = [f"a{number}" for number in range(len(given))]
                lengths = [f"length{number}" for number, each in enumerate(given) if re.search(r"\bchar\b", each)]
                parameters = (
                    *(f"MPI_Fint *{name}" for name in (*names, "ierror")),
                    *(f"size_t {name}" for name in lengths),
                )
                invocation = f"{target}({', '.join((*names, '&opm_error', *lengths))});"
                wrappers.append(
                    _wrapper(
                        call,
                        names,
                        True,
                        symbol=symbol,
                        target=target,
                        parameters=", ".join(parameters),
                        call=invocation,
                    )
                )
                break
    return str(macros("mpi/wrappers.c.j2").fortran_file(wrappers, anchor))


def _wrapper(of: Call, arguments: list[str], is_fortran: bool, /, **fields: str) -> tuple[Wrapper, str]:
    """What the template sees, and the body that the call's kind gives."""
    values = {
        meaning: _CONVERSIONS[meaning.removeprefix("out_").removeprefix("in_")][is_fortran].format(argument)
        for meaning, argument in zip(of.meanings, arguments, strict=False)
        if meaning != "_"
    }
    descriptor = Descriptor("mpi", "mpi", of.name, "", "", 0, 0, role=of.role).encode()
    wrapper: Wrapper = {
        "name": of.name,
        "number": zlib.crc32(of.name.encode()),
        "descriptor": descriptor,
        **values,
        **fields,
    }
    return wrapper, str(getattr(macros("mpi/wrappers.c.j2"), of.kind)(wrapper))
