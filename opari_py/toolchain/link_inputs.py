"""The objects and static libraries that a link reads, however its command line names them."""

import os

from opari_py.files import contents_or_nothing
from opari_py.precompiled import pattern
from opari_py.toolchain.command import Command

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from collections.abc import Iterator

BITCODE = b"BC\xc0\xde"
_THIN_ARCHIVE = b"!<thin>\n"
_OBJECTS = (".o", ".obj")


def link_optimises(command: Command) -> bool:
    """GCC and lld need no flag for it, if the objects were compiled for it."""
    objects = (contents_or_nothing(each.path) for each in command.inputs if each.path.endswith(_OBJECTS))
    return command.optimises_at_link or any(data.startswith(BITCODE) or b".gnu.lto_" in data for data in objects)


def contents_of_inputs(command: Command) -> "Iterator[bytes]":
    """A thin archive, which is what Meson makes, holds only the names of its members."""
    for path in _named_files(command):
        data = contents_or_nothing(path)
        if data.startswith(_THIN_ARCHIVE):
            names = pattern(rb"(?m)^([^\0\n]+)/$").findall(data)
            yield from (contents_or_nothing(os.path.join(os.path.dirname(path), os.fsdecode(each))) for each in names)
        else:
            yield data


def _named_files(command: Command) -> "Iterator[str]":
    for_linker = command.linker_words
    paths = (*(each.path for each in command.inputs), *for_linker)
    yield from (path for path in paths if path.endswith((*_OBJECTS, ".a")) and not path.startswith("-"))
    folders = [*command.values("-L"), *os.environ.get("LIBRARY_PATH", "").split(os.pathsep)]
    for library in (*command.values("-l"), *(word[2:] for word in for_linker if word.startswith("-l"))):
        name = library[1:] if library.startswith(":") else f"lib{library}.a"
        found = filter(os.path.isfile, (os.path.join(folder, name) for folder in folders if folder))
        if name.endswith(".a") and (path := next(found, None)):
            yield path
