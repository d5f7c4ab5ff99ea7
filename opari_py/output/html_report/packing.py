"""Packs the page's data; templates/html/scripts/data.js unpacks it.

A block is deflated and then written in base64, so no name or source text can ever be read as markup. It holds the
length of a JSON text, that text, and the bytes of the integer arrays that the text refers to.
"""

import base64
import json
import zlib
from typing import Any

import numpy as np

from opari_py.measurement.model import Counts

Block = dict[str, Any]


def pack(block: Block) -> str:
    arrays = bytearray()

    def refer_to(array: Counts) -> Block:
        least = int(array.min()) if len(array) else 0
        values = (array.astype(np.int64) - least).astype("<u8")
        width = (int(values.max(initial=0)).bit_length() + 7) // 8
        reference = {"$array": [len(arrays), len(values), width, least]}
        # All lowest bytes first, and so on: the higher ones repeat, and deflate to almost nothing.
        arrays.extend(values.view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes())
        return reference

    text = json.dumps(block, default=refer_to, separators=(",", ":"), allow_nan=False).encode()
    return base64.b64encode(zlib.compress(len(text).to_bytes(4, "little") + text + arrays, 4)).decode()
