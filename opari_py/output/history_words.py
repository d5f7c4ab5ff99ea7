"""A history in words, for its text and its page."""

from collections import defaultdict
from dataclasses import dataclass

from opari_py.analysis.comparison import Scope
from opari_py.analysis.history import Course, History, TimeCourse
from opari_py.analysis.steps import Step
from opari_py.analysis.verdicts import CHANGES, Verdict
from opari_py.output.comparison_words import interval_text, label, percent_text, place
from opari_py.wording import duration, plural

_OF_EFFICIENCY = {Verdict.SLOWER: "higher", Verdict.FASTER: "lower"}
_EFFICIENCY_NAMES = {
    "parallel": "parallel efficiency",
    "load_balance": "load balance",
    "communication": "communication efficiency",
}
_MODELS = {"mpi": "MPI", "openmp": "OpenMP"}


@dataclass(frozen=True, slots=True)
class Figure:
    """A time or an efficiency over the versions. `scope` is None for an efficiency."""

    label: str
    place: str
    course: Course
    scope: Scope | None

    def text(self, value: float | None) -> str:
        if value is None:
            return "-"
        return duration(value) if self.scope else f"{value:.0%}"

    @property
    def why_unknown(self) -> str:
        if self.scope:
            return "A region has no time where it is absent or throttled."
        return "An efficiency is not known where threads lacked cores, or where time was not measured."

    def verdict(self, step: Step) -> str:
        return step.change.verdict if self.scope else efficiency_verdict(step)

    def cells(self, step: Step) -> tuple[str, ...]:
        """As in a row of `compare`."""
        change = step.change
        values = self.text(change.base_s), self.text(change.new_s)
        return self.label, self.place, *values, percent_text(change.percent), interval_text(change), self.verdict(step)


def efficiency_verdict(step: Step) -> str:
    return _OF_EFFICIENCY.get(step.change.verdict, step.change.verdict)


def figures(history: History) -> list[Figure]:
    """The program's own times, its efficiencies, and then its parts."""
    efficiencies = [Figure(_efficiency_name(name), "", course, None) for name, course in history.efficiencies.items()]
    own = [_of_time(each) for each in history.times if not each.match]
    return [*own, *efficiencies, *(_of_time(each) for each in history.times if each.match)]


def most_telling(all_figures: list[Figure], others: int) -> list[Figure]:
    """The program's own, each part that got slower or faster, and the longest of the others."""
    kept = []
    for figure in all_figures:
        is_part = figure.scope in (Scope.FUNCTION, Scope.REGION)
        if not is_part or any(step.change.verdict in CHANGES for step in figure.course.steps):
            kept.append(figure)
        elif others:
            kept.append(figure)
            others -= 1
    return kept


def steps_by_version(shown: list[Figure]) -> dict[int, list[tuple[Figure, Step]]]:
    steps = defaultdict(list)
    for figure in shown:
        for step in figure.course.steps:
            steps[step.version].append((figure, step))
    return dict(sorted(steps.items()))


def summary(history: History, all_figures: list[Figure]) -> str:
    runs = sum(len(version.runs) for version in history.versions)
    stepped = {step.version for figure in all_figures for step in figure.course.steps if step.change.verdict in CHANGES}
    where = f"steps at {len(stepped)} of them" if stepped else "no step"
    return f"{plural(len(history.versions), 'version')} in {plural(runs, 'run')}, with {where}."


def _of_time(time: TimeCourse) -> Figure:
    return Figure(label(time.scope, time.match), place(time.scope, time.match), time.course, time.scope)


def _efficiency_name(name: str) -> str:
    model, _, factor = name.partition("_")
    return f"{_MODELS[model]} {_EFFICIENCY_NAMES[factor]}" if model in _MODELS else _EFFICIENCY_NAMES[name]
