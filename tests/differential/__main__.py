"""`python -m differential`, with `tests` on the path. `make matrix` and `make toolchains` run its commands."""

import os
import shlex
import sys
from pathlib import Path

import click

from differential import survey
from differential.compilers import COMPILERS, LIBRARIES, WAYS
from differential.journal import Journal
from differential.series import Series
from differential.toolchains import TOOLCHAINS
from differential.writing import LANGUAGES

_EXISTING = click.Path(exists=True, resolve_path=True, path_type=Path)
_suffixes = click.option("--suffix", "suffixes", type=click.Choice(list(LANGUAGES)), multiple=True)
_only = click.option("--only", default="", help="Take the generated cases whose description holds this text.")
_seed = click.option("--seed", default=1, show_default=True)
_jobs = click.option("-j", "--jobs", default=os.cpu_count(), show_default=True)


@click.group()
def main():
    """Build programs plainly and with probes, and compare what they do. Exits 1 if any differs."""


@main.command("generated")
@click.option("--family", "families", type=click.Choice(list(COMPILERS)), multiple=True)
@_suffixes
@click.option("--way", "ways", type=click.Choice((*WAYS, LIBRARIES)), multiple=True)
@_only
@click.option("--sample", type=int, help="Take about this many cases for each compiler and language.")
@_seed
@click.option("--flags", default="", help="More flags for every build, such as -O2.")
@_jobs
def generated_programs(families, suffixes, ways, only, sample, seed, flags, jobs):
    """Programs made from the directive table. By default all, with every compiler, language and way."""
    series = Series(Journal(), jobs, sample, seed, tuple(shlex.split(flags)))
    has_faults = False
    for family in families or COMPILERS:
        for suffix, compiler in COMPILERS[family].items():
            if suffixes and suffix not in suffixes:
                continue
            totals = series.of_generated(compiler, suffix, ways or WAYS, only)
            click.echo(
                f"{compiler} {suffix}: {totals['constructs']} constructs, {totals['cases']} cases, "
                f"{totals['compared']} compared, {totals['patched']} places patched, {totals['faults']} differences"
            )
            has_faults |= bool(totals["faults"]) or not totals["compared"]
    sys.exit(has_faults)


@main.command("folder")
@click.argument("paths", nargs=-1, required=True, type=_EXISTING)
@click.option("--family", type=click.Choice(list(COMPILERS)), default="gcc", show_default=True)
@click.option("--way", type=click.Choice(WAYS), default="wrap", show_default=True)
@click.option("--flags", default="", help="More flags for every build. Name folders in them by absolute paths.")
@_jobs
def folder_of_programs(paths, family, way, flags, jobs):
    """Each source file under PATHS, as a program of its own."""
    totals = Series(Journal(), jobs, flags=tuple(shlex.split(flags))).of_folders(paths, COMPILERS[family], way)
    click.echo(
        f"{totals['compiled'] - totals['faults']} of {totals['compiled']} files are the same; of their "
        f"{totals['executable']} executable directives, "
        f"{totals['measured']} are measured and {totals['skipped']} skipped"
    )
    sys.exit(bool(totals["faults"]) or not totals["compiled"])


@main.command("toolchains")
@click.argument("names", nargs=-1, type=click.Choice(list(TOOLCHAINS)))
@click.option("--into", required=True, type=click.Path(resolve_path=True, path_type=Path), help="Install them here.")
@_suffixes
@_only
@click.option("--sample", type=int, help="Take about this many programs for each compiler and language.")
@_seed
@click.option("--programs", type=_EXISTING, multiple=True, help="Take the sources in this folder, not generated ones.")
@click.option("--flags", default="", help="More flags for those builds. Name folders in them by absolute paths.")
@click.option("--journal", type=click.Path(path_type=Path), help="Keep results in this file, and skip those it has.")
@_jobs
def other_toolchains(names, into, suffixes, only, sample, seed, programs, flags, journal, jobs):
    """Installs other compilers, MPIs and Pythons, tries each, and prints a table. By default all of them."""
    series = Series(Journal(journal), jobs, sample, seed, tuple(shlex.split(flags)))
    rows = [row for name in names or TOOLCHAINS for row in survey.rows(name, into, series, suffixes, only, programs)]
    click.echo(survey.table(rows, survey.FOR_FOLDERS if programs else survey.FOR_GENERATED))
    sys.exit(not all(row.passes for row in rows))


main()
