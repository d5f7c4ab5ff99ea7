"""`opari-py diff`"""

import sys

import click

from opari_py.cli.source_options import DIFFERENT, ERROR, fortran_form_option, show_diagnostics
from opari_py.languages.legibility import ILLEGIBLE_CODES
from opari_py.output.change_list import FORMATS
from opari_py.settings import Settings
from opari_py.sources.changes import find_changes
from opari_py.sources.revisions import open_side, place_in_repository


@click.command("diff")
@click.argument("old", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False))
@click.option("--format", "format_name", type=click.Choice(list(FORMATS)), default="text")
@fortran_form_option
def command(old: str, new: str, format_name: str, fortran_form: tuple[tuple[str, str], ...]) -> None:
    """Compare the regions of two trees, plain or instrumented, or of two git revisions.

    Exits with 1 if any were added, removed, changed, moved to other code or are no longer measured, or if their
    function was renamed. Code that moved together with its directives is no change.
    """
    options = Settings(fortran_form=fortran_form)
    with open_side(old, options) as old_side, open_side(new, options) as new_side:
        before, after, changes = old_side.survey, new_side.survey, find_changes(old_side, new_side)
    # The regions of an old file that was not read would seem new.
    unread = (each for each in before.diagnostics if each.severity == "error" or each.code in ILLEGIBLE_CODES)
    has_errors = show_diagnostics((*unread, *after.diagnostics), strict=False)
    if text := FORMATS[format_name](changes, place_in_repository(new)):
        click.echo(text)
    sys.exit(ERROR if has_errors else DIFFERENT if changes else 0)
