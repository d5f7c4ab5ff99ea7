"""Advice as JSON."""

from typing import Any

from opari_py.advice.model import Advice, Finding, Step


def document(advice: Advice) -> dict[str, Any]:
    """What `--format json` prints. Without a run, `efficiency` and `time` are empty."""
    run = advice.run
    size = {"complete": run.complete, "wall_s": run.wall_s, "threads": len(run.threads)} if run else {}
    part = {"within": run.within} if run and run.within else {}
    ahead = advice.prediction
    predicted = {"predicted": {"threads": ahead.threads, "wall_s": ahead.wall_s, "limit": ahead.limit}} if ahead else {}
    return {
        "schema": 1,
        **size,
        **part,
        **predicted,
        "efficiency": advice.efficiency,
        "efficiency_range": {"parallel": list(advice.efficiency_range)} if advice.efficiency_range else {},
        "time": advice.time,
        "wait_states": advice.wait_states,
        "critical_path": [_step(step) for step in advice.critical_path],
        "findings": [finding_fields(finding) for finding in advice.findings],
        "notes": list(advice.notes),
        "conclusion": advice.conclusion,
    }


def finding_fields(finding: Finding) -> dict[str, Any]:
    place = finding.place
    has_line = place is not None and place.line > 0
    return {
        "code": finding.code,
        "file": place.file if place and has_line else None,
        "line": place.line if place and has_line else None,
        "end_line": place.end_line if place and has_line else None,
        "function": (place.function or None) if place else None,
        "label": (place.label or None) if place else None,
        "region": place.region if place else None,
        "caller": (finding.caller.name or None) if finding.caller else None,
        "lost_s": finding.lost_s,
        "gain_s": finding.gain_s,
        "at_most": finding.is_bound,
        "other_places": finding.other_places,
        "also": list(finding.also),
        "measured_s": finding.measured_s,
        "message": finding.message,
        "evidence": list(finding.evidence),
        "fix": finding.fix,
        "patch": finding.has_patch,
        "done": finding.is_done,
    }


def _step(step: Step) -> dict[str, Any]:
    region = step.region
    return {
        "region": region.id if region else None,
        "label": region.label if region else None,
        "file": region.file if region and region.line else None,
        "line": region.line if region and region.line else None,
        "seconds": step.seconds,
        "imbalance_s": step.imbalance_s,
    }
