"""What `diff` prints."""

import json
import os
from collections.abc import Sequence

from opari_py.instrument.model import Status
from opari_py.output.region_list import entry_fields, title
from opari_py.sources.changes import Change, ChangeKind
from opari_py.wording import printable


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


def as_json(changes: Sequence[Change], root: str) -> str:
    listed = [
        {
            "change": change.kind,
            **entry_fields(change.entry),
            "clauses_added": change.clauses_added,
            "clauses_removed": change.clauses_removed,
            "movement": change.movement,
            "previous": change.previous and entry_fields(change.previous),
        }
        for change in changes
    ]
    return json.dumps({"schema": 1, "changes": listed}, indent=1)


def as_github(changes: Sequence[Change], root: str) -> str:
    """Workflow commands, which GitHub Actions shows beside the lines. `root` leads from the repository to the tree."""
    lines = []
    for change in changes:
        descriptor = change.entry.descriptor
        level = "warning" if change.kind in (ChangeKind.UNMEASURED, ChangeKind.REMOVED, ChangeKind.MOVED) else "notice"
        file = _escaped(os.path.normpath(os.path.join(root, descriptor.file)), "%\r\n:,")
        message = _escaped(_message(change), "%\r\n")
        lines.append(f"::{level} file={file},line={descriptor.line},title=opari-py::{message}")
    return "\n".join(lines)


def _escaped(text: str, special: str) -> str:
    return "".join(f"%{ord(letter):02X}" if letter in special else letter for letter in text)


FORMATS = {"text": as_text, "json": as_json, "github": as_github}
