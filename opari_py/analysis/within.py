"""The part of a run that lies inside one user region or function."""

from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from opari_py.analysis.call_tree import passing_through
from opari_py.analysis.path_sums import sum_by
from opari_py.diagnostics import OpariError
from opari_py.measurement.model import NO_PARENT, Region, Run


def part_within(run: Run, name: str | None) -> Run:
    """Each process lasts as long as its thread that spent most time there. Raises OpariError for an unknown name."""
    if name is None:
        return run
    is_inside = passing_through(run, lambda region: name in _names(region))
    kept = is_inside[run.nodes.path]
    if not run.nodes.inclusive_s[kept].any():
        raise OpariError(_why_not(run, name), "no-such-region", str(run.folder))
    if any(name in _names(run.regions[region]) for region in run.folded_away):
        message = f"call paths were folded, and some lack '{name}'; measure again with a larger OPARI_PY_PATHS"
        raise OpariError(message, "folded-paths", str(run.folder))

    nodes, values = run.nodes.pick(kept), run.values.pick(kept[run.values.node])
    is_top = ~is_inside[[*(path.parent for path in run.paths), NO_PARENT]]
    by_thread_s = sum_by(nodes.thread, nodes.inclusive_s * is_top[nodes.path], len(run.threads))
    lengths_s = np.zeros(len(run.processes))
    np.maximum.at(lengths_s, [thread.process for thread in run.threads], by_thread_s)
    return replace(
        run,
        processes=tuple(
            replace(process, start_s=0.0, end_s=length_s)
            for process, length_s in zip(run.processes, lengths_s.tolist(), strict=True)
        ),
        threads=tuple(replace(thread, flush_s=0.0) for thread in run.threads),
        nodes=nodes,
        values=replace(values, node=(np.cumsum(kept) - 1)[values.node].astype(np.int32)),
        tallies=run.tallies.pick(is_inside[run.tallies.path]),
        samples=run.samples.pick(is_inside[run.samples.path]),
        shares=run.shares.pick(is_inside[run.shares.path]),
        within=name,
        whole=run,
    )


def _names(region: Region) -> tuple[str, ...]:
    """A C++ function goes by its name with or without its scopes and parameters."""
    if region.group not in ("user", "function"):
        return ()
    if region.group == "user":
        return (region.name,)
    bare = region.name.partition("(")[0]
    return region.name, bare, bare.rpartition("::")[2], bare.rpartition("_MOD_")[2].removesuffix("_")


def _why_not(run: Run, name: str) -> str:
    known = {each for region in run.regions for each in _names(region)}
    if close := get_close_matches(name, known - {name}, 1):
        return f"no user region or function '{name}' was measured; did you mean '{close[0]}'?"
    return (
        f"no user region or function '{name}' was measured; mark it with 'pomp inst begin({name})', or build with "
        "'wrap --functions'"
    )
