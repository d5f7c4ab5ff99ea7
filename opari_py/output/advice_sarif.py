"""Advice as SARIF."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from opari_py.advice.model import Advice, Finding
from opari_py.output import sarif
from opari_py.output.advice_report import finding_fields
from opari_py.sources.locating import Locator
from opari_py.wording import duration


def render(advice: Advice, roots: Sequence[str] = ()) -> str:
    """A run's sources are also looked for near `roots`."""
    run = advice.run
    locator = run and Locator(run, trusts_newer=True, hints=[Path(root).resolve() for root in roots])

    @cache
    def path_of(name: str) -> str:
        text = locator and locator.find(name).text
        return sarif.from_repository(text.path) if text else name

    def result(finding: Finding) -> sarif.Result:
        place = finding.place
        if place and place.line:
            file = sarif.from_repository(finding.path) if finding.path else path_of(place.file)
        else:  # Services refuse a result that has no file.
            file = run.processes[0].program if run else ""
        return sarif.Result(
            finding.code,
            "none" if finding.is_done else "warning" if finding.lost_s else "note",
            _message(finding),
            file,
            place.line if place else 0,
            place.end_line if place else 0,
            place.region if place else None,
            finding_fields(finding),
        )

    problems = (*(run.problems if run else ()), *advice.diagnostics)
    return sarif.render([*map(result, advice.findings)], {}, problems, advice.notes)


def _message(finding: Finding) -> str:
    price = ""
    if finding.lost_s:
        price = f"Thread time: {'at most ' if finding.is_bound else ''}{duration(finding.lost_s)}."
    return " ".join(filter(None, (finding.message, price, finding.fix and f"Fix: {finding.fix}")))
