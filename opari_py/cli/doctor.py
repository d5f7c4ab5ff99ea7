"""`opari-py doctor`"""

import json
import os
import shlex
import shutil
import textwrap
from dataclasses import asdict

import click

from opari_py.doctor import Check, examine
from opari_py.wording import printable

_SUBJECT_WIDTH = 18


@click.command("doctor", context_settings={"ignore_unknown_options": True})
@click.option("--format", "format_name", type=click.Choice(("text", "json")), default="text")
@click.argument("words", metavar="[COMPILER [FLAGS...]]", nargs=-1, type=click.UNPROCESSED)
def command(format_name: str, words: tuple[str, ...]) -> None:
    """Build and run small trials, and say what this toolchain supports. COMPILER defaults to $CC, or cc."""
    compiler = list(words) or shlex.split(os.environ.get("CC", "")) or ["cc"]
    if format_name == "json":
        click.echo(json.dumps({"schema": 1, "checks": [*map(asdict, examine(compiler))]}, indent=1))
        return
    for check in examine(compiler):
        _show(check)


def _show(check: Check) -> None:
    indent = " " * (_SUBJECT_WIDTH + len("yes "))
    width = max(shutil.get_terminal_size().columns - len(indent), 40)
    paragraphs = [*check.found.splitlines(), *([f"-> {check.remedy}"] if check.remedy else [])]
    lines = (
        line
        for paragraph in paragraphs
        for line in textwrap.wrap(printable(paragraph), width, break_long_words=False, break_on_hyphens=False)
    )
    answer = click.style("yes ", "green") if check.works else click.style("no  ", "yellow")
    click.echo(f"{check.subject:{_SUBJECT_WIDTH}}{answer}" + f"\n{indent}".join(lines))
