"""The page of `history`: the steps by commit, and a chart for each figure."""

from dataclasses import dataclass
from statistics import median

from opari_py.analysis.comparison import Scope
from opari_py.analysis.history import History
from opari_py.output.comparison_words import difference_text, meanings, percent_text
from opari_py.output.history_words import Figure, figures, most_telling, steps_by_version, summary
from opari_py.output.html_report.frame import static_page
from opari_py.wording import plural, printable

_OTHERS_SHOWN = 40
# In pixels from the top of a chart. Across, places are in percent, so that a chart fits any width.
_TOP, _BOTTOM = 8, 112


@dataclass(frozen=True, slots=True)
class Mark:
    """A version's median, with a line from its fastest to its slowest run. It has no `y` without a value."""

    x: float
    y: float | None
    span: tuple[float, float] | None
    title: str


@dataclass(frozen=True, slots=True)
class Chart:
    """A level is its left, its right and its height; a step is its place, verdict, version and caption."""

    anchor: str
    figure: Figure
    top: str
    marks: list[Mark]
    levels: list[tuple[float, float, float]]
    steps: list[tuple[float, str, int, str]]


def render(history: History) -> str:
    everything = figures(history)
    shown = most_telling(everything, _OTHERS_SHOWN)
    labels = [printable(version.label) for version in history.versions]
    subjects = [printable(version.subject or "") for version in history.versions]
    titles = [f"{label} {subject}".rstrip() for label, subject in zip(labels, subjects, strict=True)]
    charts = [_chart(f"figure-{number}", figure, labels, titles) for number, figure in enumerate(shown)]
    anchors = {id(chart.figure): chart.anchor for chart in charts}
    steps = steps_by_version(shown)
    sections = {
        "Program": (Scope.WALL, Scope.OUTSIDE),
        "Efficiencies": (None,),
        "Regions": (Scope.FUNCTION, Scope.REGION),
    }
    return static_page(
        "history.html.j2",
        program=printable(history.versions[-1].runs[0].processes[0].program),
        summary=summary(history, everything),
        labels=labels,
        subjects=subjects,
        runs=[len(version.runs) for version in history.versions],
        own=[figure for figure in shown if figure.scope not in sections["Regions"]],
        differences=[list(map(difference_text, each)) for each in history.differences],
        steps={at: [(anchors[id(figure)], figure.cells(step)) for figure, step in each] for at, each in steps.items()},
        meanings=meanings(step.change.verdict for each in steps.values() for _, step in each),
        sections={
            title: [chart for chart in charts if chart.figure.scope in scopes] for title, scopes in sections.items()
        },
        left_out=len(everything) - len(shown),
        top=_TOP,
        bottom=_BOTTOM,
    )


def _chart(anchor: str, figure: Figure, labels: list[str], titles: list[str]) -> Chart:
    course, width = figure.course, 100 / len(labels)
    largest = max((value for runs in course.values for value in runs), default=0)
    top = (largest or 1) if figure.scope else max(largest, 1)

    def height(value: float) -> float:
        return round(_BOTTOM - value / top * (_BOTTOM - _TOP), 1)

    def across(version: float) -> float:
        return round(version * width, 3)

    marks = []
    for at, runs in enumerate(course.values):
        text = figure.text(median(runs)) if runs else "no value"
        if runs[1:]:
            text += f", from {figure.text(min(runs))} to {figure.text(max(runs))} in {plural(len(runs), 'run')}"
        span = (height(min(runs)), height(max(runs))) if runs[1:] else None
        marks.append(Mark(across(at + 0.5), height(median(runs)) if runs else None, span, f"{titles[at]}\n{text}"))
    levels = [
        (across(level.versions[0]), across(level.versions[-1] + 1), height(median(level.values)))
        for level in course.levels
    ]
    steps = []
    for step in course.steps:
        size = "" if step.change.percent is None else f"{percent_text(step.change.percent)} "
        steps.append((across(step.version), figure.verdict(step), step.version, f"{size}at {labels[step.version]}"))
    return Chart(anchor, figure, figure.text(top) if largest else "", marks, levels, steps)
