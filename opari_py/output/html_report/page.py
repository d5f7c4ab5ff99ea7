"""Puts the data, the scripts and the styles into one file."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from opari_py import __version__
from opari_py.advice import Adviser
from opari_py.analysis.mpi_waits import with_waits
from opari_py.analysis.trace.reading import TracePass
from opari_py.measurement.model import Run
from opari_py.model.progress import Progress
from opari_py.output.advice_report import document
from opari_py.output.html_report import bars, profile
from opari_py.output.html_report.options import Options
from opari_py.output.html_report.packing import pack
from opari_py.output.html_report.source_findings import with_source_findings
from opari_py.output.html_report.sources import listings, sources
from opari_py.output.html_report.timeline.building import timeline
from opari_py.output.html_report.traffic import traffic
from opari_py.resources import shipped
from opari_py.wording import printable

FOLDER = Path(shipped("templates", "html"))
# The scripts become one module. This one starts the page, so it comes last.
LAST_SCRIPT = "main.js"


def render(run: Run, options: Options, progress: Progress | None = None) -> str:
    # The advice and the timeline share one pass over the trace.
    reading = TracePass(run, progress)
    adviser = Adviser(reading)
    # A timeline shows moments, and the time within a region is a sum of many stretches.
    traced = None if run.within else timeline(reading, options)
    run = with_waits(run, adviser.replay.waits) if adviser.replay else run
    files, texts = sources(run, options)
    summary = {
        "run": profile.heading(run),
        "advice": document(with_source_findings(adviser.advice(), texts)),
        "regions": profile.regions(run),
        "paths": profile.paths(run),
        "files": files,
    }
    # The page unpacks a block when a view first needs it.
    blocks = {
        "summary": summary,
        "sources": listings(texts),
        "bars": bars.groupings(run),
        "traffic": traffic(run),
        "timeline": traced,
    }
    packed = {name: pack(block) for name, block in blocks.items() if block is not None}
    script = _joined(sorted(FOLDER.glob("scripts/**/*.js"), key=lambda path: (path.name == LAST_SCRIPT, path)))
    style = _joined(sorted(FOLDER.glob("styles/*.css")))
    environment = Environment(
        loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template("page.html.j2").render(
        program=printable(run.processes[0].program),
        version=__version__,
        blocks=packed,
        # The browser keeps a reader's filters and zoom under it, so that they never reach another page.
        fingerprint=_hash("".join((script, *packed.values()))),
        script=script,
        style=style,
        script_hash=_hash(script),
        style_hash=_hash(style),
    )


def _joined(files: list[Path]) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def _hash(text: str) -> str:
    """In the form of the page's content security policy, which lets nothing else run or load."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
