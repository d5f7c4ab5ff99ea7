"""What a variant must print and write: what the original does, less what varies between the original's own runs."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from opari_py.wording import plural, printable

# By the name of the stream or file.
Outputs = Mapping[str, bytes]
_Row = tuple[bytes, ...]

_NUMBER = re.compile(rb"\b0x[\da-f]+\b|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?")
_INTEGER = re.compile(rb"[-+]?\d+|0x[\da-f]+")
_MARK = b"\0"
_LARGEST_READ = 16 << 20
# A number that varies by less than this share is a sum whose order varies, and no time.
_ROUNDING = 1e-6
# A few runs show only a part of its range.
_RANGES_ALLOWED = 100
_SHOWN = 100
_MOST_NAMED = 5


def contents(path: Path) -> bytes:
    """Of a large file, only its digest."""
    with path.open("rb") as file:
        return (
            file.read()
            if path.stat().st_size <= _LARGEST_READ
            else _MARK + hashlib.file_digest(file, "sha256").digest()
        )


class Expected:
    def __init__(self, originals: Sequence[Outputs]) -> None:
        self.originals = originals
        in_all = [name for name in originals[0] if all(name in each for each in originals)]
        self._versions = {name: list(dict.fromkeys(each[name] for each in originals)) for name in in_all}
        self._texts = {name: _Text(own) for name, own in self._versions.items() if _MARK not in b"".join(own)}
        self._has_fixed_names = all(len(each) == len(in_all) for each in originals)

    def difference(self, outputs: Outputs, tolerance: float) -> str | None:
        """`tolerance` is the share by which a floating-point number may differ."""
        if self._has_fixed_names and (more := sorted(outputs.keys() - self._versions.keys())):
            return f"it also writes {more[0]}"
        for name, versions in self._versions.items():
            if name not in outputs:
                return f"it does not write {name}"
            if outputs[name] in versions:
                continue
            if name not in self._texts and len(versions) == 1:
                return f"{name} differs"
            if name in self._texts and (found := self._texts[name].difference(outputs[name], tolerance)):
                return f"{name} {found}"
        return None

    def in_any_order(self) -> "Expected":
        """As if a run of the original had printed its lines backwards."""
        first = self.originals[0]
        backwards = {name: b"\n".join(reversed(first[name].splitlines())) for name in self._texts}
        return Expected([*self.originals, {**first, **backwards}])

    def __str__(self) -> str:
        compared = [name for name, own in self._versions.items() if any(own) and (name in self._texts or len(own) == 1)]
        varying = [text for name, text in self._texts.items() if len(self._versions[name]) > 1]
        counts = {
            "number": sum(text.free_numbers for text in varying),
            "line": sum(text.free_lines for text in varying),
            "file": sum(len(own) > 1 and name not in self._texts for name, own in self._versions.items()),
        }
        left_out = " and ".join(plural(number, noun) for noun, number in counts.items() if number)
        if len(compared) > _MOST_NAMED:
            compared[_MOST_NAMED:] = [plural(len(compared) - _MOST_NAMED, "more file")]
        *names, last = "exit status", *compared
        text = f"the original's {', '.join(names)}{' and ' * bool(names)}{last}"
        return f"{text}, less {left_out} in which its own runs differ" if left_out else text


@dataclass(frozen=True, slots=True)
class _Rows:
    """The lines that differ only in their numbers. For each row and column, `seen` has the original's values."""

    is_sorted: bool
    seen: list[list[set[bytes]]]

    @classmethod
    def of(cls, runs: Sequence[list[_Row]]) -> "_Rows":
        """Threads may print such lines in any order."""

        def lined_up(is_sorted: bool) -> _Rows:
            rows = zip(*(map(sorted, runs) if is_sorted else runs), strict=True)
            return cls(is_sorted, [list(map(set, zip(*alike, strict=True))) for alike in rows])

        return min(lined_up(False), lined_up(True), key=lambda each: each.free_numbers)

    @property
    def free_numbers(self) -> int:
        return sum(_range_of(values) is None for row in self.seen for values in row)


