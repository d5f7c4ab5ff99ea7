"""An OTF2 archive without the two things that stop Scalasca 2.6. Needs a trace.

It refuses a device's lane. And on any rank but the first, it crashes at a switch back to an implicit task, which it
makes by itself when a task completes.
"""

from pathlib import Path

from opari_py.measurement.model import Run
from opari_py.model.progress import Progress
from opari_py.output.exports import otf2


def write(run: Run, path: Path, progress: Progress) -> None:
    otf2.write(run, path, progress, for_scalasca=True)
