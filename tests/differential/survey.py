"""Tries a toolchain with a smoke program and a series of comparisons, and makes a table of the results."""

import os
import subprocess
from collections import Counter
from typing import NamedTuple
from unittest import mock

import click

from differential import smoke
from differential.toolchains import TOOLCHAINS

# The headings of a table's counts, and their keys.
FOR_GENERATED = {"Constructs": "constructs", "Cases": "cases", "Compared": "compared", "Differ": "faults"}
FOR_FOLDERS = {
    "Files": "files",
    "Compile": "compiled",
    "Run": "run",
    "Differ": "faults",
    "Directives": "executable",
    "Measured": "measured",
    "Skipped": "skipped",
}
_PASSES = "passes"


class Row(NamedTuple):
    """`totals` is None where no series was compared."""

    toolchain: str
    tool: str
    smoke_result: str
    totals: Counter | None = None

    @property
    def passes(self):
        totals = self.totals
        is_same = totals is None or ((totals["compared"] or totals["compiled"]) and not totals["faults"])
        return self.smoke_result == _PASSES and is_same


def rows(name, into, series, suffixes, only, programs):
    """A row for each language of the toolchain; with `programs`, for each that has a file there."""
    toolchain, folder = TOOLCHAINS[name], into / name
    try:
        toolchain.install(folder)
    except (OSError, subprocess.CalledProcessError) as error:
        click.echo(f"{name} cannot be installed: {error}", err=True)
    if not (program := toolchain.program(folder)):
        yield Row(toolchain.title, toolchain.sign, "not installed")
        return
    if toolchain.is_python:
        yield Row(toolchain.title, "python", smoke.interpreted(program) or _PASSES)
    with mock.patch.dict(os.environ, toolchain.environment(folder)):
        for suffix, compiler in toolchain.compilers(folder).items():
            if suffixes and suffix not in suffixes:
                continue
            click.echo(f"Trying {toolchain.title}, {compiler} {suffix}", err=True)
            result = smoke.compiled(compiler, suffix, toolchain.launcher(folder)) or _PASSES
            if programs:
                totals = series.of_folders(programs, {suffix: compiler})
            else:
                totals = series.of_generated(compiler, suffix, only=only)
            yield Row(toolchain.title, f"{compiler} `{suffix}`", result, totals if any(totals.values()) else None)


def table(rows, counts):
    """In Markdown."""
    lines = [["Toolchain", "Tool", "Smoke program", *counts], ["---"] * 3 + ["--:"] * len(counts)]
    for row in rows:
        figures = ("" if row.totals is None else f"{row.totals[key]:,}" for key in counts.values())
        lines.append([row.toolchain, row.tool, row.smoke_result, *figures])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
