"""Puts a run's threads, devices and messages into one file. Each thread's part is first written by itself."""

import gzip
import pickle
import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from opari_py.analysis.grouping import combined
from opari_py.analysis.trace.device_work import DeviceCollector, DeviceLane
from opari_py.analysis.trace.mpi_calls import MpiCollector
from opari_py.analysis.trace.reading import Collector, TracePass
from opari_py.files import PARTIAL_SUFFIX
from opari_py.measurement.events import Kind
from opari_py.measurement.model import Region, Run
from opari_py.model.progress import Progress
from opari_py.output.each_thread import ThreadWorkers
from opari_py.output.exports.perfetto import marks
from opari_py.output.exports.perfetto.encodings import Encoder, Encoding, Label, Texts
from opari_py.output.exports.perfetto.marks import Naming

_OWN_LABELS = {
    Naming.WAITING: Label("waiting", "wait"),
    Naming.FLUSH: Label("writing the trace", "opari-py"),
    Naming.LAUNCH: Label("launch", "opari-py"),
    Naming.SENT: Label("message sent", "message"),
    Naming.RECEIVED: Label("message received", "message"),
}
_FIRST_LAUNCH_ARROW = 1 << 48  # above those of the messages
_COPIED_AT_ONCE = 1 << 20


def _label(region: Region) -> Label:
    name = f"{region.label} {region.place}" if region.group in ("openmp", "openacc") else region.label
    about = (("id", region.id), ("file", region.file), ("line", region.line), ("function", region.function))
    return Label(name, region.group, about if region.file else None)


class Writer:
    def __init__(self, run: Run, encoding: Encoding, is_compressed: bool) -> None:
        self._run, self._encoding, self._is_compressed = run, encoding, is_compressed
        labels = [*_OWN_LABELS.values(), *(_label(run.region_at(path)) for path in range(len(run.paths)))]
        self._namings = [encoding.naming(label) for label in labels]
        self._tracks = [encoding.track(*self._ids(each.process, lane)) for lane, each in enumerate(run.threads)]
        self._texts = Texts(self._tracks), Texts(self._namings)
        self._is_mpi = np.array([*(run.regions[path.region].group == "mpi" for path in run.paths), False])

    def _ids(self, process: int, lane: int) -> tuple[int, int]:
        """Perfetto takes 0 for the kernel, and a thread with its process's number for the main one."""
        return process + 1, len(self._run.processes) + 1 + lane

    def _put(self, file: BinaryIO, data: bytes | memoryview) -> None:
        """Pieces that are compressed apart make one gzip file."""
        file.write(gzip.compress(data, 1, mtime=0) if self._is_compressed else data)

    def write(self, file: BinaryIO, progress: Progress, scratch_in: Path | None) -> None:
        run, encoding = self._run, self._encoding
        mpi, devices = MpiCollector(run), DeviceCollector(run)
        processes = [f"rank {each.rank}: {each.program} on {each.host}" for each in run.processes]
        titles = (
            encoding.title(*self._ids(each.process, lane), f"thread {each.number}")
            for lane, each in enumerate(run.threads)
        )
        self._put(file, encoding.opening(processes) + encoding.new_names() + b"".join(titles))
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", scratch_in) as scratch:
            for part in ThreadWorkers(run, progress).each(partial(self._write_thread, Path(scratch)), len(run.threads)):
                self._take_in(part, file, (mpi, devices))
        arrow = _FIRST_LAUNCH_ARROW
        for number, lane in enumerate(devices.lanes(), len(run.threads)):
            self._write_device(file, lane, number, arrow)
            arrow += len(lane.work)
        self._write_messages(file, mpi)
        self._put(file, encoding.closing)

    def _write_thread(self, folder: Path, reading: TracePass, thread: int) -> Path:
        """Beside the part lie the events that only make sense with those of other threads."""
        part, encoder, own = folder / str(thread), Encoder(self._encoding, *self._texts), marks.ThreadMarks(thread)
        with part.open("wb") as file, part.with_suffix(".shared").open("wb") as shared:
            for stream, batch in reading.thread_batches(thread):
                self._put(file, encoder.encode(own.of(batch)))
                is_of_lock = (batch.kind == Kind.LOCK_TAKEN) | (batch.kind == Kind.LOCK_FREED)
                if (is_shared := self._is_mpi[batch.path] | (batch.kind >= Kind.SEND) & ~is_of_lock).any():
                    pickle.dump((stream, batch.only(is_shared)), shared)
        return part

    def _take_in(self, part: Path, file: BinaryIO, collectors: tuple[Collector, ...]) -> None:
        with part.open("rb") as written, part.with_suffix(".shared").open("rb") as shared:
            part.unlink()
            shutil.copyfileobj(written, file, _COPIED_AT_ONCE)
            while shared.peek():
                stream, batch = pickle.load(shared)
                for collector in collectors:
                    collector.add(stream, batch)

    def _write_device(self, file: BinaryIO, lane: DeviceLane, number: int, first_arrow: int) -> None:
        work, encoding, ids = lane.work, self._encoding, self._ids(lane.process, number)
        _, examples, which = np.unique(
            combined(work.kind, work.path, work.size), return_index=True, return_inverse=True
        )
        namings = self._namings[: len(Naming)]
        for each in lane._replace(work=work.pick(examples)).operations(self._run):
            name = f"{each.what} {each.region.place}" if each.region else each.what
            namings.append(encoding.naming(Label(name, "device", (("bytes", each.size),) if each.size else ())))
        self._put(file, encoding.new_names() + encoding.title(*ids, lane.name))
        encoder = Encoder(encoding, Texts([*self._tracks, encoding.track(*ids)]), Texts(namings))
        self._put(file, encoder.encode(marks.of_device(work, len(self._tracks), len(Naming) + which, first_arrow)))

    def _write_messages(self, file: BinaryIO, mpi: MpiCollector) -> None:
        track = np.array([stream.thread for stream in self._run.streams], np.int32)
        encoder, arrow = Encoder(self._encoding, *self._texts), 1
        for sends, receives in mpi.messages.pairs():
            ends = (track[sends.stream], sends.time_s, track[receives.stream], receives.time_s)
            self._put(file, encoder.encode(marks.of_messages(*ends, arrow)))
            arrow += len(sends)
