"""A process's file, which lies by itself in the run folder or is a member of its node's file.

The runtime's side is runtime/core/node.c.
"""

import os
import struct
from pathlib import Path
from typing import NamedTuple

from opari_py.diagnostics import OpariError
from opari_py.files import open_regular

NODE_SUFFIX = ".node"
NODE_MAGIC, NODE_VERSION, FIRST_MEMBER = b"OPARIPYN", 2, 4096
# The magic, the version, whether more is awaited, and the members' end. The path of the node's own folder follows.
NODE_HEADER = struct.Struct("<8sIIQ")
# The size of the bytes that follow, and the name.
MEMBER = struct.Struct("<Q248s")


class Stored(NamedTuple):
    """`size` is None for a file by itself, which may still grow."""

    container: Path
    name: str
    offset: int = 0
    size: int | None = None

    @classmethod
    def alone(cls, file: Path) -> "Stored":
        return cls(file, file.name)

    @property
    def file(self) -> Path:
        """What messages call it."""
        return self.container if self.size is None else self.container / self.name

    def read(self, most: int | None = None) -> bytes:
        if self.size is None:
            with open_regular(self.container) as stream:
                return stream.read(most)
        descriptor = os.open(self.container, os.O_RDONLY)
        try:
            return os.pread(descriptor, min(self.size, most or self.size), self.offset)
        finally:
            os.close(descriptor)


class NodeFile(NamedTuple):
    """If it `is_awaited`, more lies in `local_folder` on its host. Its members are whole up to `end`."""

    is_awaited: bool
    end: int
    local_folder: str

    @classmethod
    def of(cls, descriptor: int, file: Path) -> "NodeFile | None":
        """None if it does not begin as one does."""
        data = os.pread(descriptor, FIRST_MEMBER, 0)
        magic, version, is_awaited, end = NODE_HEADER.unpack_from(data.ljust(NODE_HEADER.size))
        if magic != NODE_MAGIC or len(data) < NODE_HEADER.size or end < FIRST_MEMBER:
            return None
        if version > NODE_VERSION:
            message = f"written in format version {version}, and this opari-py reads up to {NODE_VERSION}; upgrade it"
            raise OpariError(message, "newer-format", str(file))
        return cls(bool(is_awaited), end, os.fsdecode(data[NODE_HEADER.size :].partition(b"\0")[0]))


def host_of(node_file: Path) -> str:
    """From TOKEN.HOST.NUMBER.node."""
    return node_file.stem.partition(".")[2].rpartition(".")[0]


def members_of(file: Path) -> tuple[NodeFile | None, list[Stored], bool]:
    """Also whether they are all there. Of two members with one name, the later holds."""
    found: dict[str, Stored] = {}
    with open_regular(file) as stream:
        node, size = NodeFile.of(stream.fileno(), file), os.fstat(stream.fileno()).st_size
        offset, end = FIRST_MEMBER, node.end if node else 0
        while offset + MEMBER.size <= min(end, size):
            length, padded = MEMBER.unpack(os.pread(stream.fileno(), MEMBER.size, offset))
            name, offset = os.fsdecode(padded.partition(b"\0")[0]), offset + MEMBER.size
            if "/" in name or not name.endswith((".profile", ".trace")):
                return node, list(found.values()), False
            found[name] = Stored(file, name, offset, min(length, size - offset))
            offset += length
    return node, list(found.values()), offset == end and (end <= size or end == FIRST_MEMBER)
