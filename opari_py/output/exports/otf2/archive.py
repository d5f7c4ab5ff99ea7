"""Opens the archive, and writes each location's events and then the definitions that they used."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import _otf2

from opari_py import __version__
from opari_py.analysis.trace.device_work import DeviceCollector
from opari_py.analysis.trace.locks import LockCollector
from opari_py.analysis.trace.reading import TracePass
from opari_py.analysis.trace.teams import TeamMembers
from opari_py.diagnostics import OpariError
from opari_py.output.exports.otf2.definitions import Definitions
from opari_py.output.exports.otf2.records import Recorder

_EVENT_CHUNK, _DEFINITION_CHUNK = 1 << 20, 1 << 22


def write_archive(reading: TracePass, folder: Path, for_scalasca: bool) -> None:
    try:
        _write(reading, folder, for_scalasca)
    except _otf2.Error as error:
        raise OpariError(f"the OTF2 library failed: {error}", "io", str(folder.parent)) from None


def _write(reading: TracePass, folder: Path, for_scalasca: bool) -> None:
    modes = (_otf2.FILEMODE_WRITE, _EVENT_CHUNK, _DEFINITION_CHUNK, _otf2.SUBSTRATE_POSIX, _otf2.COMPRESSION_NONE)
    archive = _otf2.Archive_Open(str(folder), "traces", *modes)
    callbacks = _otf2.FlushCallbacks(pre_flush=lambda *_: _otf2.FLUSH, post_flush=None)
    _otf2.Archive_SetFlushCallbacks(archive, callbacks, None)
    _otf2.Archive_SetSerialCollectiveCallbacks(archive)
    _otf2.Archive_SetCreator(archive, f"opari-py {__version__}")
    _otf2.Archive_OpenEvtFiles(archive)
    _otf2.Archive_OpenDefFiles(archive)
    run, definitions = reading.run, Definitions(reading.run)
    # OTF2 wants a team's members at its fork, and a lock's holders in order. So events are written in a second reading.
    teams, devices = reading.collect(TeamMembers(run)), reading.collect(DeviceCollector(run))
    locks = reading.collect(LockCollector(run))
    reading.readings += 1
    reading.finish()

    @contextmanager
    def recording(location: int) -> Iterator[Recorder]:
        writer: Any = _otf2.Archive_GetEvtWriter(archive, definitions.reference(location))
        recorder = Recorder(writer, definitions, teams, location, for_scalasca)
        yield recorder
        definitions.note_events(location, _otf2.EvtWriter_GetNumberOfEvents(writer), recorder.ns)
        _otf2.Archive_CloseEvtWriter(archive, writer)
        _otf2.Archive_CloseDefWriter(archive, _otf2.Archive_GetDefWriter(archive, definitions.reference(location)))

    for location in range(len(definitions.locations)):
        with recording(location) as recorder:
            recorder.record_thread(reading.events(location), locks.turns(location))
    for lane in () if for_scalasca else devices.lanes():
        with recording(definitions.add_device_lane(lane)) as recorder:
            recorder.record_device(lane)
    _otf2.Archive_CloseEvtFiles(archive)
    _otf2.Archive_CloseDefFiles(archive)
    definitions.write(_otf2.Archive_GetGlobalDefWriter(archive))
    _otf2.Archive_Close(archive)
