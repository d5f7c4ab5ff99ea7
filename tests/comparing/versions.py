"""Writes runs of a program's versions, with known times. A version is a list of regions and its time outside them."""

from collections import Counter
from dataclasses import dataclass

from report.generated import SECOND, Profile

from opari_py.measurement import layout, load
from opari_py.model.descriptor import Descriptor, region_id

# Five runs that scatter by a percent.
STEADY = (1, 1.01, 0.99, 1.005, 0.995)


@dataclass
class Part:
    """`seconds` is its own time on each thread, without the parts `inside`."""

    construct: str
    seconds: float
    inside: tuple = ()
    function: str = "solve"
    file: str = "a.c"
    name: str = ""
    lines: int = 2
    untimed: int = 0

    @property
    def total(self):
        return self.seconds + sum(part.total for part in self.inside)


def loop(seconds, **options):
    return Part("parallel for", seconds, **options)


def user(name, seconds, *inside, function="main"):
    return Part("user", seconds, inside, function, name=name)


def write_run(folder, parts, outside=1.0, scale=1, threads=2, waiting=0.0, facts=(), source=None, **options):
    """`waiting` is the share of the time for which each thread lacked one of its two cores."""
    wall_s = scale * (outside + sum(part.total for part in parts))
    profile, ordinals, lines = Profile(wall_s=wall_s, **options), Counter(), Counter()

    def add(part, above, members):
        key = (part.file, part.function, part.name or part.construct)
        ordinals[key] += 1
        lines[part.file] += 10
        line, group = lines[part.file], "user" if part.name else "openmp"
        place = (part.function, part.file, line, line + part.lines)
        descriptor = Descriptor(group, part.construct, part.name, *place, source=source)
        steps = [*above, (int(descriptor.probe_id(region_id(*key, ordinals[key])), 16), descriptor)]
        members = threads if part.construct.startswith("parallel") else members
        for thread in range(members):
            times = {"work": scale * part.seconds, "nested": scale * (part.total - part.seconds)}
            profile.visit(thread, steps, **times, visits=1 + part.untimed, untimed=part.untimed)
        for inner in part.inside:
            add(inner, steps, members)

    for part in parts:
        add(part, [], 1)
    for fact in facts:
        profile.text(layout.FACT, fact)
    allowed = profile.text(layout.FACT, "cores 03")
    times = {"cpu_ns": round(wall_s * (1 - waiting) * SECOND), "delay_ns": round(wall_s * waiting * SECOND)}
    for lane in filter(None, map(profile.known.get, range(threads))):
        profile.add(layout.USAGE_CELL, tag=layout.USAGE, thread=lane, allowed=allowed, is_whole=1, **times)
    return profile.save(folder).parent


def commit(number):
    return f"{number:x}" * 40


def write_history(folder, versions, scales=STEADY[:3]):
    """A version is a list of parts, or a dictionary of options. Their folders sort against their order."""
    for number, version in enumerate(versions):
        options = {
            "facts": [f"commit {commit(number)}"],
            **(version if isinstance(version, dict) else {"parts": version}),
        }
        for at, scale in enumerate(scales):
            write_run(folder / str(99 - number) / str(at), scale=scale, clock_skew_s=100 * number, **options)
    return folder


def series(folder, parts, scales=STEADY, **options):
    return [load(write_run(folder / str(at), parts, scale=scale, **options)) for at, scale in enumerate(scales)]
