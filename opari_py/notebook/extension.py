"""`%load_ext opari_py` gives every later cell its probes, and `%%opari` shows the report of one."""

import os
import re
import shlex
from dataclasses import dataclass
from typing import Any

import click
from IPython.core.error import UsageError
from IPython.core.inputtransformer2 import cell_magic, leading_indent
from IPython.display import display

from opari_py.analysis.profile import load
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.launch.interpreter import python_environment
from opari_py.notebook.cells import CellInstrumenter, current_cell
from opari_py.notebook.display import CellReport
from opari_py.notebook.recording import Recording
from opari_py.output.report import VIEW_NAMES, show_problems
from opari_py.python import importer, places

_MAGIC = "opari"
_FIRST_LINE = re.compile(rf"%%{_MAGIC}(?:\s+(.*?))?\s*")


@dataclass(frozen=True)
class _Request:
    view: str
    all_rows: bool
    page: bool
    variable: str | None


@click.command(f"%%{_MAGIC}", add_help_option=False)
@click.option("--by", "view", type=click.Choice(VIEW_NAMES), default="region", help="What a row is.")
@click.option("--all", "all_rows", is_flag=True, help="Show all rows.")
@click.option("--page", is_flag=True, help="In a notebook, show the whole HTML report, with sources and advice.")
@click.option("--into", "variable", metavar="NAME", help="Keep the cell's profile in this variable.")
def _options(**chosen: Any) -> _Request:
    """Measures this cell, and shows its report."""
    if (name := chosen["variable"]) is not None and not name.isidentifier():
        raise click.BadParameter(f"'{name}' is no name for a variable", param_hint="--into")
    return _Request(**chosen)


class Extension:
    """`%%opari` is turned into a call on the cell's first line, and an event ends the measuring.

    So IPython runs the cell as it does any other, with its lines, its `await`, its last value and its errors.
    """

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.instrumenter = CellInstrumenter(shell)
        self.measured: tuple[_Request, Recording] | None = None
        self.inner_cells = 0
        self.earlier_environment: dict[str, str | None] = {}
        self.events = {"pre_execute": self.enter_cell, "post_execute": self.leave_cell}

    def attach(self) -> None:
        shell = self.shell
        shell.opari_py = self
        shell.input_transformers_cleanup.append(_start_measuring)
        shell.input_transformers_post.append(self.instrumenter.note_text)
        shell.ast_transformers.insert(0, self.instrumenter)
        for event, callback in self.events.items():
            shell.events.register(event, callback)

        def magic(line: str, cell: str) -> None:
            shell.run_cell(f"%%{_MAGIC} {line}\n{cell}")

        magic.__doc__ = _options.get_help(click.Context(_options, info_name=_options.name))
        shell.register_magic_function(magic, "cell", _MAGIC)
        places.cell_namers.append(self.name_of_cell)
        if "OPARI_PY_PYTHON" not in os.environ:  # Under `opari-py run`, all this has been done.
            environment = python_environment()
            self.earlier_environment = {name: os.environ.get(name) for name in environment}
            os.environ.update(environment)
            places.set_root(environment["OPARI_PY_PYTHON_ROOT"])
            importer.install()

    def detach(self) -> None:
        shell = self.shell
        del shell.opari_py
        shell.input_transformers_cleanup.remove(_start_measuring)
        shell.input_transformers_post.remove(self.instrumenter.note_text)
        shell.ast_transformers.remove(self.instrumenter)
        for event, callback in self.events.items():
            shell.events.unregister(event, callback)
        del shell.magics_manager.magics["cell"][_MAGIC]
        places.cell_namers.remove(self.name_of_cell)
        if self.earlier_environment:
            importer.uninstall()
        for name, value in self.earlier_environment.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})

    def name_of_cell(self, path: str) -> str | None:
        label = self.shell.compile.format_code_name(path)
        return str(label[1]) if label else None

    def start(self, line: str) -> None:
        try:
            request = _options.main(shlex.split(line), _options.name, standalone_mode=False)
        except (click.ClickException, ValueError) as error:
            cause = error.format_message() if isinstance(error, click.ClickException) else error
            raise UsageError(f"%%{_MAGIC}: {cause}") from None
        if self.measured:  # The cell that runs this one holds its time.
            return
        try:
            self.measured, self.inner_cells = (request, Recording()), 0
        except OSError as error:
            Diagnostic("warning", f"the cell runs unmeasured: {error}", "unwritable-run").show()

    def enter_cell(self) -> None:
        self.inner_cells += 1

    def leave_cell(self) -> None:
        self.inner_cells -= 1
        if not self.measured or self.inner_cells >= 0:
            return
        (request, recording), self.measured = self.measured, None
        try:
            recording.end(current_cell(self.shell))
            profile = load(recording.folder)
        except (OSError, OpariError) as error:
            Diagnostic("warning", f"the cell has no report: {error}", "unwritable-run").show()
            return
        show_problems(profile.run)
        if request.variable:
            self.shell.user_ns[request.variable] = profile
        cells = self.instrumenter.texts if request.page else None
        display(CellReport(profile.run, request.view, 0 if request.all_rows else None, cells))


def _start_measuring(lines: list[str]) -> list[str]:
    if lines and (first := _FIRST_LINE.fullmatch(lines[0])):
        return [f"get_ipython().opari_py.start({first[1] or ''!r})\n", *cell_magic(leading_indent(lines[1:]))]
    return lines


# IPython then skips it while it asks whether a cell is complete, and lets a terminal's user go on typing.
_start_measuring.has_side_effects = True  # type: ignore[attr-defined]
