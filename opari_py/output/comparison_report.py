"""What `compare` prints."""

import json
import re
from collections import Counter

from opari_py.analysis.comparison import Compared, Comparison, Verdict
from opari_py.output.plain_table import plain_table
from opari_py.wording import duration, plural, printable

_HEADINGS = ("region", "place", "base", "new", "change", "verdict")
_ALWAYS_SHOWN = (Verdict.SLOWER, Verdict.FASTER)
_OTHERS_SHOWN = 10


def _cells(row: Comparison) -> tuple[str, ...]:
    label = printable(row.region.label) + (f" (sum of {row.count})" if row.count > 1 else "")
    times = ("-" if seconds is None else duration(seconds) for seconds in (row.base_s, row.new_s))
    return (
        label,
        printable(row.region.place),
        *times,
        "-" if row.percent is None else f"{row.percent:+.0f}%",
        row.verdict,
    )


def _rows(compared: Compared) -> list[tuple[str, ...]]:
    """Every real change, and the largest of the rest."""
    changed = [row for row in compared.regions if row.verdict in _ALWAYS_SHOWN]
    others = [row for row in compared.regions if row.verdict not in _ALWAYS_SHOWN]
    return [_cells(row) for row in (*changed, *others[:_OTHERS_SHOWN])]


def _summary(compared: Compared) -> str:
    tally = Counter(row.verdict for row in compared.regions)
    verdicts = ", ".join(
        f"{tally[verdict]} {verdict}" for verdict in Verdict if tally[verdict] or verdict is Verdict.SLOWER
    )
    base = f"{duration(compared.base_wall_s)} ({plural(compared.base_runs, 'run')})"
    new = f"{duration(compared.new_wall_s)} ({plural(compared.new_runs, 'run')})"
    hint = " With one run on a side, noise is not known." if min(compared.base_runs, compared.new_runs) == 1 else ""
    return f"Wall time {base} to {new}. Regions: {verdicts}.{hint}"


def as_text(compared: Compared) -> str:
    return f"{plain_table(_HEADINGS, _rows(compared), figures=slice(2, 5))}\n\n{_summary(compared)}"


def as_markdown(compared: Compared) -> str:
    lines = [f"| {' | '.join(_HEADINGS)} |", "|---|---|--:|--:|--:|---|"]
    for label, place, *figures, verdict in _rows(compared):
        shown = f"**{verdict}**" if verdict == Verdict.SLOWER else verdict
        lines.append(f"| {' | '.join((_code(label), _code(place), *figures, shown))} |")
    return "\n".join((_summary(compared), "", *lines))


def _code(text: str) -> str:
    """In a code span, nothing is markup and nobody is mentioned."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return text and fence + padding + text.replace("|", "\\|") + padding + fence


def as_json(compared: Compared) -> str:
    regions = [
        {
            **{field: getattr(row.region, field) for field in ("id", "file", "line", "function", "construct", "name")},
            **{field: getattr(row, field) for field in ("count", "base_s", "new_s", "percent", "verdict")},
        }
        for row in compared.regions
    ]
    sides = {field: getattr(compared, field) for field in ("base_runs", "new_runs", "base_wall_s", "new_wall_s")}
    return json.dumps({"schema": 1, **sides, "regions": regions}, indent=1)


FORMATS = {"text": as_text, "markdown": as_markdown, "json": as_json}
