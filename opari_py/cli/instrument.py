"""`opari-py instrument`"""

import os
import sys
from typing import Any

import click
from click.core import ParameterSource

from opari_py.cli.source_options import DIFFERENT, ERROR, as_settings, choosing_options, show_diagnostics, tree_options
from opari_py.diagnostics import OpariError
from opari_py.files import is_within
from opari_py.output.progress import progress_bar
from opari_py.sources.mirror import refuse_overlap, write_mirror
from opari_py.toolchain.source_tree import read_sources
from opari_py.wording import plural, printable


@click.command("instrument")
@click.option(
    "-o", "--output", metavar="DIR", default="instrumented", show_default=True, type=click.Path(), help="The mirror."
)
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if DIR is not what would be written.")
@click.option("--diff", is_flag=True, help="As --check, and print a unified diff.")
@tree_options
@choosing_options
@click.option("-q", "--quiet", is_flag=True, help="Print no summary.")
def command(
    paths: tuple[str, ...], output: str, check: bool, diff: bool, jobs: int | None, quiet: bool, **options: Any
) -> None:
    """Write an instrumented mirror of the sources. They themselves are never changed."""
    refuse_overlap(paths, output)
    is_default = click.get_current_context().get_parameter_source("output") is ParameterSource.DEFAULT
    if is_default and not is_within(output, os.curdir):
        message = "this link leads out of the working folder; if you mean it, name the mirror with -o"
        raise OpariError(message, "outside-link", output)
    database, no_ignore = options.pop("compile_commands"), options.pop("no_ignore")
    tree, selection, strict = read_sources(paths, as_settings(**options), database, output, no_ignore)
    if check or diff:
        from opari_py.sources.mirror_check import check_mirror

        with progress_bar("Checking") as progress:
            checked = check_mirror(tree, output, selection, patches=diff, jobs=jobs, progress=progress)
        has_errors = show_diagnostics(checked.diagnostics, strict=strict)
        for difference in checked.differences:
            click.echo(f"would {difference.action} {printable(difference.path)}", err=True)
            click.echo(difference.patch, nl=False)
        outdated = len(checked.differences)
        summary = f"{plural(outdated, 'file')} would change" if outdated else "up to date"
    else:
        with progress_bar("Instrumenting") as progress:
            done = write_mirror(tree, output, selection, jobs, progress)
        has_errors, outdated = show_diagnostics(done.diagnostics, strict=strict), 0
        summary = f"{plural(done.measured, 'region')} measured; {plural(done.written, 'file')} written"
        summary += f", {done.unchanged} unchanged" * bool(done.unchanged) + f", {done.removed} removed" * bool(
            done.removed
        )
    if not quiet:
        click.echo(f"{printable(output)}: {summary}", err=True)
    sys.exit(ERROR if has_errors else DIFFERENT if outdated else 0)
