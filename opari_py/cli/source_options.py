"""What the commands that read sources share: the options that choose what is measured, and their diagnostics."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from opari_py.diagnostics import Diagnostic
from opari_py.settings import FORTRAN_FORMS, Settings
from opari_py.wording import printable

Function = TypeVar("Function", bound=Callable[..., Any])

DIFFERENT, ERROR = 1, 2

_CHOICES = (
    click.option(
        "--disable", metavar="KINDS", multiple=True, help="Constructs or groups to leave, such as atomic,locks."
    ),
    click.option(
        "--include", metavar="PATTERN", multiple=True, help="Measure only files that match, as in .gitignore."
    ),
    click.option("--exclude", metavar="PATTERN", multiple=True, help="Do not measure files that match."),
    click.option("--filter", type=click.Path(dir_okay=False), help="A file of rules that leave regions out."),
    click.option("--split", is_flag=True, help="Split combined directives, for an OpenMP library that has no hooks."),
    click.option("--strict", is_flag=True, help="Take every warning for an error."),
)
fortran_form_option = click.option(
    "--fortran-form",
    type=click.Choice(FORTRAN_FORMS),
    callback=lambda _context, _option, form: (("*", form),) if form else (),
    help="The source form of all Fortran files.  [default: by settings, else by suffix]",
)
_TREES = (
    click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False)),
    click.option("-j", "--jobs", metavar="N", type=click.IntRange(1), help="Processes to use.  [default: all cores]"),
    click.option("--no-ignore", is_flag=True, help="Take in files that .gitignore lists."),
    fortran_form_option,
    click.option(
        "--compile-commands",
        metavar="FILE",
        type=click.Path(exists=True),
        help="Take each file's language, form, line length and macros from this compile_commands.json.",
    ),
)


def choosing_options(function: Function) -> Function:
    """The command receives them as the keywords of `as_settings`."""
    for option in reversed(_CHOICES):
        function = option(function)
    return function


def tree_options(function: Function) -> Function:
    for option in reversed(_TREES):
        function = option(function)
    return function


def as_settings(*, filter: str | None, **others: Any) -> Settings:
    return Settings(filter=filter and os.path.abspath(filter), **others)


def show_diagnostics(diagnostics: Iterable[Diagnostic], *, strict: bool) -> bool:
    """Returns whether any was an error."""
    shown = [each._replace(severity="error") if strict else each for each in diagnostics]
    for diagnostic in shown:
        click.echo(printable(str(diagnostic)), err=True)
    return any(each.severity == "error" for each in shown)
