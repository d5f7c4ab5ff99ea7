"""Finds the original lines of the regions in a Python mirror, by counting its lines that are no probes.

A region's first line is an offset from its first probe, and its last line an offset from its last probe. Its descriptor
ends in those two, which stay the same when the region moves.
"""

import re
from collections.abc import Iterable

MARK = "  # opari-py"
OFFSETS = "|offsets="
_PROBE = re.compile(r'\s*_opari_py\.\w+\(0x([0-9a-f]{12})(?:.*\|offsets=(-?[0-9]{1,9}),(-?[0-9]{1,9})")?')


def is_probe(line: str) -> bool:
    return line.rstrip("\r\n").endswith(MARK)


def region_lines(mirror: Iterable[str]) -> dict[str, tuple[int, int]]:
    """The first and last line of each region that has offsets, by id."""
    count = 0
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    offsets: dict[str, tuple[int, int]] = {}
    for line in mirror:
        if not is_probe(line):
            count += 1
        elif probe := _PROBE.match(line):
            id, to_first, to_last = probe.groups()
            first.setdefault(id, count)
            last[id] = count
            if to_first:
                offsets[id] = (int(to_first), int(to_last))
    return {id: (first[id] + to_first, last[id] + to_last) for id, (to_first, to_last) in offsets.items()}
