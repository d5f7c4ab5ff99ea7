"""A comparison in words and table cells, for every format that people read."""

from collections import Counter
from collections.abc import Callable, Iterable

from opari_py.analysis.comparison import Compared, Comparison, Scope
from opari_py.analysis.differences import Difference
from opari_py.analysis.matching import Match
from opari_py.analysis.verdicts import Change, Verdict
from opari_py.wording import duration, plural, printable

HEADINGS = ("region", "place", "base", "new", "change", "interval", "verdict")
MEANINGS = {
    Verdict.NOISE: "The runs scatter too much to tell. Take more runs, or a quieter machine.",
    Verdict.DISTURBED: "The slower side waited longer for cores, which may explain the change. Run both sides again.",
    Verdict.MOVED: "Regions came or went, and the time passed to or from other code.",
    Verdict.REGROUPED: "The regions of this kind no longer hold the same code, so their function is judged.",
    Verdict.THROTTLED: "Some visits were only counted, so the time is not known.",
    Verdict.SPIKE: "A single run left the level, and the next version came back. Run that version again.",
}
_LARGEST_PERCENT = 9999


def label(scope: Scope, match: Match | None) -> str:
    if match is None:
        return "wall time" if scope is Scope.WALL else "outside any region"
    if scope is Scope.REGION:
        return printable(match.first.label) + (f" (sum of {match.count})" if match.count > 1 else "")
    name = match.first.function
    if not name:
        return "all regions outside functions" if match.first.file else "all library calls"
    earlier = match.base[0].function
    return printable(f"all regions of {name}" + (f" (was {earlier})" if earlier != name else ""))


def place(scope: Scope, match: Match | None) -> str:
    if match is None:
        return ""
    return printable(match.first.place if scope is Scope.REGION else match.first.file)


def percent_text(percent: float | None) -> str:
    if percent is None:
        return "-"
    return f"over +{_LARGEST_PERCENT}%" if percent > _LARGEST_PERCENT else f"{percent:+z.0f}%"


def interval_text(change: Change) -> str:
    return " to ".join(map(percent_text, change.interval)) if change.interval else "-"


def cells(row: Comparison) -> tuple[str, ...]:
    """One for each of HEADINGS."""
    change = row.change
    times = ("-" if seconds is None else duration(seconds) for seconds in (change.base_s, change.new_s))
    figures = (*times, percent_text(change.percent), interval_text(change))
    return label(row.scope, row.match), place(row.scope, row.match), *figures, change.verdict


def summary(compared: Compared) -> str:
    wall = compared.wall.change
    tally = Counter(row.change.verdict for row in compared.regions)
    verdicts = ", ".join(
        f"{tally[verdict]} {verdict}" for verdict in Verdict if tally[verdict] or verdict is Verdict.SLOWER
    )
    base = f"{duration(wall.base_s or 0)} ({plural(len(wall.base), 'run')})"
    new = f"{duration(wall.new_s or 0)} ({plural(len(wall.new), 'run')})"
    hint = "" if wall.interval else " With so few runs, noise is not known."
    if aside := sum(compared.runs_set_aside):
        hint += f" Set aside for lack of cores: {plural(aside, 'run')}."
    return f"Wall time {base} to {new}: {wall.verdict}. Regions: {verdicts}.{hint}"


def meanings(verdicts: Iterable[Verdict]) -> dict[Verdict, str]:
    """Of those among them that do not explain themselves."""
    present = set(verdicts)
    return {verdict: meaning for verdict, meaning in MEANINGS.items() if verdict in present}


def difference_text(difference: Difference, quote: Callable[[str], str] = str) -> str:
    base, new = (quote(printable(text)) for text in (difference.base, difference.new))
    return f"The sides differ in {difference.what}: {base} against {new}."
