"""`opari-py history`"""

from collections.abc import Iterator

import click

from opari_py.analysis.history import history
from opari_py.analysis.verdicts import Limits
from opari_py.analysis.within import part_within
from opari_py.cli.run_options import chosen_format, limit_options, percentage, within_option
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.measurement.model import Run
from opari_py.measurement.series import load_series, series_in
from opari_py.measurement.versions import Version, number_namesakes, versions_in
from opari_py.output.history_report import as_json, as_text
from opari_py.output.report import send, show_problems
from opari_py.sources.git_objects import subjects_in_order
from opari_py.wording import printable


@click.command("history")
@click.argument("runs", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "--order",
    type=click.Choice(("git", "time", "given")),
    help="As in this folder's repository, as the runs were made, or as named.  [default: the first that is known]",
)
@click.option(
    "--min-change",
    metavar="PERCENT",
    default=str(Limits().percent),
    callback=percentage,
    show_default=True,
    help="Pass over a smaller step.",
)
@limit_options
@within_option
@click.option(
    "--format",
    "format_name",
    type=click.Choice(("text", "json", "html")),
    help="[default: text, or html for an output named *.html]",
)
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write to this file.")
def command(
    runs: tuple[str, ...],
    order: str | None,
    min_change: float,
    min_share: float,
    min_seconds: float,
    within: str | None,
    format_name: str | None,
    output: str | None,
) -> None:
    """Show times and efficiencies over many commits, and the commit at which each stepped.

    Each of RUNS is a run, a folder of runs, or a folder of such folders. A run knows the commit that was checked out.
    """
    format_name = chosen_format(format_name, output)
    versions = versions_in({name: list(_usable(name, within)) for given in runs for name in series_in(given)})
    if not versions:
        raise OpariError("no complete run is left", "incomplete-run")
    versions = _in_order(versions, order)
    number_namesakes(versions)
    if len(versions) == 1:
        message = "all runs are of one version; run each commit in a folder where it is checked out"
        Diagnostic("warning", message, "one-version").show()
    found = history(versions, Limits(min_change, min_share, min_seconds))
    if format_name == "html":
        from opari_py.output.html_report.history_page import render

        send(render(found), output)
    else:
        send((as_json if format_name == "json" else as_text)(found) + "\n", output)


def _usable(series: str, within: str | None) -> Iterator[Run]:
    for run in load_series(series):
        show_problems(run)
        if run.complete:
            yield part_within(run, within)
        else:
            message = "left out, since an incomplete run would look faster than it is"
            Diagnostic("warning", message, "incomplete-run", str(run.folder)).show()


def _in_order(versions: list[Version], order: str | None) -> list[Version]:
    """It also gives each the subject of its commit."""
    subjects = subjects_in_order({version.commit for version in versions if version.commit})
    for version in versions:
        version.subject = subjects.get(version.commit or "")
    if order == "given":
        return versions
    by_time = sorted(versions, key=lambda version: version.started_ns)
    unknown = [version for version in versions if version.commit not in subjects]
    if order != "time" and not unknown:
        places = {commit: at for at, commit in enumerate(subjects)}
        return sorted(by_time, key=lambda version: places[version.commit or ""])
    if order == "git" or (order is None and any(version.commit for version in versions)):
        message = f"git knows no commit '{printable(unknown[0].label)}' here"
        if order == "git":
            raise OpariError(message, "unknown-commit")
        Diagnostic("note", f"{message}, so the versions are in the order of their runs", "unknown-commit").show()
    return by_time
