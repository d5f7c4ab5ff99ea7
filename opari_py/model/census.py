"""The census: which directives a build saw, and which of them it left out. The wrapper puts it in the program."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

MEASURED, ENCLOSED, DISABLED, SKIPPED = "measured", "enclosed", "disabled", "skipped"
# Where files differ on a directive in a header, the first of these holds. A function that only some of them run on a
# device is measured in the others.
_PRECEDENCE = (SKIPPED, DISABLED, MEASURED, ENCLOSED)


class Counted(NamedTuple):
    """A directive, and what became of it. `status` is one of those that `opari-py regions` shows."""

    file: str
    line: int
    construct: str
    status: str = MEASURED
    reason: str = ""

    @property
    def place(self) -> tuple[str, int, str]:
        return self.file, self.line, self.construct


def merged(census: Iterable[Counted]) -> tuple[Counted, ...]:
    """Each directive once, in the order of their places."""
    by_place: dict[tuple[str, int, str], Counted] = {}
    for each in sorted(set(census), key=lambda each: (each.place, _PRECEDENCE.index(each.status), each.reason)):
        by_place.setdefault(each.place, each)
    return tuple(by_place.values())


def by_file(census: Iterable[Counted]) -> list[list[Counted]]:
    files = defaultdict(list)
    for each in merged(census):
        files[each.file].append(each)
    return list(files.values())


def encode(of_one_file: list[Counted]) -> bytes:
    """A header gives the same bytes in every object, so that a run need hold them only once."""
    rows = [each[1:3] if each.status == MEASURED else each[1:] for each in of_one_file]
    return json.dumps([of_one_file[0].file, rows], separators=(",", ":")).encode()


def decode(data: bytes) -> list[Counted]:
    """Raises ValueError."""
    try:
        file, rows = json.loads(data)
        census = [Counted(file, *row) for row in rows]
    except (TypeError, RecursionError) as error:
        raise ValueError(error) from None
    if not all(tuple(map(type, each)) == (str, int, str, str, str) and each.status in _PRECEDENCE for each in census):
        raise ValueError("not a census")
    return census
