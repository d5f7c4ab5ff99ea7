"""Sends a report to the terminal or to a file."""

import contextlib
import importlib
import io
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from opari_py import measurement
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.files import write_output
from opari_py.output import OWN_VIEWS
from opari_py.output.progress import progress_bar
from opari_py.wording import printable

if TYPE_CHECKING:
    from opari_py.measurement.model import Run
    from opari_py.output.html_report.options import Options

# Beside text and html, each is a module NAME_report with `render(run, view) -> Iterator[str]`.
FORMATS = ("text", "json", "csv", "html")
VIEW_NAMES = ("region", "construct", "thread", "callpath", "group", "device", *OWN_VIEWS)
FILE_WIDTH = 200
SUMMARY_ROWS = 5
PROBLEMS_SHOWN = 10


def with_mpi_waits(run: "Run") -> "Run":
    """With the waiting in each MPI call, if it has a trace that shows that."""
    if not (run.streams and any(region.group == "mpi" for region in run.regions)):
        return run
    from opari_py.advice import MEMORY_MB
    from opari_py.analysis.mpi_waits import with_traced_waits
    from opari_py.analysis.trace.reading import TracePass

    with progress_bar("Reading the trace") as progress:
        return with_traced_waits(TracePass(run, progress), MEMORY_MB)


def write_report(run: "Run", view: str, format_name: str, file: str | None = None, top: int | None = None) -> None:
    if file and file != "-":
        text = io.StringIO()
        _render(run, view, format_name, top or 0, text, width=FILE_WIDTH, color_system=None)
        write_output(file, text.getvalue().encode())
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # a name may hold any letter
        _render(run, view, format_name, top, sys.stdout)


def write_matrix(run: "Run", format_name: str, file: str | None = None) -> None:
    from opari_py.output.matrix_report import render

    send(render(run, format_name), file)


def write_page(run: "Run", options: "Options", file: str | None = None) -> None:
    from opari_py.output.html_report.page import render

    with progress_bar("Reading the trace") as progress:
        page = render(run, options, progress)
    send(page, file)


def send(text: str, file: str | None) -> None:
    if file and file != "-":
        write_output(file, text.encode())
    else:
        sys.stdout.buffer.write(text.encode())


def _render(run: "Run", view: str, format_name: str, top: int | None, stream: TextIO, **console: Any) -> None:
    if format_name == "text":
        from rich.console import Console

        from opari_py.output import text_report

        text_report.show(run, view, Console(file=stream, **console), top)
    else:
        stream.writelines(importlib.import_module(f"opari_py.output.{format_name}_report").render(run, view))


def show_problems(run: "Run") -> None:
    for problem in run.problems[:PROBLEMS_SHOWN]:
        print(printable(str(problem)), file=sys.stderr)
    if (more := len(run.problems) - PROBLEMS_SHOWN) > 0:
        print(f"opari-py: note: {more} more; 'report --format json' lists all [more-problems]", file=sys.stderr)


def read_run(
    folder: str | Path | None, token: str | None = None, *, only_for: str | None = None, with_code: bool = False
) -> "Run":
    """If it is `only_for` the text of that view, a large run takes much less memory.

    It then has its samples and callers only `with_code`.
    """
    from opari_py.analysis.condensing import CONDENSED_VIEWS, condense
    from opari_py.measurement.parts import Condense
    from opari_py.measurement.profile_file import Depth

    depth = Depth.CODE if with_code else Depth.SUMS
    for_view = Condense(partial(condense, only_for), depth) if only_for in CONDENSED_VIEWS else None
    with progress_bar("Reading") as progress:
        return measurement.load(folder, token=token, progress=progress, condense=for_view)


def keep_names(folder: Path, token: str) -> "Run | None":
    """Looks up samples and callers while the program is as it was. It never fails: a report can still try."""
    from opari_py.analysis.callers import has_names_to_keep
    from opari_py.measurement.frame_names import keep_frame_names

    run = None
    with contextlib.suppress(OpariError, OSError):
        run = read_run(folder, token, only_for="region", with_code=True)
        if len(run.samples) or has_names_to_keep(run):
            keep_frame_names(run)
    return run


def show_summary(folder: Path, token: str | None, run: "Run | None" = None) -> None:
    """A few rows on stderr after `opari-py run`. It never fails: the exit status is the command's."""
    if token is None:
        message = "nothing was recorded; if the program has no probes, add --libraries or build it with 'opari-py wrap'"
        Diagnostic("warning", message, "nothing-measured").show()
        return
    try:
        run = run or read_run(folder, token, only_for="region", with_code=True)
    except (OpariError, OSError) as error:
        print(error, file=sys.stderr)
        return
    print(file=sys.stderr)
    show_problems(run)
    _render(run, "region", "text", SUMMARY_ROWS, sys.stderr)
    view = " --by line" * bool(len(run.samples))
    print(f"See more with: opari-py report{view} {printable(shlex.quote(str(folder)))}", file=sys.stderr)
