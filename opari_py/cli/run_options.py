"""What the commands that read runs share."""

import re
import sys
from collections.abc import Callable
from typing import Any

import click

from opari_py.analysis.verdicts import Limits

within_option = click.option("--within", metavar="NAME", help="Only the time inside that user region or function.")


def limit_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """`--min-share` and `--min-seconds`."""
    for name, metavar, default, help in (
        ("--min-seconds", "S", Limits().seconds, "Pass over a shorter change."),
        ("--min-share", "PERCENT", Limits().share, "Pass over a change below this share of the run."),
    ):
        kind = click.FloatRange(0)
        command = click.option(name, metavar=metavar, type=kind, default=default, show_default=True, help=help)(command)
    return command


def percentage(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    if text is not None and not re.fullmatch(r"(\d+\.?\d*|\.\d+)%?", text):
        raise click.BadParameter(f"'{text}' is not a percentage")
    return None if text is None else float(text.removesuffix("%"))


def chosen_format(format_name: str | None, output: str | None) -> str:
    """By default text, or html for an output that is named so."""
    format_name = format_name or ("html" if (output or "").lower().endswith(".html") else "text")
    if format_name == "html" and not output and sys.stdout.isatty():
        raise click.UsageError("a page is not for a terminal; name a file, as in -o report.html")
    return format_name
