"""Puts the data, the scripts and the styles into one file."""

from opari_py.advice import Adviser
from opari_py.analysis.mpi_waits import with_waits
from opari_py.analysis.trace.reading import TracePass
from opari_py.measurement.model import Run
from opari_py.model.progress import Progress
from opari_py.output.advice_report import document
from opari_py.output.html_report import bars, heat, profile
from opari_py.output.html_report.drift import drift
from opari_py.output.html_report.frame import FOLDER, framed, joined
from opari_py.output.html_report.options import Options
from opari_py.output.html_report.outlook import outlook
from opari_py.output.html_report.packing import pack
from opari_py.output.html_report.source_findings import with_source_findings
from opari_py.output.html_report.sources import listings, sources
from opari_py.output.html_report.timeline.building import timeline
from opari_py.output.html_report.traffic import traffic
from opari_py.wording import printable

# The scripts become one module. This one starts the page, so it comes last.
LAST_SCRIPT = "main.js"


def render(run: Run, options: Options, progress: Progress | None = None) -> str:
    # The advice and the timeline share one pass over the trace.
    reading = TracePass(run, progress)
    adviser = Adviser(reading)
    # A timeline shows moments, and the time within a region is a sum of many stretches.
    traced = None if run.within else timeline(reading, options)
    run = with_waits(run, adviser.replay.waits) if adviser.replay else run
    lines = adviser.lines
    by_line = heat.heat_of(lines) if lines else {}
    files, texts = sources(run, options, {file: sum(each[0] for each in by_line[file].values()) for file in by_line})
    summary = {
        "run": profile.heading(run),
        "advice": document(with_source_findings(adviser.advice(), texts)),
        "regions": profile.regions(run),
        "paths": profile.paths(run),
        "files": files,
        "drift": drift(run),
        "outlook": outlook(run),
        "samples": lines and heat.block(lines, by_line),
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
    script = joined(sorted(FOLDER.glob("scripts/**/*.js"), key=lambda path: (path.name == LAST_SCRIPT, path)))
    style = joined(sorted(FOLDER.glob("styles/*.css")))
    return framed("page.html.j2", script, style, packed, program=printable(run.processes[0].program))
