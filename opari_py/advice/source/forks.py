"""Teams that are started in every round of a serial loop."""

import re
from collections import defaultdict
from collections.abc import Iterator

from opari_py.advice.model import Finding
from opari_py.advice.source.listing import SiteListing, Suggestion
from opari_py.analysis.causes import Cause
from opari_py.languages.site import Site
from opari_py.languages.source_file import Loop
from opari_py.wording import plural

# A loop is hot from so many rounds.
HOT = 100
_COUNTED = re.compile(r"for\([^;]*=(\d+);\w+<=?(\d+);[^;]*|do\w+=(\d+),(\d+)")


def find(listing: SiteListing) -> Iterator[Suggestion]:
    by_loop: dict[Loop, list[Site]] = defaultdict(list)
    for node in listing.constructs("parallel"):
        if not node.nearest("parallel", "target", "teams") and _rounds(loops := listing.serial_loops(node)) >= HOT:
            by_loop[loops[-1]].append(node.site)
    for loop, sites in by_loop.items():
        lines = ", ".join(str(listing.line(site.span.start)) for site in sites)
        finding = Finding(
            "fork-in-loop",
            listing.place(sites[0]),
            None,
            f"Each round of the serial loop at line {listing.line(loop.span.start)} starts and joins a team.",
            "If the rounds are independent, parallelise that loop instead. If not, and if every thread can count the "
            "rounds for itself, open one parallel region around it, keep the worksharing inside, and put the rest of "
            "its body under single.",
            (f"{plural(len(sites), 'parallel region')} in the loop, at line{'s' * (len(sites) > 1)} {lines}",),
        )
        yield Suggestion(finding, tuple(map(listing.place, sites)), (Cause.FORK_JOIN,), least_executions=HOT)


def _rounds(loops: list[Loop]) -> int:
    """A loop whose bounds are not plain numbers may be hot."""
    rounds = 1
    for loop in loops:
        counted = _COUNTED.fullmatch("".join(loop.header.split()))
        first, last = (int(number[:18]) for number in counted.groups() if number) if counted else (1, HOT)
        rounds *= last - first + 1
    return rounds
