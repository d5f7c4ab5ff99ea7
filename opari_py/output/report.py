"""Sends a report to the terminal or to a file."""

import importlib
import io
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from opari_py import measurement
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.files import write_output
from opari_py.output.progress import progress_bar
from opari_py.wording import printable

if TYPE_CHECKING:
    from opari_py.measurement.model import Run
    from opari_py.output.html_report.options import Options

# Beside text and html, each is a module NAME_report with `render(run, view) -> Iterator[str]`.
FORMATS = ("text", "json", "csv", "html")
VIEW_NAMES = ("region", "construct", "thread", "callpath", "group", "device")
FILE_WIDTH = 200
SUMMARY_ROWS = 5
PROBLEMS_SHOWN = 10
PROGRESS_FROM = 200

Item = TypeVar("Item")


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
        write_output(file, "".join(_render(run, view, format_name, top or 0)).encode())
    elif format_name == "text":
        print_table(run, view, top)
    else:
        _tolerate_any_name(sys.stdout)
        sys.stdout.writelines(_render(run, view, format_name, top))


def write_matrix(run: "Run", format_name: str, file: str | None = None) -> None:
    from opari_py.output.matrix_report import render

    if file and file != "-":
        write_output(file, render(run, format_name).encode())
    else:
        sys.stdout.write(render(run, format_name))


def write_page(run: "Run", options: "Options", file: str | None = None) -> None:
    from opari_py.output.html_report.page import render

    with progress_bar("Reading the trace") as progress:
        page = render(run, options, progress).encode()
    if file and file != "-":
        write_output(file, page)
    else:
        sys.stdout.buffer.write(page)


def print_table(run: "Run", view: str, top: int | None, stderr: bool = False) -> None:
    from rich.console import Console

    from opari_py.output import text_report

    _tolerate_any_name(sys.stdout)
    text_report.show(run, view, Console(stderr=stderr), top)


def _tolerate_any_name(stream: object) -> None:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="replace")


def _render(run: "Run", view: str, format_name: str, top: int | None) -> Iterator[str]:
    if format_name == "text":
        from rich.console import Console

        from opari_py.output import text_report

        text = io.StringIO()
        text_report.show(run, view, Console(file=text, width=FILE_WIDTH, color_system=None), top)
        yield text.getvalue()
    else:
        yield from importlib.import_module(f"opari_py.output.{format_name}_report").render(run, view)


def show_problems(run: "Run") -> None:
    for problem in run.problems[:PROBLEMS_SHOWN]:
        print(printable(str(problem)), file=sys.stderr)
    if (more := len(run.problems) - PROBLEMS_SHOWN) > 0:
        print(f"opari-py: note: {more} more; 'report --format json' lists all [more-problems]", file=sys.stderr)


def with_progress(items: list[Item], description: str = "Reading") -> Iterable[Item]:
    """Shows a bar on a terminal, if the work is long enough to want one."""
    if len(items) < PROGRESS_FROM or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, console=Console(stderr=True), transient=True)


def show_summary(folder: Path, token: str | None) -> None:
    """A few rows on stderr after `opari-py run`. It never fails: the exit status is the command's."""
    if token is None:
        message = "nothing was recorded; if the program is compiled and has no probes, build it with 'opari-py wrap'"
        Diagnostic("warning", message, "nothing-measured").show()
        return
    try:
        run = measurement.load(folder, token=token, progress=with_progress)
    except (OpariError, OSError) as error:
        print(error, file=sys.stderr)
        return
    print(file=sys.stderr)
    show_problems(run)
    print_table(run, "region", SUMMARY_ROWS, stderr=True)
    print(f"See more with: opari-py report {printable(shlex.quote(str(folder)))}", file=sys.stderr)
