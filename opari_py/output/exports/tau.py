"""A folder of TAU profiles, for ParaProf and pprof.

It has a text file for each thread, named profile.RANK.PROCESS.THREAD, in microseconds.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from opari_py.analysis.views import outside_regions_s
from opari_py.measurement.model import Region, Run
from opari_py.model.progress import Progress
from opari_py.output.export_folder import replacing_folder
from opari_py.wording import printable

_ROOT = (".TAU application", "TAU_DEFAULT")
_COLUMNS = "# Name Calls Subrs Excl Incl ProfileCalls # "
# pprof leaves a thread out of its totals unless this follows the count of events, even if that is 0.
_EVENT_COLUMNS = "# eventname numevents max min mean sumsqr"
_METADATA = "<metadata><attribute><name>Metric Name</name><value>TIME</value></attribute></metadata>"
_GROUPS = {"openmp": "OpenMP", "openacc": "OpenACC", "mpi": "MPI"}

# A timer's name and group.
_Name = tuple[str, str]


@dataclass(slots=True)
class _Timer:
    calls: int = 0
    calls_made: int = 0
    exclusive_us: int = 0
    inclusive_us: int = 0


def write(run: Run, path: Path, progress: Progress) -> None:
    nodes = run.nodes
    throttled = set(nodes.region[nodes.untimed > 0].tolist())
    names = [_name(region, number in throttled) for number, region in enumerate(run.regions)]
    chains: list[tuple[_Name, ...]] = []
    for each in run.paths:
        chains.append((*(chains[each.parent] if each.parent >= 0 else [_ROOT]), names[each.region]))
    by_thread = np.argsort(nodes.thread, kind="stable")
    bounds = np.searchsorted(nodes.thread[by_thread], np.arange(len(run.threads) + 1))
    outside_s = outside_regions_s(run)
    with replacing_folder(path, r"profile(\.\d+){3}") as folder:
        for number, thread in enumerate(run.threads):
            own: list[tuple[tuple[_Name, ...], int, float]] = [((_ROOT,), 1, float(outside_s[number]))]
            for node in by_thread[bounds[number] : bounds[number + 1]].tolist():
                chain, visits = chains[nodes.path[node]], int(nodes.visits[node])
                own.append((chain, visits, nodes.exclusive_s[node]))
                if nodes.wait_s[node]:
                    own.append(((*chain, (f"waiting in {chain[-1][0]}", "WAIT")), visits, nodes.wait_s[node]))
            name = f"profile.{thread.rank}.{run.processes[thread.process].number}.{thread.number}"
            (folder / name).write_text(_profile(own), encoding="utf-8")
            progress(number + 1, len(run.threads))


def _name(region: Region, is_throttled: bool) -> _Name:
    """The format has no escapes, so what its readers would take for syntax is replaced."""
    label, file = (re.sub(r'"|=>|[{}]|\[@\]', "_", printable(text)) for text in (region.label, region.file))
    label = label.replace(" C ", " C_") + "()" * (region.group == "mpi") + " [THROTTLED]" * is_throttled
    place = f" [{{{file.replace(' ', '_')}}} {{{region.line},1}}-{{{region.end_line},1}}]" if region.line else ""
    return label + place, _GROUPS.get(region.group, "TAU_USER")


def _profile(own: list[tuple[tuple[_Name, ...], int, float]]) -> str:
    """From each call path's visits and exclusive time. A timer has a line for itself, and one for each path to it."""
    paths: dict[tuple[_Name, ...], _Timer] = defaultdict(_Timer)
    flat: dict[_Name, _Timer] = defaultdict(_Timer)
    for chain, visits, seconds in own:
        microseconds = round(seconds * 1e6)
        for timer in (
            *(paths[chain[: depth + 1]] for depth in range(len(chain))),
            *(flat[name] for name in dict.fromkeys(chain)),
        ):
            timer.inclusive_us += microseconds
        for timer in (paths[chain], flat[chain[-1]]):
            timer.calls += visits
            timer.exclusive_us += microseconds
        for timer in (paths[chain[:-1]], flat[chain[-2]]) if len(chain) > 1 else ():
            timer.calls_made += visits
    rows = [(name, group, timer) for (name, group), timer in flat.items()]
    rows += (
        (" => ".join(name for name, _ in chain), f"TAU_CALLPATH|{chain[-1][1]}", timer)
        for chain, timer in paths.items()
        if chain[1:]
    )
    lines = (
        f'"{name}" {each.calls} {each.calls_made} {each.exclusive_us} {each.inclusive_us} 0 GROUP="{group}"'
        for name, group, each in rows
    )
    return "\n".join(
        (
            f"{len(rows)} templated_functions_MULTI_TIME",
            _COLUMNS + _METADATA,
            *lines,
            "0 aggregates",
            "0 userevents",
            _EVENT_COLUMNS,
            "",
        )
    )
