"""What `report --matrix` prints: the traffic from rank to rank."""

import io
import json
from collections import Counter
from dataclasses import asdict, astuple

from rich.console import Console
from rich.table import Table

from opari_py.analysis.traffic import Traffic, matrix
from opari_py.diagnostics import OpariError
from opari_py.measurement.model import Run
from opari_py.wording import count

_MOST_COLUMNS = 8


def render(run: Run, format_name: str) -> str:
    pairs = matrix(run)
    if format_name == "json":
        return json.dumps({"schema": 1, "complete": run.complete, "matrix": [*map(asdict, pairs)]}, indent=1) + "\n"
    if format_name == "csv":
        rows = (Traffic.__slots__, *map(astuple, pairs))
        return "".join(",".join(map(str, row)) + "\n" for row in rows)
    if format_name != "text":
        raise OpariError(f"the matrix is not to be had as {format_name} on its own", "bad-format")
    return _grid(pairs) if pairs else "No rank sent to another, other than in collectives.\n"


def _grid(pairs: list[Traffic]) -> str:
    """Many ranks are taken in blocks, so that it fits a screen."""
    ranks = 1 + max(max(pair.sender, pair.receiver) for pair in pairs)
    width = -(-ranks // _MOST_COLUMNS)
    sums: Counter[tuple[int, int]] = Counter()
    for pair in pairs:
        sums[pair.sender // width, pair.receiver // width] += pair.bytes
    spans = [(first, min(first + width, ranks) - 1) for first in range(0, ranks, width)]
    labels = [f"{first}-{last}" if last > first else str(first) for first, last in spans]
    table = Table("from \\ to", *labels, box=None, pad_edge=False)
    for column in table.columns:
        column.justify = "right"
    for row, label in enumerate(labels):
        table.add_row(
            label, *(count(sums[row, column]) if (row, column) in sums else "." for column in range(len(labels)))
        )
    text = io.StringIO()
    Console(file=text, width=200, color_system=None).print(table)
    total = count(sum(pair.messages for pair in pairs))
    return f"{text.getvalue()}\nBytes in {total} messages and one-sided transfers. Collectives are left out.\n"
