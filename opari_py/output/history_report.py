"""What `history` prints as text and as JSON."""

import json
import textwrap
from dataclasses import asdict
from typing import Any

from opari_py.analysis.comparison import Scope
from opari_py.analysis.history import Course, History, TimeCourse
from opari_py.analysis.steps import Step
from opari_py.output.comparison_report import REGION_FIELDS
from opari_py.output.comparison_words import difference_text, meanings
from opari_py.output.history_words import (
    Figure,
    efficiency_verdict,
    figures,
    most_telling,
    steps_by_version,
    summary,
)
from opari_py.output.plain_table import plain_table
from opari_py.wording import printable

_OTHERS_SHOWN = 15
# With more versions, a table has the first and the last few, and the trend has the rest.
_MOST_COLUMNS = 8
_MOST_BARS = 40
_BARS = "▁▂▃▄▅▆▇█"
_STEP_HEADINGS = ("", "", "before", "after", "change", "interval", "verdict")


def as_text(history: History) -> str:
    everything = figures(history)
    shown = most_telling(everything, _OTHERS_SHOWN)
    count = len(history.versions)
    columns = [0, *range(max(count - _MOST_COLUMNS + 1, 1), count)]
    headings = ("region", "place", *(printable(history.versions[at].label) for at in columns), "trend")
    table = plain_table(headings, (_row(figure, columns) for figure in shown), figures=slice(2, -1))
    steps = steps_by_version(shown)
    notes = [summary(history, everything)]
    if len(columns) < count or len(shown) < len(everything):
        left_out = f"{len(columns)} of {count} versions and {len(shown)} of {len(everything)} rows"
        notes.append(f"The table has {left_out}; '--format json' has all.")
    notes += dict.fromkeys(figure.why_unknown for figure in shown if None in figure.course.medians)
    verdicts = (step.change.verdict for at_version in steps.values() for _, step in at_version)
    notes += [f"{verdict}: {meaning}" for verdict, meaning in meanings(verdicts).items()]
    return "\n\n".join((table, *(_steps_at(history, at, each) for at, each in steps.items()), "\n".join(notes)))


def _row(figure: Figure, columns: list[int]) -> tuple[str, ...]:
    medians = figure.course.medians
    return figure.label, figure.place, *(figure.text(medians[at]) for at in columns), _trend(medians)


def _trend(medians: list[float | None]) -> str:
    """Bars from 0 to the largest value. A bar that stands for several versions has their largest."""
    width = -(-len(medians) // _MOST_BARS)
    groups = (medians[at : at + width] for at in range(0, len(medians), width))
    heights = [max((each for each in group if each is not None), default=None) for group in groups]
    top = max(each or 0 for each in heights) or 1
    return "".join(" " if each is None else _BARS[round(each / top * (len(_BARS) - 1))] for each in heights)


def _steps_at(history: History, at: int, steps: list[tuple[Figure, Step]]) -> str:
    version = history.versions[at]
    table = plain_table(_STEP_HEADINGS, (figure.cells(step) for figure, step in steps), figures=slice(2, 6))
    lines = "\n".join((table, *map(difference_text, history.differences[at])))
    return printable(f"At {version.label} {version.subject or ''}".rstrip()) + "\n" + textwrap.indent(lines, "  ")


def as_json(history: History) -> str:
    def step_entry(step: Step, unit: str) -> dict[str, Any]:
        change = step.change
        return {
            "index": step.version,
            "commit": history.versions[step.version].commit,
            "previous_commit": history.versions[step.previous].commit,
            "verdict": change.verdict if unit else efficiency_verdict(step),
            f"before{unit}": change.base_s,
            f"after{unit}": change.new_s,
            **{field: getattr(change, field) for field in ("percent", "interval", "confidence")},
        }

    def course_entry(course: Course, unit: str) -> dict[str, Any]:
        steps = [step_entry(step, unit) for step in course.steps]
        return {"seconds" if unit else "values": course.medians, f"runs{unit}": course.values, "steps": steps}

    def entries(scope: Scope, fields: tuple[str, ...] = ()) -> list[dict[str, Any]]:
        return [_names(each, fields) | course_entry(each.course, "_s") for each in history.times if each.scope is scope]

    commits = [
        {
            **{field: getattr(version, field) for field in ("commit", "label", "subject")},
            "runs": [str(run.folder) for run in version.runs],
            "differences": list(map(asdict, differences)),
        }
        for version, differences in zip(history.versions, history.differences, strict=True)
    ]
    document = {
        "schema": 1,
        "commits": commits,
        "wall": entries(Scope.WALL)[0],
        "outside": next(iter(entries(Scope.OUTSIDE)), None),
        "efficiencies": {name: course_entry(course, "") for name, course in history.efficiencies.items()},
        "functions": entries(Scope.FUNCTION, ("file", "function")),
        "regions": entries(Scope.REGION, REGION_FIELDS),
    }
    return json.dumps(document, indent=1)


def _names(time: TimeCourse, fields: tuple[str, ...]) -> dict[str, Any]:
    return {field: getattr(time.match.first, field) for field in fields} if time.match else {}
