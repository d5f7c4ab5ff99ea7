"""A JSON file for Perfetto, compressed if it ends in .gz. Needs a trace."""

import gzip
import json
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cache
from itertools import count
from pathlib import Path

from opari_py.analysis.trace.device_work import NO_LAUNCH, DeviceCollector
from opari_py.analysis.trace.mpi_calls import MpiCollector
from opari_py.analysis.trace.reading import TracePass
from opari_py.analysis.trace.spans import moment_ns
from opari_py.files import writing_output
from opari_py.measurement import trace
from opari_py.measurement.events import Kind
from opari_py.measurement.model import Region, Run
from opari_py.model.progress import Progress

_WAITING = '"name":"waiting","cat":"wait"'
_ARRIVAL = '"name":"message received","cat":"message"'
_FLUSH = '"name":"writing the trace","cat":"opari-py"'
_LAUNCH = '"name":"launch","cat":"opari-py"'
# Above those of the messages.
_FIRST_LAUNCH_ARROW = 1 << 48


def write(run: Run, path: Path, progress: Progress) -> None:
    trace.streams(run)
    with (
        writing_output(path) as raw,
        gzip.GzipFile("", "wb", 1, raw, 0) if path.suffix == ".gz" else nullcontext(raw) as file,
    ):
        separator = b'{"displayTimeUnit":"ns","traceEvents":[\n'
        for fields in _PerfettoEvents(TracePass(run, progress)):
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


class _PerfettoEvents:
    """The fields of each event."""

    def __init__(self, reading: TracePass) -> None:
        self.reading, self.run = reading, reading.run
        self.mpi, self.devices = reading.collect(MpiCollector(self.run)), reading.collect(DeviceCollector(self.run))
        # Perfetto takes 0 for the kernel, and a thread with its process's number for the main one.
        self.first_tid = len(self.run.processes) + 1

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
        yield from self.of_messages([tracks[stream.thread] for stream in run.streams])

    def of_messages(self, track_of_stream: list[str]) -> Iterator[str]:
        arrows = count(1)
        for sends, receives in self.mpi.messages.pairs():
            columns = (sends.stream, sends.time_s, receives.stream, receives.time_s)
            for sender, sent_s, receiver, received_s in zip(*(column.tolist() for column in columns), strict=True):
                # A send is dated at its call's very start; a nanosecond later it is surely inside.
                yield _arrow("s", track_of_stream[sender], "message", arrow := next(arrows), moment_ns(sent_s) + 1)
                # Perfetto draws from the slice that began first, which for a late sender would be the receiving call.
                ns = max(moment_ns(received_s), 3)
                yield _slice(track_of_stream[receiver], _ARRIVAL, ns - 3, ns - 1)
                yield _arrow("f", track_of_stream[receiver], "message", arrow, ns - 2)

    def of_thread(self, thread: int, track: str) -> Iterator[str]:
        entered: list[int] = []
        waiting_since: int | None = None
        for event in self.reading.events(thread):
            ns = moment_ns(event.time_s)
            if event.kind <= Kind.WORK:
                if waiting_since is not None and ns > waiting_since:
                    yield _slice(track, _WAITING, waiting_since, ns)
                waiting_since = ns if event.waiting else None
            if event.kind == Kind.ENTER:
                entered.append(ns)
            elif event.kind == Kind.EXIT:
                yield _slice(track, _naming(self.run.region_at(event.path)), entered.pop(), ns)
            elif event.kind == Kind.COUNT:
                yield f'"ph":"i",{track},"ts":{_microseconds(ns)},{_naming(self.run.region_at(event.path))}'
            elif event.kind == Kind.LAUNCH and not entered:
                yield _slice(track, _LAUNCH, ns, ns + 1)  # for its arrows to hold on to
            elif event.kind == Kind.FLUSH and event.detail:
                yield _slice(track, _FLUSH, ns, moment_ns(event.detail.end_s))

    def of_devices(self) -> Iterator[str]:
        arrows = count(_FIRST_LAUNCH_ARROW)
        for number, lane in enumerate(self.devices.lanes(), len(self.run.threads)):
            track = self.track(lane.process, number)
            yield _title("thread", track, lane.name)
            for work in lane.operations(self.run):
                name = f"{work.what} {work.region.place}" if work.region else work.what
                naming = json.dumps({"name": name, "cat": "device", "args": {"bytes": work.size} if work.size else {}})
                yield _slice(track, naming[1:-1], work.begin_ns, work.end_ns)
                if work.launcher != NO_LAUNCH:
                    arrow = next(arrows)
                    yield _arrow("s", self.track(lane.process, work.launcher), "launch", arrow, work.launch_ns)
                    yield _arrow("f", track, "launch", arrow, max((work.begin_ns + work.end_ns) // 2, work.launch_ns))
