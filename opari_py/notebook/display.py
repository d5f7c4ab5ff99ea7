"""A cell's report, as text for a terminal and as HTML for a notebook."""

import html
import io
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from opari_py.languages.kinds import PYTHON
from opari_py.measurement.model import Run
from opari_py.output import text_report
from opari_py.output.html_report import page
from opari_py.output.html_report.options import Options
from opari_py.sources.locating import SourceText

_NOTEBOOK_WIDTH = 110
# It sets no colour of its own, so it suits a dark theme too.
_TABLE = '<pre style="font-family:monospace;line-height:1.25;white-space:pre;overflow-x:auto">{code}</pre>'
_FRAME = '<iframe sandbox="allow-scripts" style="width:100%;height:640px;border:0" srcdoc="{page}"></iframe>'
# Without it, the page's links would lead to the notebook's address.
_OWN_BASE = '<base href="about:srcdoc">'


@dataclass(frozen=True)
class CellReport:
    """With `cells`, the texts by name, a notebook gets the whole page. `top` is as in `text_report.show`."""

    run: Run
    view: str
    top: int | None
    cells: dict[str, str] | None = None

    def __repr__(self) -> str:
        text = io.StringIO()
        text_report.show(self.run, self.view, Console(file=text, color_system=None, force_jupyter=False), self.top)
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        if self.cells is not None:
            texts = {
                name: SourceText(Path(name), PYTHON, text.removesuffix("\n").split("\n"))
                for name, text in self.cells.items()
            }
            return _FRAME.format(page=html.escape(_OWN_BASE + page.render(self.run, Options(texts=texts))))
        console = Console(file=io.StringIO(), record=True, width=_NOTEBOOK_WIDTH, force_jupyter=False)
        text_report.show(self.run, self.view, console, self.top)
        return console.export_html(code_format=_TABLE, inline_styles=True)
