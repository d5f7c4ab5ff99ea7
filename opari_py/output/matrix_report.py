"""What `report --matrix` prints: the traffic from rank to rank."""

import json
from collections import Counter
from dataclasses import asdict, astuple

from opari_py.analysis.traffic import Traffic, matrix
from opari_py.diagnostics import OpariError
from opari_py.measurement.model import Run
from opari_py.output.plain_table import plain_table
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
    cells = [[label, *["."] * len(labels)] for label in labels]
    for (row, column), size in sums.items():
        cells[row][1 + column] = count(size)
    table = plain_table(("from \\ to", *labels), cells, figures=slice(None))
    total = count(sum(pair.messages for pair in pairs))
    return f"{table}\n\nBytes in {total} messages and one-sided transfers. Collectives are left out.\n"
