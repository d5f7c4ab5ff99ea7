"""A table as plain text, for output that is not fitted to a terminal."""

import io
from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text


def plain_table(headings: Iterable[str], rows: Iterable[Iterable[str]], *, figures: slice) -> str:
    """The columns of `figures` are set to the right."""
    table = Table(*headings, box=None, pad_edge=False)
    for column in table.columns[figures]:
        column.justify = "right"
    for cells in rows:
        table.add_row(*map(Text, cells))
    text = io.StringIO()
    Console(file=text, width=400, color_system=None).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
