"""A file for Perfetto: native if it ends in .pftrace, else JSON; .gz compresses it. Needs a trace."""

from pathlib import Path

from opari_py import crew
from opari_py.files import writing_output
from opari_py.measurement import trace
from opari_py.measurement.model import Run
from opari_py.model.progress import Progress

_NATIVE_SUFFIXES = (".pftrace", ".perfetto-trace", ".pb")


def write(run: Run, path: Path, progress: Progress, is_native: bool = False) -> None:
    from opari_py.output.exports.perfetto.encodings import Json, Protobuf
    from opari_py.output.exports.perfetto.writing import Writer

    trace.streams(run)
    is_native |= path.name.removesuffix(".gz").endswith(_NATIVE_SUFFIXES)
    # Ranks on other hosts do not see this one's temporary folder.
    scratch_in = (path.parent if path.is_file() or not path.exists() else Path()) if crew.ranks() > 1 else None
    with writing_output(path) as file:
        Writer(run, Protobuf() if is_native else Json(), path.suffix == ".gz").write(file, progress, scratch_in)
