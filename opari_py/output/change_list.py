"""What `diff` prints."""

import json
import os
from collections.abc import Sequence

from opari_py.diagnostics import Diagnostic
from opari_py.instrument.model import Status
from opari_py.output import sarif
from opari_py.output.region_list import entry_fields, title
from opari_py.sources.changes import Change, ChangeKind
from opari_py.wording import printable

_MEANINGS: dict[str, str] = {
    ChangeKind.ADDED: "A directive was added.",
    ChangeKind.REMOVED: "A directive was removed.",
    ChangeKind.CHANGED: "A directive has other clauses, or is measured in another way.",
    ChangeKind.UNMEASURED: "A directive is no longer measured.",
    ChangeKind.MOVED: "A directive applies to other code, or stands elsewhere among constructs and loops.",
    ChangeKind.RENAMED: "A function was renamed, so its regions have new ids.",
}
_WORTH_A_WARNING = (ChangeKind.UNMEASURED, ChangeKind.REMOVED, ChangeKind.MOVED)


def _message(change: Change) -> str:
    entry, previous = change.entry, change.previous
    if previous and change.kind is ChangeKind.RENAMED:
        return printable(f"renamed: {previous.descriptor.function} to {entry.descriptor.function}")
    details = [*(f"-{clause}" for clause in change.clauses_removed), *(f"+{clause}" for clause in change.clauses_added)]
    if change.movement:
        details.append(f"({change.movement})" if details else change.movement)
    if previous and entry.status is Status.MEASURED and previous.status is not Status.MEASURED:
        details.append("now measured")
    if entry.reason and change.kind is not ChangeKind.REMOVED:
        details.append(f"({entry.reason})")
    verb = "no longer measured" if change.kind is ChangeKind.UNMEASURED else change.kind
    home = f" in {entry.descriptor.function}" if entry.descriptor.function else ""
    return printable(f"{verb}: {title(entry)}{home}{': ' if details else ''}{' '.join(details)}")


def as_text(changes: Sequence[Change], root: str) -> str:
    lines = (
        f"{printable(each.entry.descriptor.file)}:{each.entry.descriptor.line}: {_message(each)}" for each in changes
    )
    return "\n".join(lines)


def _fields(change: Change) -> dict[str, object]:
    return {
        "change": change.kind,
        **entry_fields(change.entry),
        "clauses_added": change.clauses_added,
        "clauses_removed": change.clauses_removed,
        "movement": change.movement,
        "previous": change.previous and entry_fields(change.previous),
    }


def as_json(changes: Sequence[Change], root: str) -> str:
    return json.dumps({"schema": 1, "changes": [*map(_fields, changes)]}, indent=1)


def as_sarif(changes: Sequence[Change], root: str, problems: Sequence[Diagnostic]) -> str:
    """`root` leads from the repository to the tree."""
    results = [
        sarif.Result(
            change.kind,
            "warning" if change.kind in _WORTH_A_WARNING else "note",
            _message(change),
            os.path.join(root, change.entry.descriptor.file),
            change.entry.descriptor.line,
            identity=change.entry.id,
            properties=_fields(change),
        )
        for change in changes
    ]
    return sarif.render(results, _MEANINGS, problems)


def as_github(changes: Sequence[Change], root: str) -> str:
    """Workflow commands, which GitHub Actions shows beside the lines. `root` leads from the repository to the tree."""
    lines = []
    for change in changes:
        descriptor = change.entry.descriptor
        level = "warning" if change.kind in _WORTH_A_WARNING else "notice"
        file = _escaped(os.path.normpath(os.path.join(root, descriptor.file)), "%\r\n:,")
        message = _escaped(_message(change), "%\r\n")
        lines.append(f"::{level} file={file},line={descriptor.line},title=opari-py::{message}")
    return "\n".join(lines)


def _escaped(text: str, special: str) -> str:
    return "".join(f"%{ord(letter):02X}" if letter in special else letter for letter in text)


FORMATS = {"text": as_text, "json": as_json, "github": as_github}