class _Text:
    """A line's shape is its text with a mark for each number, and without the blanks that line numbers up."""

    def __init__(self, versions: Sequence[bytes]) -> None:
        self._versions = versions

    @cached_property
    def _runs(self) -> list[tuple[list[bytes], dict[bytes, list[_Row]]]]:
        return list(map(_parsed, self._versions))

    @cached_property
    def _steady(self) -> dict[bytes, _Rows]:
        """By shape, for those that every run has equally often."""
        rows = {shape: [by_shape.get(shape, []) for _, by_shape in self._runs] for shape in self._runs[0][1]}
        return {shape: _Rows.of(runs) for shape, runs in rows.items() if len(set(map(len, runs))) == 1}

    @property
    def free_numbers(self) -> int:
        return sum(rows.free_numbers for rows in self._steady.values())

    @property
    def free_lines(self) -> int:
        return max(sum(shape not in self._steady for shape in shapes) for shapes, _ in self._runs)

    def difference(self, data: bytes, tolerance: float) -> str | None:
        shapes, by_shape = _parsed(data)
        known = set().union(*(each for _, each in self._runs))
        if len(unknown := [shape for shape in shapes if shape not in known]) > self.free_lines:
            return f"has the line '{_shown(data, unknown[0])}'"
        for shape, expected in self._steady.items():
            rows = by_shape.get(shape, [])
            if len(rows) != len(expected.seen):
                line = _shown(self._versions[0], shape)
                return f"has {plural(len(rows), 'line')} like '{line}', and not {len(expected.seen)}"
            for row, seen in zip(sorted(rows) if expected.is_sorted else rows, expected.seen, strict=True):
                for number, values in zip(row, seen, strict=True):
                    if not _fits(number, values, tolerance):
                        return f"has '{_shown(data, shape, row)}', where the original has {min(values).decode()}"
        orders = {tuple(shape for shape in each if shape in self._steady) for each, _ in self._runs}
        if len(orders) == 1 and tuple(shape for shape in shapes if shape in self._steady) not in orders:
            return "has its lines in another order"
        return None


def _parsed(data: bytes) -> tuple[list[bytes], dict[bytes, list[_Row]]]:
    shapes, by_shape = [], defaultdict(list)
    for line in data.splitlines():
        shapes.append(_shape_of(line))
        by_shape[shapes[-1]].append(tuple(_NUMBER.findall(line)))
    return shapes, by_shape


def _shape_of(line: bytes) -> bytes:
    return _MARK.join(b" ".join(part.split()) for part in _NUMBER.split(line))


def _value(number: bytes) -> float:
    return float(number.lower().replace(b"d", b"e"))


def _range_of(values: set[bytes]) -> float | None:
    """How far apart the original's values are. None if they are so far apart that any other would do."""
    if len(values) == 1:
        return 0.0
    if all(map(_INTEGER.fullmatch, values)) or any(b"x" in each for each in values):
        return None
    low, high = min(map(_value, values)), max(map(_value, values))
    return high - low if high - low <= _ROUNDING * abs(high) else None


def _fits(number: bytes, values: set[bytes], tolerance: float) -> bool:
    if number in values or (spread := _range_of(values)) is None:
        return True
    usual = min(values)
    if b"x" in number + usual or (_INTEGER.fullmatch(number) and _INTEGER.fullmatch(usual)):
        return False
    return abs(_value(number) - _value(usual)) < max(_RANGES_ALLOWED * spread, tolerance * abs(_value(usual)))


def _shown(data: bytes, shape: bytes, row: _Row | None = None) -> str:
    alike = (line for line in data.splitlines() if _shape_of(line) == shape)
    line = next(line for line in alike if row in (None, tuple(_NUMBER.findall(line))))
    return printable(line.strip().decode(errors="replace")[:_SHOWN])
