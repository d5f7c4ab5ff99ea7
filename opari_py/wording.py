"""Figures and names, short enough for a table."""

from collections.abc import Iterable
from itertools import groupby

from opari_py.model.metrics import MetricUnit, metric_named

_TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns"))
_PREFIXES = ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
# What rounds to 1000 at three digits belongs to the next unit.
_ROUNDS_UP = 0.9995
_VARIANTS_NAMED = 3


def _three_digits(value: float) -> str:
    return f"{value:.2f}" if value < 9.995 else f"{value:.1f}" if value < 99.95 else f"{value:.0f}"


def duration(seconds: float) -> str:
    """Such as `12.3ms`."""
    if seconds >= 1e5:
        return f"{_three_digits(seconds / 3600)}h"
    for size, unit in _TIME_UNITS:
        if seconds >= size * _ROUNDS_UP:
            return _three_digits(seconds / size) + unit
    return "0"


def count(number: float) -> str:
    """Exact up to five digits; then such as `1.23M`."""
    if number >= 1e5:
        for size, prefix in _PREFIXES:
            if number >= size * _ROUNDS_UP:
                return _three_digits(number / size) + prefix
    return f"{number:.0f}"


def amount_text(metric: str, amount: float) -> str:
    return duration(amount) if metric_named(metric).unit is MetricUnit.SECONDS else count(amount)


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def counted(number: float, noun: str) -> str:
    """Such as `1.23M visits`."""
    return f"{count(number)} {noun}" + "s" * (count(number) != "1")


def printable(text: str) -> str:
    """A user's text with nothing left in it that a terminal would obey."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def variants(texts: Iterable[str | None]) -> str:
    """The first few that differ, such as `gcc 12 | gcc 13`."""
    distinct = list(dict.fromkeys(filter(None, texts)))
    more = len(distinct) - _VARIANTS_NAMED
    return " | ".join(distinct[:_VARIANTS_NAMED]) + (f" | {more} more" if more > 0 else "")


def ranges(numbers: Iterable[int]) -> str:
    """Such as `0-3,8`."""
    runs = (list(run) for _, run in groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0][1]}-{run[-1][1]}" if run[1:] else str(run[0][1]) for run in runs)
