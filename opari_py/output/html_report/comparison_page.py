"""The page of `compare`: the verdicts, and the two sides' circumstances and sources beside each other."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from opari_py.analysis.comparison import Compared, Comparison
from opari_py.analysis.differences import undisturbed
from opari_py.analysis.run_times import RunTimes
from opari_py.analysis.verdicts import Change, Verdict
from opari_py.measurement.model import Region, Run
from opari_py.output.circumstances import in_words
from opari_py.output.comparison_words import cells, difference_text, meanings, summary
from opari_py.output.html_report.frame import static_page
from opari_py.output.html_report.side_by_side import Pair, stretches
from opari_py.output.html_report.sources import REMARKS, warn_of_left_out
from opari_py.sources.locating import Located
from opari_py.sources.measured_versions import VersionLocator
from opari_py.wording import duration, printable

_MOST_ROWS = 500
_MOST_FILES = 40
SIDES = ("base", "new")


@dataclass(frozen=True, slots=True)
class Side:
    """`option` is the one that names its sources."""

    runs: Sequence[Run]
    locator: VersionLocator
    option: str


@dataclass(frozen=True, slots=True)
class Listing:
    """`margins` has, for each side and line, the time and verdict of the longest region that begins there."""

    name: str
    remarks: list[str | None]
    margins: list[dict[int, tuple[str, str]]]
    stretches: list[list[Pair] | int]


def render(compared: Compared, base: Side, new: Side) -> str:
    base, new = (replace(side, runs=undisturbed(side.runs)) for side in (base, new))
    rows = compared.rows[:_MOST_ROWS]
    files = list(dict.fromkeys(region.file for row in rows for side in _regions(row) for region in side if region.line))
    listings = _listings(compared, files[:_MOST_FILES], (base, new))
    facts = [_facts(side) for side in (base, new)]
    longest_s = max(*compared.wall.change.base, *compared.wall.change.new) or 1
    return static_page(
        "compare.html.j2",
        program=printable(new.runs[0].processes[0].program),
        summary=summary(compared),
        is_slower=compared.is_slower,
        differences=list(map(difference_text, compared.differences)),
        rows=[(cells(row), _anchor(row, listings), _bars(row.change, longest_s)) for row in rows],
        meanings=meanings(row.change.verdict for row in rows),
        facts={title: [side.get(title, "-") for side in facts] for title in facts[0] | facts[1]},
        listings=list(listings.values()),
        rows_left_out=len(compared.rows) - len(rows),
        files_left_out=len(files) - len(listings),
        sides=SIDES,
    )


def _regions(row: Comparison) -> tuple[tuple[Region, ...], tuple[Region, ...]]:
    return (row.match.base, row.match.new) if row.match else ((), ())


def _facts(side: Side) -> dict[str, str]:
    run = sorted(side.runs, key=lambda run: run.wall_s)[len(side.runs) // 2]
    facts = {"Runs": str(len(side.runs)), "Threads": str(len(run.threads))}
    return {title: printable(text) for title, text in (facts | in_words(run)).items()}


def _bars(change: Change, longest_s: float) -> list[tuple[float, list[float]]]:
    """For each side, its median and its runs, in percent of the longest run."""
    shares = ([round(min(100 * seconds / longest_s, 100), 2) for seconds in side] for side in (change.base, change.new))
    return [(median(side) if side else 0, side) for side in shares]


def _anchor(row: Comparison, listings: dict[str, Listing]) -> str | None:
    if not row.match or (listing := listings.get(row.match.first.file)) is None:
        return None
    number, side = list(listings).index(row.match.first.file), bool(row.match.new)
    return f"file-{number}" + (f"-{SIDES[side]}-{row.match.first.line}" if listing.margins[side] else "")


def _listings(compared: Compared, files: list[str], sides: tuple[Side, Side]) -> dict[str, Listing]:
    times = [[RunTimes(run) for run in side.runs] for side in sides]
    judged: list[dict[str, list[tuple[float, Region, str]]]] = [defaultdict(list), defaultdict(list)]
    for row in compared.regions:
        for at, regions in enumerate(_regions(row)):
            for region in regions:
                seconds = median(each.seconds.get(region.id, 0) for each in times[at])
                is_throttled = any(region.id in each.throttled for each in times[at])
                judged[at][region.file].append(
                    (seconds, region, Verdict.THROTTLED if is_throttled else row.change.verdict)
                )
    listings, left_out = {}, []
    for name in files:
        # A side that ran no region of a file has no hash of it, so its text is not known.
        found = [side.locator.find(name) if judged[at][name] else None for at, side in enumerate(sides)]
        remarks = [_remark(each, side) for each, side in zip(found, sides, strict=True)]
        left_out += [(name, remark) for each, remark in zip(found, remarks, strict=True) if each and not each.text]
        base, new = (each.text if each else None for each in found)
        before, after = ([region for _, region, _ in side[name]] for side in judged)
        margins = [_margin(side[name]) if text else {} for side, text in zip(judged, (base, new), strict=True)]
        listings[name] = Listing(printable(name), remarks, margins, stretches((base, new), (before, after)))
    warn_of_left_out(left_out)
    return listings


def _margin(judged: list[tuple[float, Region, str]]) -> dict[int, tuple[str, str]]:
    ordered = sorted(judged, key=lambda each: each[0])
    return {region.line: (duration(seconds), verdict) for seconds, region, verdict in ordered}


def _remark(found: Located | None, side: Side) -> str | None:
    if found is None:
        return "had no region that ran on this side"
    remark = REMARKS.get(found.fit)
    if remark and not found.text and "--source" not in remark:
        return f"{remark}; {side.option} names the folder or git revision that was measured"
    return remark and remark.replace("--source", side.option)
