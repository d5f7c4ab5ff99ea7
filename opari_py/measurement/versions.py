"""Sorts runs into the versions of the program that they measured."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from opari_py.measurement.model import Run

_LABEL_DIGITS = 8


@dataclass(slots=True)
class Version:
    """`label` is its commit in short, or the folder of its runs. `subject` is the commit's, where git has told it."""

    label: str
    commit: str | None
    runs: list[Run] = field(default_factory=list)
    subject: str | None = None

    @property
    def started_ns(self) -> int:
        return min(run.started_ns for run in self.runs)


def versions_in(series: Mapping[str, Sequence[Run]]) -> list[Version]:
    """In the order given. `series` has the runs of each argument, under its name.

    Runs are of one version if they have the same commit and sources. Without a commit, each argument is a version, or
    each run if there is one argument only.
    """
    found: dict[str, list[tuple[Version, dict[str, set[str]]]]] = {}
    versions = []
    for name, runs in series.items():
        for run in runs:
            commit, hashes = commit_of(run), _source_hashes(run)
            key = commit or (name if len(series) > 1 else str(run.folder))
            namesakes = found.setdefault(key, [])
            # An edit that was not committed leaves the commit as it was.
            fitting = (each for each in namesakes if all(each[1].get(file, own) == own for file, own in hashes.items()))
            if (entry := next(fitting, None)) is None:
                entry = Version(commit[:_LABEL_DIGITS] if commit else key, commit), {}
                namesakes.append(entry)
                versions.append(entry[0])
            entry[0].runs.append(run)
            entry[1].update(hashes)
    return versions


def number_namesakes(versions: Sequence[Version]) -> None:
    """Gives those with the label of an earlier one a number."""
    seen: Counter[str] = Counter()
    for version in versions:
        seen[version.label] += 1
        if seen[version.label] > 1:
            version.label += f" ({seen[version.label]})"


def commit_of(run: Run) -> str | None:
    return next(filter(None, (each.circumstances.commit for each in run.processes if each.circumstances)), None)


def _source_hashes(run: Run) -> dict[str, set[str]]:
    hashes: dict[str, set[str]] = {}
    for region in run.regions:
        if region.source:
            hashes.setdefault(region.file, set()).add(region.source)
    return hashes
