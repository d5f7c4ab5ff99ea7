"""Finds each thread's chunks in a trace file."""

import os
import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator

from opari_py.files import open_regular
from opari_py.measurement import layout
from opari_py.measurement.model import Chunk
from opari_py.measurement.stored import Stored

_HEADING, _BLOCK_HEADING = struct.Struct("<4I"), struct.Struct("<6I")
_ANY_TAG = re.compile(b"BUFF|PACK")
_SEARCHED_AT_ONCE = 1 << 16

# A chunk with its tag, its thread's cell and its sequence number.
_Found = tuple[int, int, int, Chunk]
# Takes a length and an offset.
_Read = Callable[[int, int], bytes]


def index_chunks(trace: Stored, version: int, chunk_size: int) -> dict[int, dict[int, Chunk]]:
    """By thread cell, then by sequence number. A chunk that the file no longer holds in full is left out."""
    found: dict[int, dict[int, Chunk]] = defaultdict(dict)
    with open_regular(trace.container) as stream:
        walk = _evenly_spaced if version == 1 else _one_after_another
        size = os.fstat(stream.fileno()).st_size if trace.size is None else trace.size

        def read(length: int, offset: int) -> bytes:
            return os.pread(stream.fileno(), max(min(length, size - offset), 0), trace.offset + offset)

        for tag, thread, sequence, chunk in walk(read, size, max(chunk_size, layout.SMALLEST_CHUNK)):
            # A buffer outranks its copy, unless it has been emptied since.
            known = found[thread].get(sequence)
            if known is None or (tag != layout.BUFFER and not known.records):
                found[thread][sequence] = chunk._replace(offset=trace.offset + chunk.offset)
    return found


def _evenly_spaced(read: _Read, size: int, chunk_size: int) -> Iterator[_Found]:
    for offset in range(0, size - _HEADING.size + 1, chunk_size):
        tag, thread, sequence, count = _HEADING.unpack(read(_HEADING.size, offset))
        if tag in (layout.BUFFER, layout.CHUNK) and _fits(count, min(chunk_size, size - offset)):
            yield tag, thread, sequence, Chunk(offset + _HEADING.size, count)


def _one_after_another(read: _Read, size: int, chunk_size: int) -> Iterator[_Found]:
    """There is a gap before a buffer, and where a thread was killed before it had written its block."""
    offset = 0
    while offset + _HEADING.size <= size:
        heading = read(_BLOCK_HEADING.size, offset).ljust(_BLOCK_HEADING.size)
        tag, thread, sequence, count, length, checksum = _BLOCK_HEADING.unpack(heading)
        if tag == layout.BUFFER and not offset % layout.SMALLEST_CHUNK:
            if _fits(count, min(chunk_size, size - offset)):
                yield tag, thread, sequence, Chunk(offset + _HEADING.size, count)
            offset += chunk_size
        elif tag == layout.BLOCK and _fits(count, chunk_size) and count <= length <= size - offset - len(heading):
            yield tag, thread, sequence, Chunk(offset + len(heading), count, length, checksum)
            offset += len(heading) + length + -length % layout.BLOCK_ALIGNMENT
        else:
            offset += layout.BLOCK_ALIGNMENT
            ahead = _ANY_TAG.search(read(_SEARCHED_AT_ONCE, offset))
            offset += ahead.start() - ahead.start() % layout.BLOCK_ALIGNMENT if ahead else _SEARCHED_AT_ONCE


def _fits(records: int, room: int) -> bool:
    return _HEADING.size + records * layout.EVENT.itemsize <= room


def unbroken(chunks: dict[int, Chunk]) -> tuple[Chunk, ...]:
    """A thread's chunks up to the first that is missing."""
    count = next(sequence for sequence in range(len(chunks) + 1) if sequence not in chunks)
    return tuple(chunks[sequence] for sequence in range(count))
