"""SARIF 2.1.0, which code scanning services and editors read."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from opari_py import __version__
from opari_py.diagnostics import Diagnostic
from opari_py.files import repository_of
from opari_py.wording import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


@dataclass(frozen=True, slots=True)
class Result:
    """`level` is `error`, `warning`, `note`, or `none` for what is no fault. `line` is 0 if there is none.

    `file` leads from the top of the repository. `identity` lets a service know the result again after its line moved.
    """

    rule: str
    level: str
    message: str
    file: str
    line: int = 0
    end_line: int = 0
    identity: str | None = None
    properties: Mapping[str, object] = field(default_factory=dict)


def from_repository(path: str | os.PathLike[str]) -> str:
    """A file on disk as a `Result` names it. Without a repository, that is from the working folder."""
    return os.path.relpath(path, repository_of(os.path.dirname(os.path.abspath(path))) or os.curdir)


def render(
    results: Sequence[Result], meanings: Mapping[str, str], problems: Iterable[Diagnostic], notes: Iterable[str] = ()
) -> str:
    """`meanings` describe rules. `problems` and `notes` are about the command's own work."""
    rules = list(dict.fromkeys(result.rule for result in results))
    described = [{"id": rule, "shortDescription": _message(meanings.get(rule, rule))} for rule in rules]
    notifications = [
        {"level": each.severity, "descriptor": {"id": each.code}, "message": _message(str(each))} for each in problems
    ]
    notifications += ({"level": "note", "message": _message(note)} for note in notes)
    has_succeeded = all(each["level"] != "error" for each in notifications)
    run = {
        "tool": {"driver": {"name": "opari-py", "version": __version__, "rules": described}},
        "invocations": [{"executionSuccessful": has_succeeded, "toolExecutionNotifications": notifications}],
        "results": [_result(result, rules.index(result.rule)) for result in results],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1)


def _result(result: Result, rule_index: int) -> dict[str, Any]:
    location: dict[str, Any] = {"artifactLocation": _artifact(result.file)}
    if result.line > 0:
        location["region"] = {"startLine": result.line, "endLine": max(result.line, result.end_line)}
    return {
        "ruleId": result.rule,
        "ruleIndex": rule_index,
        "kind": "informational" if result.level == "none" else "fail",
        "level": result.level,
        "message": _message(result.message),
        "locations": [{"physicalLocation": location}],
        **({"partialFingerprints": {"opariPyRegion/v1": result.identity}} if result.identity else {}),
        "properties": result.properties,
    }


def _artifact(file: str) -> dict[str, str]:
    if os.path.isabs(file):
        return {"uri": Path(file).as_uri()}
    return {"uri": quote(os.fsencode(os.path.normpath(file))), "uriBaseId": "%SRCROOT%"}


def _message(text: str) -> dict[str, str]:
    """In SARIF, braces mark a placeholder and `[text](target)` is a link (sections 3.11.5 and 3.11.6)."""
    return {"text": printable(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")}
