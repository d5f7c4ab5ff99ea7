"""The JSON trace format that Perfetto reads. A path that ends in .gz is compressed."""

import gzip
import json
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cache
from itertools import count
from pathlib import Path

from opari_py.analysis.messages import messages
from opari_py.files import writing_output
from opari_py.measurement.events import Kind
from opari_py.measurement.model import Region, Run
from opari_py.output.exports import Progress
from opari_py.output.exports.timeline import Timeline, nanoseconds, region_at

_WAITING = '"name":"waiting","cat":"wait"'
_ARRIVAL = '"name":"message received","cat":"message"'
_FLUSH = '"name":"writing the trace","cat":"opari-py"'
_LAUNCH = '"name":"launch","cat":"opari-py"'
# Above those of the messages.
_FIRST_LAUNCH_ARROW = 1 << 48


def write(run: Run, path: Path, progress: Progress) -> None:
    timeline = Timeline(run, progress)
    with (
        writing_output(path) as raw,
        gzip.GzipFile("", "wb", 1, raw, 0) if path.suffix == ".gz" else nullcontext(raw) as file,
    ):
        separator = b'{"displayTimeUnit":"ns","traceEvents":[\n'
        for fields in _Events(run, timeline):
            file.write(b"%b{%b}" % (separator, fields.encode()))
            separator = b",\n"
        file.write(b"\n]}\n")


def _microseconds(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}"


@cache
def _naming(region: Region) -> str:
    name = f"{region.label} {region.place}" if region.group in ("openmp", "openacc") else region.label
    about = {"id": region.id, "file": region.file, "line": region.line, "function": region.function}
    return json.dumps({"name": name, "cat": region.group, **({"args": about} if region.file else {})})[1:-1]


def _slice(track: str, naming: str, begin_ns: int, end_ns: int) -> str:
    return f'"ph":"X",{track},"ts":{_microseconds(begin_ns)},"dur":{_microseconds(end_ns - begin_ns)},{naming}'


def _arrow(phase: str, track: str, name: str, id: int, ns: int) -> str:
    """Each end holds on to the slice that is open at that moment. Perfetto drops an arrow whose id is no number."""
    return f'"ph":"{phase}","bp":"e",{track},"ts":{_microseconds(ns)},"name":"{name}","cat":"{name}","id":"{id:#x}"'


def _title(what: str, track: str, name: str) -> str:
    return f'"ph":"M",{track},"name":"{what}_name","args":{json.dumps({"name": name})}'


class _Events:
    """The fields of each event."""

    def __init__(self, run: Run, timeline: Timeline) -> None:
        self.run = run
        self.timeline = timeline
        # Perfetto takes 0 for the kernel, and a thread with its process's number for the main one.
        self.first_tid = len(run.processes) + 1

    def track(self, process: int, lane: int) -> str:
        return f'"pid":{process + 1},"tid":{self.first_tid + lane}'

    def __iter__(self) -> Iterator[str]:
        run = self.run
        for number, process in enumerate(run.processes):
            yield _title("process", f'"pid":{number + 1}', f"rank {process.rank}: {process.program} on {process.host}")
        tracks = [self.track(thread.process, number) for number, thread in enumerate(run.threads)]
        for number, thread in enumerate(run.threads):
            yield _title("thread", tracks[number], f"thread {thread.number}")
            yield from self.of_thread(number, tracks[number])
        yield from self.of_devices()
        for number, message in enumerate(messages(run)):
            if message.send and message.receive:
                sender, receiver = (tracks[run.streams[end.stream].thread] for end in (message.send, message.receive))
                # A send is dated at its call's very start; a nanosecond later it is surely inside.
                yield _arrow("s", sender, "message", number + 1, nanoseconds(message.send.time_s) + 1)
                # Perfetto draws from the slice that began first, which for a late sender would be the receiving call.
                ns = max(nanoseconds(message.receive.time_s), 3)
                yield _slice(receiver, _ARRIVAL, ns - 3, ns - 1)
                yield _arrow("f", receiver, "message", number + 1, ns - 2)

    def of_thread(self, thread: int, track: str) -> Iterator[str]:
        entered: list[int] = []
        waiting_since: int | None = None
        for event in self.timeline.events(thread):
            ns = nanoseconds(event.time_s)
            if event.kind <= Kind.WORK:
                if waiting_since is not None and ns > waiting_since:
                    yield _slice(track, _WAITING, waiting_since, ns)
                waiting_since = ns if event.waiting else None
            if event.kind == Kind.ENTER:
                entered.append(ns)
            elif event.kind == Kind.EXIT:
                yield _slice(track, _naming(region_at(self.run, event.path)), entered.pop(), ns)
            elif event.kind == Kind.COUNT:
                yield f'"ph":"i",{track},"ts":{_microseconds(ns)},{_naming(region_at(self.run, event.path))}'
            elif event.kind == Kind.LAUNCH and not entered:
                yield _slice(track, _LAUNCH, ns, ns + 1)  # for its arrows to hold on to
            elif event.kind == Kind.FLUSH and event.detail:
                yield _slice(track, _FLUSH, ns, nanoseconds(event.detail.end_s))

    def of_devices(self) -> Iterator[str]:
        arrows = count(_FIRST_LAUNCH_ARROW)
        for number, lane in enumerate(self.timeline.device_lanes(), len(self.run.threads)):
            track = self.track(lane.process, number)
            yield _title("thread", track, lane.name)
            for work in lane.work:
                name = f"{work.what} {work.region.place}" if work.region else work.what
                naming = json.dumps({"name": name, "cat": "device", "args": {"bytes": work.size} if work.size else {}})
                yield _slice(track, naming[1:-1], work.begin_ns, work.end_ns)
                if launch := self.timeline.launches.get((lane.process, work.token)):
                    arrow = next(arrows)
                    yield _arrow("s", self.track(lane.process, launch.thread), "launch", arrow, launch.ns)
                    yield _arrow("f", track, "launch", arrow, max((work.begin_ns + work.end_ns) // 2, launch.ns))
