"""What `compare` prints."""

import json
import re
from dataclasses import asdict
from typing import Any

from opari_py.analysis.comparison import Compared, Comparison
from opari_py.analysis.verdicts import CHANGES, Verdict
from opari_py.output.comparison_junit import as_junit
from opari_py.output.comparison_words import HEADINGS, cells, difference_text, meanings, summary
from opari_py.output.plain_table import plain_table

REGION_FIELDS = ("id", "file", "line", "function", "construct", "name")
_OTHERS_SHOWN = 10


def _shown(compared: Compared) -> list[Comparison]:
    """The program's own rows, every real change, and the largest of the rest."""
    parts = (*compared.functions, *compared.regions)
    changed = [row for row in parts if row.change.verdict in CHANGES]
    others = [row for row in parts if row.change.verdict not in CHANGES]
    others.sort(key=lambda row: -abs(row.change.change_s))
    return [*(row for row in compared.rows if not row.match), *changed, *others[:_OTHERS_SHOWN]]


def as_text(compared: Compared) -> str:
    rows = _shown(compared)
    notes = [f"{verdict}: {meaning}" for verdict, meaning in meanings(row.change.verdict for row in rows).items()]
    table = plain_table(HEADINGS, map(cells, rows), figures=slice(2, 6))
    return "\n".join((table, "", summary(compared), *map(difference_text, compared.differences), *notes))


def as_markdown(compared: Compared) -> str:
    rows = _shown(compared)
    lines = [f"| {' | '.join(HEADINGS)} |", "|---|---|--:|--:|--:|--:|---|"]
    for label, place, *figures, verdict in map(cells, rows):
        names = (_code(text.replace("|", "\\|")) for text in (label, place))
        shown = f"**{verdict}**" if verdict == Verdict.SLOWER else verdict
        lines.append(f"| {' | '.join((*names, *figures, shown))} |")
    notes = [f"- {difference_text(difference, _code)}" for difference in compared.differences]
    notes += [f"- {verdict}: {meaning}" for verdict, meaning in meanings(row.change.verdict for row in rows).items()]
    return "\n\n".join(filter(None, (summary(compared), "\n".join(lines), "\n".join(notes))))


def _code(text: str) -> str:
    """In a code span, nothing is markup and nobody is mentioned."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return text and fence + padding + text + padding + fence


def as_json(compared: Compared) -> str:
    wall = compared.wall.change
    document = {
        "schema": 1,
        "base_runs": compared.runs_given[0],
        "new_runs": compared.runs_given[1],
        "runs_set_aside": compared.runs_set_aside,
        "base_wall_s": wall.base_s,
        "new_wall_s": wall.new_s,
        "slower": compared.is_slower,
        "wall": _figures(compared.wall),
        "outside": compared.outside and _figures(compared.outside),
        "functions": [_entry(row, ("file", "function")) for row in compared.functions],
        "regions": [_entry(row, REGION_FIELDS) for row in compared.regions],
        "differences": list(map(asdict, compared.differences)),
    }
    return json.dumps(document, indent=1)


def _entry(row: Comparison, fields: tuple[str, ...]) -> dict[str, Any]:
    assert row.match
    return {**{field: getattr(row.match.first, field) for field in fields}, "count": row.match.count, **_figures(row)}


def _figures(row: Comparison) -> dict[str, Any]:
    fields = ("base_s", "new_s", "percent", "verdict", "interval", "confidence")
    runs = {"base_runs_s": row.change.base, "new_runs_s": row.change.new}
    return {field: getattr(row.change, field) for field in fields} | runs


FORMATS = {"text": as_text, "markdown": as_markdown, "json": as_json, "junit": as_junit}
