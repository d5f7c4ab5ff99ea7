"""`opari-py diff`"""

import sys

import click

from opari_py.cli.source_options import DIFFERENT, ERROR, fortran_form_option, show_diagnostics
from opari_py.languages.legibility import ILLEGIBLE_CODES
from opari_py.output.change_list import FORMATS, as_sarif
from opari_py.settings import Settings
from opari_py.sources.changes import ChangeKind, find_changes
from opari_py.sources.revisions import open_side, place_in_repository


def _kinds(_context: click.Context, _option: click.Parameter, text: str) -> set[ChangeKind]:
    if text in ("all", "none"):
        return set(ChangeKind) if text == "all" else set()
    try:
        return {ChangeKind(word.strip()) for word in text.split(",")}
    except ValueError:
        raise click.BadParameter(f"expected 'all', 'none', or some of {', '.join(ChangeKind)}; not '{text}'") from None


@click.command("diff")
@click.argument("old", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False))
@click.option("--format", "format_name", type=click.Choice([*FORMATS, "sarif"]), default="text")
@click.option(
    "--fail-on",
    metavar="KINDS",
    default="all",
    show_default=True,
    callback=_kinds,
    help="The kinds of change that make it exit with 1, such as moved,removed; or none.",
)
@fortran_form_option
def command(
    old: str, new: str, format_name: str, fail_on: set[ChangeKind], fortran_form: tuple[tuple[str, str], ...]
) -> None:
    """Compare the regions of two trees, plain or instrumented, or of two git revisions.

    Exits with 1 if any were added, removed, changed, moved to other code or are no longer measured, or if their
    function was renamed. Code that moved together with its directives is no change.
    """
    options = Settings(fortran_form=fortran_form)
    with open_side(old, options) as old_side, open_side(new, options) as new_side:
        before, after, changes = old_side.survey, new_side.survey, find_changes(old_side, new_side)
    # The regions of an old file that was not read would seem new.
    unread = (each for each in before.diagnostics if each.severity == "error" or each.code in ILLEGIBLE_CODES)
    problems, root = (*unread, *after.diagnostics), place_in_repository(new)
    has_errors = show_diagnostics(problems, strict=False)
    if text := as_sarif(changes, root, problems) if format_name == "sarif" else FORMATS[format_name](changes, root):
        click.echo(text)
    sys.exit(ERROR if has_errors else DIFFERENT if any(change.kind in fail_on for change in changes) else 0)
