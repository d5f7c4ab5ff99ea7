"""OTF2, through the official library's low-level interface, which lets one thread be written and closed at a time."""

from importlib.util import find_spec
from pathlib import Path

from opari_py.diagnostics import OpariError
from opari_py.measurement.model import Run
from opari_py.output.exports import Progress
from opari_py.output.exports.destination import replacing_folder
from opari_py.output.exports.timeline import Timeline

_OWN_NAMES = r"traces(\.otf2|\.def|/\d+\.(evt|def))?"


def write(run: Run, path: Path, progress: Progress) -> None:
    if find_spec("_otf2") is None:
        raise OpariError("OTF2 needs its library: pip install 'opari-py[otf2]'", "missing-library")
    from opari_py.output.exports.otf2.archive import write_archive

    timeline = Timeline(run, progress)
    with replacing_folder(path, _OWN_NAMES) as folder:
        write_archive(run, timeline, folder)
