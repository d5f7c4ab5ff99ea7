"""From timings and source text to findings: `advise(run)` gives an `Advice`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from math import ceil

from opari_py import measurement
from opari_py.advice import measured, summary
from opari_py.advice.at_threads import at_threads
from opari_py.advice.measured.facts import Facts
from opari_py.advice.model import Advice, Finding, Place, ranked
from opari_py.analysis.efficiency import efficiencies, efficiency_range
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.lines import Lines
from opari_py.analysis.profile import Profile
from opari_py.analysis.replay import Replay, Replayer, megabytes_needed
from opari_py.analysis.trace.reading import TracePass
from opari_py.analysis.within import part_within
from opari_py.measurement.model import Run
from opari_py.model.progress import Progress

__all__ = ["Advice", "Finding", "Place", "advise"]

LEAST_PERCENT = 2.0
LEAST_S = 0.01
MEMORY_MB = 400

FilePath = str | os.PathLike[str]


def advise(
    run: Profile | Run | FilePath | None = None,
    *,
    sources: Iterable[FilePath] | FilePath = (),
    remarks: bool = False,
    within: str | None = None,
    threads: int | None = None,
    least_percent: float = LEAST_PERCENT,
    memory_mb: float = MEMORY_MB,
    progress: Progress | None = None,
) -> Advice:
    """Findings from a run, from source files and folders, or from both. With neither, from the newest run.

    A loss is a finding from `least_percent` of the run's thread-seconds up. `memory_mb` bounds the analysis of a trace.
    With `remarks`, Clang is asked about the sources too. `within` names the only user region or function to look at.
    With `threads`, findings are ranked by their gain with that many. Raises OpariError if the run cannot be read.
    """
    if threads is not None and (threads < 1 or within):
        raise ValueError("'threads' must be at least 1, and cannot go with 'within'")
    paths = [os.fspath(path) for path in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    if run is None and paths and not threads:
        advice = Advice(None, ())
    else:
        loaded = run.run if isinstance(run, Profile) else run if isinstance(run, Run) else measurement.load(run)
        advice = Adviser(TracePass(part_within(loaded, within), progress, warn=None), memory_mb).advice(least_percent)
    if paths:
        # These load the instrumenter.
        from opari_py.advice.remarks import Remarks, gather
        from opari_py.advice.source import examine
        from opari_py.advice.sources import with_sources

        examined = examine(paths)
        advice = with_sources(advice, examined, gather(examined) if remarks else Remarks())
    return at_threads(advice, threads, least_percent) if threads else advice


class Adviser:
    """`advise` in two steps, between which others may take what they need from the same pass over the trace."""

    def __init__(self, reading: TracePass, memory_mb: float = MEMORY_MB) -> None:
        self._ledger = ledger = Ledger(reading.run)
        self._notes = list(summary.notes(ledger))
        for_waits_mb, for_all_mb = megabytes_needed(ledger.tree)
        # A critical path runs through a whole run.
        with_path = for_all_mb <= memory_mb and not reading.run.within
        has_room = reading.run.has_whole_trace and for_waits_mb <= memory_mb
        self._replayer = Replayer(ledger.tree, reading, with_path=with_path) if has_room else None
        if reading.run.streams and not reading.run.has_whole_trace:
            self._notes.append("The wait states and the critical path are left out, because the trace stops early.")
        elif reading.run.streams and for_all_mb > memory_mb:
            left_out = "The critical path is" if has_room else "The wait states and the critical path are"
            remedy = "the ranks of 'mpiexec opari-py advise' share the memory, and "
            remedy += f"'advise --memory {ceil(for_all_mb)}' gives all"
            self._notes.append(f"{left_out} left out of so long a trace; {remedy}.")

    @cached_property
    def lines(self) -> Lines | None:
        return Lines(self._ledger) if len(self._ledger.run.samples) else None

    @cached_property
    def replay(self) -> Replay | None:
        return self._replayer.replay() if self._replayer else None

    def advice(self, least_percent: float = LEAST_PERCENT) -> Advice:
        ledger, replayed = self._ledger, self.replay
        least_s = max(least_percent / 100 * ledger.total_s, LEAST_S if least_percent else 0)
        facts = Facts(ledger, replayed, least_s, self.lines)
        time = {str(name): seconds for name, seconds in ledger.classes().items()}
        findings = ranked(measured.findings(facts))
        advice = Advice(ledger.run, findings, time, efficiencies(ledger), notes=tuple(self._notes))
        advice = replace(advice, efficiency_range=efficiency_range(ledger), least_s=facts.least_s)
        if not replayed:
            return advice
        return replace(
            advice,
            wait_states=summary.wait_states(ledger, replayed),
            critical_path=summary.steps(ledger, replayed),
            diagnostics=replayed.problems,
        )
