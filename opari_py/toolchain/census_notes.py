"""Adds the census to an object file, after the compiler has made it. No code changes, whoever the compiler was.

It is a section of ELF notes, which linkers join, keep under --gc-sections and map, and which strip leaves in.
runtime/core/census.c reads them.
"""

import os
import re
import struct
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from opari_py.files import contents_or_nothing, write_atomically
from opari_py.model import census
from opari_py.model.census import Counted
from opari_py.toolchain.command import Command, Input
from opari_py.toolchain.link_inputs import BITCODE, contents_of_inputs, link_optimises
from opari_py.toolchain.runtime_build import empty_object

_SECTION = b".note.opari_py.census\0"
_OWNER = b"opari-py-census\0"
_PLAIN, _WITH_SKIPPED = 1, 2
_ELF = b"\x7fELF"
_ET_REL, _SHT_NOTE, _SHF_ALLOC, _SHN_LORESERVE, _SHN_XINDEX = 1, 7, 2, 0xFF00, 0xFFFF
# Opens a block of LLVM bitcode with the id 127, which no reader knows and all pass over.
_UNKNOWN_BLOCK = 1 | 127 << 2 | 2 << 10


class CensusRecorder:
    """Gets the census into what a command makes: into each object, or into one more object for its link."""

    def __init__(self, command: Command, folder: str) -> None:
        self.command = command
        self.by_source: Mapping[Input, Sequence[Counted]] = {}
        is_linking = not command.last(command.family.stops_before_linking)
        # In a partial link, one more object would make GCC optimise now what it should leave for the final link.
        self.extra_object = os.path.join(folder, "census.o") if command.links else None
        self.of_inputs = census_of_inputs(command) if is_linking and link_optimises(command) else []
        self.link_words = _as_linker_input(self.extra_object, command) if self.extra_object else []

    def take(self, by_source: Mapping[Input, Sequence[Counted]]) -> None:
        """Before the compiler runs."""
        self.by_source = by_source
        if self.extra_object:
            empty = empty_object([self.command.compiler, *(option[0] for option in self.command.options)])
            counted = chain(self.of_inputs, *by_source.values())
            write_atomically(self.extra_object, with_census(contents_or_nothing(empty), counted))

    def add_to_objects(self) -> None:
        """After the compiler has run. Anything but an object, such as assembler text, stays as it is."""
        by_path = {self.command.output or "a.out": list(self.of_inputs)} if self.of_inputs else {}
        for source, of_source in self.by_source.items():
            by_path.setdefault(self.command.output_of(source), []).extend(of_source)
        for path, counted in () if self.extra_object else by_path.items():
            data = contents_or_nothing(path)
            if (marked := with_census(data, counted)) != data:
                write_atomically(os.path.realpath(path), marked)


def _as_linker_input(path: str, command: Command) -> list[str]:
    """As the driver's own input, it would fall under -x, and change the names that GCC gives its other outputs."""
    if not command.family.for_linker:
        return ["-x", "none", path] if command.last(command.family.names_language) else [path]
    return ["-Xlinker", path] if "," in path else [command.family.for_linker + path]


def with_census(data: bytes, counted: Iterable[Counted]) -> bytes:
    order = ">" if data.startswith(_ELF) and data[5] == 2 else "<"
    notes = b"".join(_note(of_one_file, order) for of_one_file in census.by_file(counted))
    if notes and data.startswith(_ELF) and struct.unpack_from(f"{order}H", data, 16)[0] == _ET_REL:
        return _with_section(data, notes, order)
    if notes and data.startswith(BITCODE):
        return _padded(data, 4) + struct.pack("<II", _UNKNOWN_BLOCK, len(notes) // 4 + 1) + notes + bytes(4)
    return data


def census_of_inputs(command: Command) -> list[Counted]:
    """What the objects and static libraries of a link hold. Link-time optimisation would drop it."""
    text = re.compile(re.escape(_padded(_OWNER, 4)) + rb'(\["[ -~]*\]\])')
    parts = {part for data in contents_of_inputs(command) for part in text.findall(data)}
    return [each for part in parts for each in census.decode(part)]


def _note(of_one_file: list[Counted], order: str) -> bytes:
    text = census.encode(of_one_file)
    kind = _WITH_SKIPPED if any(each.status == census.SKIPPED for each in of_one_file) else _PLAIN
    return struct.pack(f"{order}III", len(_OWNER), len(text), kind) + _padded(_OWNER, 4) + _padded(text, 4)


def _padded(data: bytes, alignment: int) -> bytes:
    return data + bytes(-len(data) % alignment)


def _with_section(data: bytes, notes: bytes, order: str) -> bytes:
    """The notes, the sections' names and their table go at the end, so no section moves or changes its number.

    objcopy would renumber them, and reads only its own machine's objects.
    """
    word, table_field, count_field = ("Q", 40, 60) if data[4] == 2 else ("I", 32, 48)
    header = struct.Struct(f"{order}II{word * 4}II{word * 2}")
    offset, size, link = 4, 5, 6
    (table,) = struct.unpack_from(order + word, data, table_field)
    count, names_index = struct.unpack_from(f"{order}HH", data, count_field)
    # Numbers too large for the file's header are in the first section's.
    first = header.unpack_from(data, table)
    sections = [list(header.unpack_from(data, table + each * header.size)) for each in range(count or first[size])]
    names = sections[first[link] if names_index == _SHN_XINDEX else names_index]

    result = bytearray(_padded(data, 8))
    sections.append([names[size], _SHT_NOTE, _SHF_ALLOC, 0, len(result), len(notes), 0, 0, 4, 0])
    result += notes
    all_names = data[names[offset] : names[offset] + names[size]] + _SECTION
    names[offset], names[size] = len(result), len(all_names)
    result += all_names + bytes(-(len(result) + len(all_names)) % 8)
    is_many = len(sections) >= _SHN_LORESERVE
    sections[0][size] = len(sections) if is_many else 0
    struct.pack_into(order + word, result, table_field, len(result))
    struct.pack_into(f"{order}H", result, count_field, 0 if is_many else len(sections))
    return bytes(result) + b"".join(header.pack(*section) for section in sections)
