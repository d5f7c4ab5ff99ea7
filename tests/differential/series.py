"""Compares a series of programs, generated or from folders, and counts the results."""

import hashlib
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import click

from differential import folders, generated
from differential.compilers import LIBRARIES, WAYS
from differential.journal import Journal
from differential.judging import judge


class Series(NamedTuple):
    """`sample` is about how many programs to take, at random by `seed`; None takes all. Faults are printed at once."""

    journal: Journal
    jobs: int
    sample: int | None = None
    seed: int = 1
    flags: tuple[str, ...] = ()

    def of_generated(self, compiler, suffix, ways=WAYS, only=""):
        """Counts constructs, cases, those compared, places patched and faults."""
        ways = [way for way in ways if way in (*compiler.ways, LIBRARIES)]
        known = self._recall(("constructs", compiler, suffix), lambda: generated.known_constructs(compiler, suffix))
        space = generated.all_cases(compiler, suffix, [tuple(leaves) for leaves in known])
        everything = [case for own in space.values() for case in own]
        cases = generated.sample(space, f"{self.seed}{suffix}", self.sample) if self.sample else everything
        cases = [case for case in cases if only in str(case)]

        def judged(batch):
            verdict = judge(batch, compiler, suffix, ways, flags=self.flags)
            return len(verdict.compared), verdict.patched, [str(fault) for fault in verdict.faults]

        def recalled(batch):
            return self._recall((batch, compiler, suffix, ways), lambda: judged(batch))

        totals = Counter(constructs=len(space), cases=len(cases))
        with ThreadPoolExecutor(self.jobs) as pool:
            worthwhile = cases if self.sample else generated.without_refused_clauses(cases, compiler, suffix, pool.map)
            for compared, patched, faults in pool.map(recalled, generated.batches(worthwhile, compiler)):
                for fault in faults:
                    click.echo(fault)
                totals.update(compared=compared, patched=patched, faults=len(faults))
        return totals

    def of_folders(self, paths, compilers, way="wrap"):
        """Counts the files that compile, those that were run, those with a fault, and their directives by status."""
        sources = folders.sources_in(paths, compilers)
        if self.sample:
            sources = random.Random(self.seed).sample(sources, min(self.sample, len(sources)))

        def recalled(source):
            compiler = folders.compiler_for(source, compilers)
            key = (str(source), compiler, way)
            return self._recall(key, lambda: folders.judge_file(source, compiler, way, self.flags))

        totals = Counter(files=len(sources))
        with ThreadPoolExecutor(self.jobs) as pool:
            for source, found in zip(sources, pool.map(recalled, sources), strict=True):
                if found:
                    finding = folders.Finding(*found)
                    totals.update(finding.statuses, compiled=1, run=finding.was_run, faults=bool(finding.fault))
                    if finding.fault:
                        click.echo(f"{source}: {finding.fault}")
        totals["executable"] = totals["measured"] + totals["enclosed"] + totals["skipped"]
        return totals

    def _recall(self, inputs, work):
        return self.journal.recall(hashlib.sha256(repr((inputs, self.flags)).encode()).hexdigest()[:16], work)
