"""Finds each thread's chunks in a trace file."""

import os
import struct
from collections import defaultdict
from pathlib import Path

from opari_py.files import open_regular
from opari_py.measurement import layout

_HEADING = struct.Struct("<4I")

# Where a chunk's events begin in the file, and how many records it has.
Chunk = tuple[int, int]


def index_chunks(file: Path, chunk_size: int) -> dict[int, dict[int, Chunk]]:
    """By thread cell, then by sequence number. A chunk that the file no longer holds in full is left out."""
    found: dict[int, dict[int, Chunk]] = defaultdict(dict)
    with open_regular(file) as stream:
        size = os.fstat(stream.fileno()).st_size
        for offset in range(0, size - _HEADING.size + 1, max(chunk_size, layout.SMALLEST_CHUNK)):
            tag, thread, sequence, count = _HEADING.unpack(os.pread(stream.fileno(), _HEADING.size, offset))
            if _HEADING.size + count * layout.EVENT.itemsize > min(chunk_size, size - offset):
                continue
            # A buffer outranks its copy, unless it has been emptied since.
            known = sequence in found[thread]
            if (tag == layout.BUFFER and not known) or (
                tag == layout.CHUNK and not (known and found[thread][sequence][1])
            ):
                found[thread][sequence] = (offset + _HEADING.size, count)
    return found


def unbroken(chunks: dict[int, Chunk]) -> tuple[Chunk, ...]:
    """A thread's chunks up to the first that is missing."""
    count = next(sequence for sequence in range(len(chunks) + 1) if sequence not in chunks)
    return tuple(chunks[sequence] for sequence in range(count))
