"""What the user may choose about the page."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opari_py.sources.locating import SourceText


@dataclass(frozen=True, slots=True)
class Options:
    """`ranks` and `window_s` narrow the timeline, which then keeps more detail. `texts` are sources without a file."""

    source: Path | None = None
    trust_source: bool = False
    ranks: tuple[range, ...] | None = None
    window_s: tuple[float, float] | None = None
    texts: dict[str, "SourceText"] = field(default_factory=dict)

    def has_rank(self, rank: int) -> bool:
        return self.ranks is None or any(rank in span for span in self.ranks)


def parse_ranks(text: str) -> tuple[range, ...]:
    """From such as `0-3,8`. Raises ValueError."""
    matches = [re.fullmatch(r"\s*(\d+)(?:-(\d+))?\s*", part) for part in text.split(",")]
    spans = tuple(range(int(match[1]), int(match[2] or match[1]) + 1) for match in matches if match)
    if len(spans) < len(matches) or not all(spans):
        raise ValueError(f"expected ranks such as 0-3,8, not '{text}'")
    return spans


def parse_window(text: str) -> tuple[float, float]:
    """From such as `1.5:2`; either side may be left out. Raises ValueError."""
    try:
        first, last = text.split(":")
        begin, end = float(first or 0), float(last or math.inf)
    except ValueError:
        begin = end = math.nan
    if not 0 <= begin < end:
        raise ValueError(f"expected seconds from the run's start such as 1.5:2, not '{text}'")
    return begin, end
