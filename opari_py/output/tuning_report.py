"""What `tune` found, as a summary for people and as JSON."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from opari_py.tuning.model import Change, Gain, Kept, Result
from opari_py.tuning.search.racing import CONFIDENCE
from opari_py.wording import duration, plural, printable

_REJECTIONS_SHOWN = 8


def summary(result: Result) -> str:
    sections = (_verdict(result), _changes(result), _offers(result), _settings(result), _rejections(result))
    return "\n" + "\n\n".join(filter(None, ("\n".join(map(printable, section)) for section in sections)))


def as_json(result: Result) -> str:
    request, gain = result.request, result.gain
    document = {
        "schema": 1,
        **(_gain(gain) if gain else {"speedup": 1.0, "interval": [1.0, 1.0]}),
        "confidence": CONFIDENCE,
        "patch": _text(result.patch),
        "changes": [
            {**_change(each.change), **_gain(each.gain), "share": each.share, "timed_together": each.timed_together}
            for each in result.kept
        ],
        "rejected": [{**_change(each.change), "reason": each.reason} for each in result.rejected],
        "offered": [{**_change(each.change), **_gain(each.gain), "patch": _text(each.patch)} for each in result.offers],
        "settings": [
            {"variables": each.variables, "reason": each.reason, **_gain(each.gain)} for each in result.settings
        ],
        "command": request.command,
        "machine": result.machine,
        "threads": result.threads,
        "processes": result.processes,
        "check": result.check,
        "tolerance": None if request.check else request.tolerance,
        "complete": result.is_complete,
        "trials": {"builds": result.builds, "runs": result.runs},
    }
    return json.dumps(document, indent=1)


def _text(patch: bytes) -> str:
    """A byte that is no UTF-8 becomes a lone surrogate, from which it can be had back."""
    return patch.decode(errors="surrogateescape")


def _gain(gain: Gain) -> dict[str, Any]:
    return {
        "speedup": gain.speedup,
        "interval": [gain.low, gain.high],
        "runs": gain.runs,
        "before_s": gain.old_s,
        "after_s": gain.new_s,
    }


def _change(change: Change) -> dict[str, Any]:
    return {
        "kind": change.kind,
        "file": change.place.file,
        "line": change.place.line,
        "change": change.action,
        "reason": change.reason,
        "reorders_sum": change.reorders_sum,
        "unproved": [{"reason": each.reason, "condition": each.condition} for each in change.unproved],
    }


def _verdict(result: Result) -> Iterator[str]:
    if gain := result.gain:
        times = f"{duration(gain.new_s)} in place of {duration(gain.old_s)}"
        yield f"The patch makes the program {gain.speedup:.2f} times as fast: {times}."
        yield (
            f"The {CONFIDENCE:.0%} interval is {gain.low:.2f} to {gain.high:.2f}, "
            f"from {gain.runs} fresh runs of each without probes."
        )
    else:
        yield "There is no patch: no change was found that is both proved safe and measurably faster."
    if result.threads:
        processes = f" in each of {result.processes} processes" * (result.processes > 1)
        command, threads = shlex.join(result.request.command), plural(result.threads, "thread")
        yield f"That holds for '{command}' with {threads}{processes} on {result.machine}."
    if gain:
        yield f"Every run was held to {result.check}."


def _changes(result: Result) -> Iterator[str]:
    for kept in result.kept:
        yield f"{kept.change.key}  ({_share(kept)})"
        yield f"    {kept.change.reason}"
        yield from _marks(result, kept.change)


def _share(kept: Kept) -> str:
    if kept.share is None:
        return f"one of {kept.timed_together} changes that together give {kept.gain.speedup:.2f}x"
    return f"{kept.share:.0%} of the gain"


def _marks(result: Result, change: Change) -> Iterator[str]:
    if change.reorders_sum:
        tolerance = "that of your check" if result.request.check else f"{result.request.tolerance:g}"
        yield f"    It changes the order of a floating-point sum. The tolerance was {tolerance}."


def _offers(result: Result) -> Iterator[str]:
    if result.offers:
        yield "Not in the patch, because no run can prove their conditions. '--format json' has their patches."
    for change, gain, _ in result.offers:
        yield f"{change.key}  ({gain}{' more' * bool(result.gain)})"
        reasons = {each.condition: each.reason for each in reversed(change.unproved)}
        yield from (f"    Only if {condition}; but {reason}." for condition, reason in reasons.items())
        yield from _marks(result, change)


def _settings(result: Result) -> Iterator[str]:
    if result.settings:
        yield f"Settings that help{' beside the patch' * bool(result.gain)}, each timed alone:"
    for variables, reason, gain in result.settings:
        yield f"{' '.join(map('='.join, variables.items()))}  ({gain})"
        yield f"    {reason}"


def _rejections(result: Result) -> Iterator[str]:
    if result.rejected:
        yield "Rejected:"
    for change, reason in result.rejected[:_REJECTIONS_SHOWN]:
        doubt = f"; and {change.unproved[0].reason}" if change.unproved else ""
        yield f"{change.key}: {reason}{doubt}"
    if len(result.rejected) > _REJECTIONS_SHOWN:
        yield f"'--format json' has {len(result.rejected) - _REJECTIONS_SHOWN} more."
