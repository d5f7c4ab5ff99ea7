"""What a user can observe of opari-py on the stored sources, mirror and run.

`stored/expected.json` holds what these functions gave with release 0.1.0. It is never made anew: a later release may
add to it, and a figure changes only where the old one was wrong.
"""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path

from support import GCC, need, opari_py, report, sh

STORED = Path(__file__).with_name("stored")
RUN = STORED / "run"
PROGRAMS = {
    "c": ["main.c", "vendor/vendored.c"],
    "c++": ["lib/grid.cpp"],
    "free form": ["free.f90"],
    "fixed form": ["fixed.f"],
    "python": ["script.py"],
}
VIEWS = ("region", "construct", "thread", "callpath", "group")
_IDENTITY = ("id", "group", "construct", "name", "function", "file", "line", "end_line")


def copy_of(name, folder):
    return shutil.copytree(STORED / name, folder / name)


def listed_regions(folder):
    """What becomes of each directive under the stored settings."""
    listing = json.loads(opari_py("regions", ".", "--format", "json", cwd=copy_of("source", folder)).stdout)
    return [
        {key: entry[key] for key in ("id", "construct", "file", "line", "end_line", "function", "status")}
        for entry in listing["directives"]
    ]


def _recorded(tree, *command):
    """What a program prints, and which regions it visits how often."""
    printed = sh(*command, cwd=tree, OPARI_PY_OUT=tree / "run").stdout
    regions = report(tree / "run")["regions"]
    return {
        "printed": printed,
        "regions": [
            {key: entry[key] for key in (*_IDENTITY, "visits")} for entry in sorted(regions, key=lambda e: e["id"])
        ],
    }


def _compiler_of(sources):
    compiler = GCC[Path(sources[0]).suffix]
    need(compiler)
    return compiler


def mirror_recording(mirror, language):
    sources = PROGRAMS[language]
    if language == "python":
        return _recorded(mirror, sys.executable, *sources)
    cflags, libs = (opari_py("config", flag, cwd=mirror).stdout.split() for flag in ("--cflags", "--libs"))
    sh(_compiler_of(sources), "-fopenmp", *cflags, *sources, *libs, "-o", "app", cwd=mirror)
    return _recorded(mirror, "./app")


def wrapper_recording(folder, language):
    tree, sources = copy_of("source", folder), PROGRAMS[language]
    if language == "python":
        return _recorded(tree, "opari-py", "run", "-o", "run", *sources)
    opari_py("wrap", _compiler_of(sources), "-fopenmp", *sources, "-o", "app", cwd=tree)
    return _recorded(tree, "./app")


def view(name):
    """Each view but the first leaves out what the first has shown."""
    whole = report(RUN, "--by", name)
    return whole if name == "region" else whole[f"{name}s"]


def advice():
    """Without its sentences, whose wording is free."""
    found = json.loads(opari_py("advise", RUN, "--format", "json", cwd=STORED).stdout)
    for finding in found["findings"]:
        for sentence in ("message", "fix", "evidence"):
            del finding[sentence]
    del found["notes"]
    return found


def _exported(format_name, folder):
    opari_py("export", RUN, "--to", format_name, "-o", format_name, cwd=folder)
    return folder / format_name


def otf2_figures(folder):
    """How many records there are of each kind, and the seconds in each region.

    Regions are counted as the release had them. For Scalasca, the program has since become a region, and a
    `parallel for` a `for` inside a `parallel`.
    """
    import otf2

    records, seconds = Counter(), Counter()
    with otf2.reader.open(str(_exported("otf2", folder) / "traces.otf2")) as trace:
        regions = trace.definitions.regions
        teams = {each.name for each in regions if each.region_role == otf2.RegionRole.PARALLEL}
        combined = {name.replace("parallel", "for") for name in teams} & {each.name for each in regions}
        added = {name.replace("for", "parallel", 1) for name in combined}
        added |= {each.name for each in regions if each.region_role == otf2.RegionRole.ARTIFICIAL}
        for _, event in trace.events:
            kind = type(event).__name__
            name = event.region.name if kind in ("Enter", "Leave") else None
            records[kind] += name not in added
            if name:
                name = name.replace("for", "parallel for", 1) if name in combined else name
                seconds[name] += (event.time if kind == "Leave" else -event.time) / trace.timer_resolution
    return {"records": records, "seconds": seconds}


def perfetto_figures(folder):
    """How many events there are of each phase, and the microseconds in the slices of each name."""
    events = json.loads(_exported("perfetto", folder).read_text())["traceEvents"]
    microseconds, open_slices = Counter(), {}
    for event in events:
        stack = open_slices.setdefault((event.get("pid"), event.get("tid")), [])
        if event["ph"] == "B":
            stack.append(event)
        elif event["ph"] == "E":
            begin = stack.pop()
            microseconds[begin["name"]] += event["ts"] - begin["ts"]
    return {"phases": Counter(event["ph"] for event in events), "microseconds": microseconds}


def cube_figures(folder):
    """Each metric's sum for each region."""
    from pycubexr import CubexParser

    sums = {}
    with CubexParser(_exported("cube", folder)) as cube:
        for metric in cube.all_metrics():
            values, sums[metric.name] = cube.get_metric_values(metric), Counter()
            for node in cube.all_cnodes():
                sums[metric.name][node.region.name] += float(values.value(node))
    return sums


def tau_figures(folder):
    """The calls, child calls, exclusive and inclusive microseconds of each timer in each file."""
    timers = {}
    for file in sorted(_exported("tau", folder).iterdir()):
        lines = [line.split('"') for line in file.read_text().splitlines() if "GROUP=" in line]
        timers[file.name] = {parts[1]: parts[2].strip() for parts in lines}
    return timers


EXPORTS = {"otf2": otf2_figures, "perfetto": perfetto_figures, "cube": cube_figures, "tau": tau_figures}
