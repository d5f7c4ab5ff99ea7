"""Threads that idle while the main one runs serial code."""

from collections.abc import Iterator

from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Finding
from opari_py.analysis.causes import Cause
from opari_py.wording import duration


def find(facts: Facts) -> Iterator[Finding]:
    ledger = facts.ledger
    rest_s = float(ledger.of(Cause.SERIAL).sum())
    for loss in facts.losses(Cause.SERIAL):
        if loss.seconds >= facts.least_s:
            rest_s -= loss.seconds
            evidence = f"it runs for {duration(loss.sum(ledger.sums.work_s))} outside any parallel region"
            message = "Only the main thread works here, and the others idle."
            yield Finding("serial-time", loss.place, loss.seconds, message, "Parallelise it.", (evidence,))
    yield Finding(
        "serial-time", None, rest_s, "Only the main thread works between parallel regions.", "Parallelise it."
    )
