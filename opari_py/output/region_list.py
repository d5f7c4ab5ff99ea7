"""What `regions` prints."""

import json
import os
from collections import Counter
from collections.abc import Sequence

from opari_py.diagnostics import Diagnostic
from opari_py.instrument.model import Entry, Status
from opari_py.output import PLACE_FIELDS, sarif
from opari_py.wording import plural, printable

_MEANINGS: dict[str, str] = {
    Status.MEASURED: "The directive gets probes.",
    Status.ENCLOSED: "The directive is measured as part of the construct around it.",
    Status.DECLARATIVE: "The directive takes no time.",
    Status.DISABLED: "Settings or options leave the directive out.",
    Status.SKIPPED: "The directive cannot be measured.",
}


def entry_fields(entry: Entry) -> dict[str, object]:
    return {
        "id": entry.id,
        **{name: getattr(entry.descriptor, name) for name in PLACE_FIELDS},
        "clauses": list(entry.clauses),
        "status": entry.status,
        "reason": entry.reason,
    }


def title(entry: Entry) -> str:
    descriptor = entry.descriptor
    prefix = "user " if descriptor.construct == "user" else "acc " if descriptor.group == "openacc" else ""
    return printable(prefix + descriptor.name)


def as_json(entries: Sequence[Entry]) -> str:
    return json.dumps({"schema": 1, "directives": [*map(entry_fields, entries)]}, indent=1)


def as_text(entries: Sequence[Entry]) -> str:
    """One unbroken line each, for grep and for editors that jump to `file:line`."""
    rows = [("place", "function", "construct", "status", "")] if entries else []
    for entry in entries:
        descriptor = entry.descriptor
        span = f"-{descriptor.end_line}" if descriptor.end_line > descriptor.line else ""
        place = f"{printable(descriptor.file)}:{descriptor.line}{span}"
        rows.append((place, printable(descriptor.function), title(entry), entry.status, printable(entry.reason or "")))
    widths = [min(max(map(len, column)), 48) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    tally = Counter(entry.status for entry in entries)
    counts = ", ".join(f"{tally[status]} {status}" for status in Status if tally[status])
    return "\n".join((*lines, f"{plural(len(entries), 'directive')}{counts and ': '}{counts}"))


def as_sarif(entries: Sequence[Entry], diagnostics: Sequence[Diagnostic], root: str) -> str:
    """The warnings about lines, and then each directive for information. `root` is the folder of the sources."""
    results = [
        sarif.Result(each.code, each.severity, each.message, sarif.from_repository(each.file), each.line)
        for each in diagnostics
        if each.file and each.line
    ]
    for entry in entries:
        descriptor = entry.descriptor
        home = f" in {descriptor.function}" if descriptor.function else ""
        message = f"{title(entry)}{home}: {entry.status}" + (f" ({entry.reason})" if entry.reason else "")
        place = sarif.from_repository(os.path.join(root, descriptor.file)), descriptor.line, descriptor.end_line
        results.append(sarif.Result(entry.status, "none", message, *place, entry.id, entry_fields(entry)))
    return sarif.render(results, _MEANINGS, (each for each in diagnostics if not (each.file and each.line)))


FORMATS = {"text": as_text, "json": as_json}
