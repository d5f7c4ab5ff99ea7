"""Joins the profiles in a run folder into one Run."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from opari_py import crew
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.measurement.alignment import on_one_clock
from opari_py.measurement.devices import without_short_figures
from opari_py.measurement.folder import HOLDING_PROFILES, files_by_run, find_run
from opari_py.measurement.functions import resolve_functions
from opari_py.measurement.listing import Listing, started_ns
from opari_py.measurement.model import Run
from opari_py.measurement.parts import Condense, Part, Source, read_part
from opari_py.model import census
from opari_py.model.census import Counted
from opari_py.model.progress import Progress
from opari_py.wording import plural

# Both are bytes of profiles.
PART_SIZE, CONDENSED_FROM = 16 << 20, 128 << 20


def load(
    run: str | os.PathLike[str] | None = None,
    *,
    token: str | None = None,
    progress: Progress | None = None,
    condense: Condense | None = None,
) -> Run:
    """Reads a run folder; by default the newest under `opari-py-runs`.

    Of several runs in one folder it reads the newest, or the one with that token. A damaged or missing part is named
    in `Run.problems`; OpariError is raised only if nothing can be read. Each part of a large run without a trace goes
    through `condense`.
    """
    folder = find_run(run)
    runs = {
        name: files
        for name, files in files_by_run(folder).items()
        if any(file.name.endswith(HOLDING_PROFILES) for file in files)
    }
    has_older_runs = len(runs) > 1 and token is None
    listing = Listing(folder, runs.pop(token or max(runs, key=lambda name: started_ns(runs[name]))))
    result = _finish(folder, _read(listing, progress, condense), listing.started_ns)
    if has_older_runs:
        message = f"holds {len(runs) + 1} runs; only the newest is shown"
        return replace(result, problems=(*result.problems, Diagnostic("warning", message, "several-runs", str(folder))))
    return result


def _read(listing: Listing, progress: Progress | None, condense: Condense | None) -> Part:
    sources = listing.sources
    if sum(each.header.size for each in sources) < CONDENSED_FROM or any(each.header.chunk_size for each in sources):
        condense = None
    shares, whole, done = _shares(sources), Part(listing.ranks, problems=listing.problems), 0
    parts = crew.spread(
        partial(read_part, listing.ranks, condense), shares, crew.size_for(len(shares), len(shares) // 2)
    )
    for part, share in zip(parts, shares, strict=True):
        whole.absorb(part)
        done += len(share)
        if progress:
            progress(done, len(sources))
    return whole


def _shares(sources: list[Source]) -> list[list[Source]]:
    """They do not depend on the number of workers, and so neither does the order of any sum."""
    shares: list[list[Source]] = []
    size = PART_SIZE
    for source in sources:
        if size >= PART_SIZE:
            shares.append([])
            size = 0
        shares[-1].append(source)
        size += source.header.size
    return shares


def _finish(folder: Path, whole: Part, started_ns: int) -> Run:
    if not whole.processes:
        first = whole.problems[0]
        raise OpariError(first.message.replace("it is left out", "no profile is left"), first.code, first.file)
    if missing := _missing_ranks(sorted({process.rank for process in whole.processes}), whole.ranks):
        whole.warn(folder, f"no profile of rank {missing} (of {whole.ranks})", "missing-rank")
    whole.remarks += _remarks(folder, whole)
    whole.catalogue.distinguish_ids()
    start_s, whole.processes = on_one_clock(whole.processes, whole.boots)
    run = whole.as_run(folder)
    # A call of MPI waits and works as one; only a trace tells the two apart.
    in_mpi = np.array([region.group == "mpi" for region in run.regions], np.bool_)[run.nodes.region]
    nodes = replace(run.nodes, wait_unknown=run.nodes.wait_unknown | in_mpi)
    finished = np.array([run.processes[thread.process].finished for thread in run.threads], np.bool_)
    settled = without_short_figures(run.metrics, run.values, nodes.region, finished[nodes.thread])
    if settled.lost:
        message = f"a device never reported on {settled.lost} of its kernels and copies; those times are left out"
        whole.warn(folder, message, "data-dropped")
    directives, unlisted_files = _whole_census(whole)
    return replace(
        run,
        started_ns=started_ns + round(start_s * 1e9),
        complete=not whole.problems,
        problems=(*whole.problems, *whole.remarks),
        regions=resolve_functions(whole.catalogue.regions, whole.catalogue.code),
        metrics=settled.metrics,
        nodes=nodes,
        values=settled.values,
        streams=tuple(sorted(run.streams, key=lambda stream: stream.thread)),
        unknown=settled.unknown,
        census=directives,
        unlisted_files=unlisted_files,
    )


def _remarks(folder: Path, whole: Part) -> Iterator[Diagnostic]:
    unmeasured = (each for each in whole.processes if "uses-mpi" in each.notes and "measures-mpi" not in each.notes)
    for program in sorted({process.program for process in unmeasured}):
        message = (
            f"{program} uses MPI, but its calls were not measured, and their time counts as its own work; "
            "link it through 'opari-py wrap' with its MPI compiler, or start a script with 'opari-py run'"
        )
        yield Diagnostic("warning", message, "no-mpi", str(folder))
    if whole.catalogue.folded_paths:
        message = (
            "regions nest in too many orders, so some call paths were folded and lack regions around them; "
            "each region's figures are whole, and OPARI_PY_PATHS raises the bound"
        )
        yield Diagnostic("note", message, "folded-paths", str(folder))
    if whole.at_trace_limit:
        message = (
            f"the trace of {plural(whole.at_trace_limit, 'process')} reached its limit and stops "
            "early; the profile is whole, and OPARI_PY_TRACE_LIMIT raises the limit"
        )
        yield Diagnostic("warning", message, "trace-limit", str(folder))


def _whole_census(whole: Part) -> tuple[tuple[Counted, ...], tuple[str, ...]]:
    """Also the files that bring no list, as a mirror's. Their directives count as far as they were visited."""
    listed = [each for part in whole.census.values() for each in part]
    visited = [
        Counted(region.file, region.line, region.construct)
        for region in whole.catalogue.regions
        if region.group in ("openmp", "openacc") and region.line and "by-address" not in region.flags
    ]
    unlisted = {each.file for each in visited} - {each.file for each in listed}
    return (census.merged((*listed, *visited)), tuple(sorted(unlisted))) if listed else ((), ())


def _missing_ranks(present: list[int], ranks: int) -> str:
    """Such as `1, 4-7`."""
    bounds = [-1, *(rank for rank in present if rank < ranks), ranks]
    gaps = [(low + 1, high - 1) for low, high in pairwise(bounds) if high - low > 1]
    return ", ".join(str(low) if low == high else f"{low}-{high}" for low, high in gaps)
