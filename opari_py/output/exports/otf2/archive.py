"""Opens the archive, and writes each location's events and then the definitions that they used."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import _otf2

from opari_py import __version__
from opari_py.analysis.trace.device_work import NO_LAUNCH, DeviceLane
from opari_py.analysis.trace.reading import TracePass
from opari_py.diagnostics import OpariError
from opari_py.measurement.model import Run
from opari_py.model.progress import Progress
from opari_py.output import scorep_terms as terms
from opari_py.output.each_thread import ThreadWorkers
from opari_py.output.exports.otf2.definitions import Attribute, Definitions
from opari_py.output.exports.otf2.records import Recorder
from opari_py.output.exports.otf2.survey import Survey

_EVENT_CHUNK, _DEFINITION_CHUNK = 1 << 20, 1 << 22
_OF_RANK = "rank-"


@contextmanager
def _with_own_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except _otf2.Error as error:
        raise OpariError(f"the OTF2 library failed: {error}", "io", str(folder.parent)) from None


def write_archive(run: Run, folder: Path, progress: Progress, for_scalasca: bool) -> None:
    with _with_own_errors(folder):
        workers, definitions = ThreadWorkers(run, progress, readings=2), Definitions(run)
        archive, survey = _Archive(definitions, folder), Survey(run, workers)
        write_thread = _ThreadWriter(Recorder(definitions, survey, for_scalasca), definitions, folder, archive)
        for location, written in enumerate(workers.each(write_thread, len(definitions.locations))):
            definitions.note_events(location, *written)
        for own in folder.glob(f"{_OF_RANK}*"):
            for file in (own / "traces").iterdir():
                file.rename(folder / "traces" / file.name)
            shutil.rmtree(own)
        for lane in () if for_scalasca else survey.devices.lanes():
            archive.write_device(lane)
        archive.close()


@dataclass
class _ThreadWriter:
    """A rank of MPI cannot inherit the archive. It writes its locations in its own, from which they are moved."""

    recorder: Recorder
    definitions: Definitions
    folder: Path
    archive: "_Archive | None"

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"archive": None}

    def __call__(self, reading: TracePass, location: int) -> tuple[int, int]:
        with _with_own_errors(self.folder):
            self.archive = self.archive or _Archive(self.definitions, Path(mkdtemp(prefix=_OF_RANK, dir=self.folder)))
            writer = self.archive.open_location(location)
            last_ns = self.recorder.record(writer, location, reading.thread_batches(location))
            return self.archive.close_location(location, writer), last_ns


class _Archive:
    """A location has files of its own, so any process that inherits the archive can write it."""

    def __init__(self, definitions: Definitions, folder: Path) -> None:
        modes = (_otf2.FILEMODE_WRITE, _EVENT_CHUNK, _DEFINITION_CHUNK, _otf2.SUBSTRATE_POSIX, _otf2.COMPRESSION_NONE)
        self.definitions = definitions
        self._archive = archive = _otf2.Archive_Open(str(folder), "traces", *modes)
        self._callbacks = _otf2.FlushCallbacks(pre_flush=lambda *_: _otf2.FLUSH, post_flush=None)
        _otf2.Archive_SetFlushCallbacks(archive, self._callbacks, None)
        _otf2.Archive_SetSerialCollectiveCallbacks(archive)
        _otf2.Archive_SetCreator(archive, f"opari-py {__version__}")
        _otf2.Archive_OpenEvtFiles(archive)
        _otf2.Archive_OpenDefFiles(archive)

    def open_location(self, location: int) -> Any:
        return _otf2.Archive_GetEvtWriter(self._archive, self.definitions.reference(location))

    def close_location(self, location: int, writer: Any) -> int:
        """Returns how many records it has."""
        archive, count = self._archive, int(_otf2.EvtWriter_GetNumberOfEvents(writer))
        _otf2.Archive_CloseEvtWriter(archive, writer)
        _otf2.Archive_CloseDefWriter(archive, _otf2.Archive_GetDefWriter(archive, self.definitions.reference(location)))
        return count

    def write_device(self, lane: DeviceLane) -> None:
        """OTF2 has no record for a launch, so each entry names its thread and its time in attributes."""
        definitions = self.definitions
        location = definitions.add_device_lane(lane)
        writer = self.open_location(location)
        attributes = _otf2.AttributeList_New()  # emptied by each record that it goes with
        for work in lane.operations(definitions.run):
            name = terms.name(work.region, work.what) if work.region else work.what
            number = definitions.region(work.region, name, "function" if work.what == "kernel" else "data transfer")
            if work.launcher != NO_LAUNCH:
                launcher = definitions.reference(work.launcher)
                _otf2.AttributeList_AddLocationRef(attributes, Attribute.LAUNCHED_BY, launcher)
                _otf2.AttributeList_AddUint64(attributes, Attribute.LAUNCHED_AT, work.launch_ns)
            if work.size:
                _otf2.AttributeList_AddUint64(attributes, Attribute.BYTES, work.size)
            _otf2.EvtWriter_Enter(writer, attributes, work.begin_ns, number)
            _otf2.EvtWriter_Leave(writer, None, work.end_ns, number)
        _otf2.AttributeList_Delete(attributes)
        definitions.note_events(location, self.close_location(location, writer), int(lane.work.end_ns[-1]))

    def close(self) -> None:
        _otf2.Archive_CloseEvtFiles(self._archive)
        _otf2.Archive_CloseDefFiles(self._archive)
        self.definitions.write(_otf2.Archive_GetGlobalDefWriter(self._archive))
        _otf2.Archive_Close(self._archive)
