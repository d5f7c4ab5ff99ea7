"""A folder with an OTF2 archive, for Vampir and Scalasca. Needs a trace.

The official library's low-level interface lets one thread be written and closed at a time.
"""

from importlib.util import find_spec
from pathlib import Path

from opari_py.diagnostics import OpariError
from opari_py.measurement import trace
from opari_py.measurement.model import Run
from opari_py.model.progress import Progress
from opari_py.output.export_folder import replacing_folder

_OWN_NAMES = r"traces(\.otf2|\.def|/\d+\.(evt|def))?"


def write(run: Run, path: Path, progress: Progress, for_scalasca: bool = False) -> None:
    if find_spec("_otf2") is None:
        raise OpariError("OTF2 needs its library: pip install 'opari-py[otf2]'", "missing-library")
    from opari_py.output.exports.otf2.archive import write_archive

    trace.streams(run)
    with replacing_folder(path, _OWN_NAMES) as folder:
        write_archive(run, folder, progress, for_scalasca)
