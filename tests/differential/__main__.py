"""`python -m differential`, with `tests` on the path. `make matrix` runs the first command."""

import os
import shlex
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from differential import folders, generated
from differential.building import COMPILERS, WAYS
from differential.judging import judge
from differential.writing import LANGUAGES

_families = click.option("--family", "families", type=click.Choice(list(COMPILERS)), multiple=True)
_jobs = click.option("-j", "--jobs", default=os.cpu_count(), show_default=True)


@click.group()
def main():
    """Build programs plainly and with probes, and compare what they do. Exits 1 if any differs."""


@main.command("generated")
@_families
@click.option("--suffix", "suffixes", type=click.Choice(list(LANGUAGES)), multiple=True)
@click.option("--way", "ways", type=click.Choice(WAYS), multiple=True)
@click.option("--only", default="", help="Take the cases whose description holds this text.")
@click.option("--sample", type=int, help="Take about this many cases for each compiler and language.")
@click.option("--seed", default=1, show_default=True)
@click.option("--flags", default="", help="More flags for every build, such as -O2.")
@_jobs
def generated_programs(families, suffixes, ways, only, sample, seed, flags, jobs):
    """Programs made from the directive table. By default all, with every compiler, language and way."""
    has_faults = False
    for compiler, suffix in (
        (COMPILERS[each][suffix], suffix) for each in families or COMPILERS for suffix in suffixes or LANGUAGES
    ):
        space = generated.all_cases(compiler, suffix)
        cases = generated.sample(space, seed, sample) if sample else [case for own in space.values() for case in own]
        cases = [case for case in cases if only in str(case)]
        totals = Counter()

        def judged(batch, compiler=compiler, suffix=suffix):
            return judge(batch, compiler, suffix, ways or WAYS, flags=shlex.split(flags))

        with ThreadPoolExecutor(jobs) as pool:
            worthwhile = cases if sample else generated.without_refused_clauses(cases, compiler, suffix, pool.map)
            for verdict in pool.map(judged, generated.batches(worthwhile, compiler)):
                for fault in verdict.faults:
                    click.echo(fault)
                totals.update(compared=len(verdict.compared), faults=len(verdict.faults), patched=verdict.patched)
        click.echo(
            f"{compiler} {suffix}: {len(space)} constructs, {len(cases)} cases, {totals['compared']} compared, "
            f"{totals['patched']} places patched, {totals['faults']} differences"
        )
        has_faults |= bool(totals["faults"]) or not totals["compared"]
    sys.exit(has_faults)


@main.command("folder")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--family", type=click.Choice(list(COMPILERS)), default="gcc", show_default=True)
@click.option("--way", type=click.Choice(WAYS), default="wrap", show_default=True)
@click.option("--flags", default="-fopenmp", show_default=True, help="Name folders in them by absolute paths.")
@_jobs
def folder_of_programs(paths, family, way, flags, jobs):
    """Each source file under PATHS, as a program of its own."""
    sources = folders.sources_in(paths, COMPILERS[family])
    totals = Counter()
    with ThreadPoolExecutor(jobs) as pool:
        findings = pool.map(
            lambda source: folders.judge_file(source, COMPILERS[family], way, shlex.split(flags)), sources
        )
        for source, finding in zip(sources, findings, strict=True):
            if finding:
                totals.update(finding.statuses, counted=1, same=not finding.fault)
            if finding and finding.fault:
                click.echo(f"{source}: {finding.fault}")
    executable = totals["measured"] + totals["enclosed"] + totals["skipped"]
    click.echo(
        f"{totals['same']} of {totals['counted']} files are the same; of their {executable} executable directives, "
        f"{totals['measured']} are measured and {totals['skipped']} skipped"
    )
    sys.exit(totals["same"] < max(totals["counted"], 1))


main()
