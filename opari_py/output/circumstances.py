"""Under what a run was made, in words and as JSON."""

import os
import shlex
from dataclasses import asdict
from typing import Any

from opari_py.analysis.cores import allowed_cores
from opari_py.measurement.model import Process, Run, Thread
from opari_py.wording import counted, duration, ranges, variants

_COMMIT_DIGITS = 12


def in_words(run: Run) -> dict[str, str]:
    """A short text under each title; nothing for a run of release 0.1.0. Where processes differ, the first few."""
    known = [process.circumstances for process in run.processes if process.circumstances]
    words = {
        "Command": variants(shlex.join(each.command) for each in known),
        "Built by": variants(region.build for region in run.regions),
        "Checked out": variants(each.commit and each.commit[:_COMMIT_DIGITS] for each in known),
        "OpenMP": variants(each.library and os.path.basename(each.library) for each in known),
        "Settings": variants(" ".join(f"{name}={value}" for name, value in each.settings) for each in known),
        "Machine": variants(each.machine for each in known),
        "Allowed cores": variants(ranges(allowed_cores(threads)) for threads in _threads_by_process(run)),
        "CPU time": _cpu_times(run),
    }
    return {title: text for title, text in words.items() if text}


def _threads_by_process(run: Run) -> list[list[Thread]]:
    threads: list[list[Thread]] = [[] for _ in run.processes]
    for thread in run.threads:
        threads[thread.process].append(thread)
    return threads


def _cpu_times(run: Run) -> str:
    if any(process.cpu_s is None for process in run.processes):
        return ""
    usages = [thread.usage for thread in run.threads if thread.usage]
    delay_s, preemptions = sum(each.delay_s or 0 for each in usages), sum(each.preemptions or 0 for each in usages)
    text = duration(sum(process.cpu_s or 0 for process in run.processes)) + " in the whole run" * bool(run.within)
    return f"{text}, {duration(delay_s)} without a core, {counted(preemptions, 'preemption')}"


def usage_fields(thread: Thread) -> dict[str, Any]:
    if not (usage := thread.usage):
        return {}
    return {
        "cpu_s": usage.cpu_s,
        "without_core_s": usage.delay_s,
        "involuntary_switches": usage.preemptions,
        "allowed_cores": ranges(usage.allowed_cores),
        "last_core": usage.last_core,
    }


def process_fields(run: Run) -> list[dict[str, Any]]:
    """For each process."""
    return [
        _of_process(process) | {"threads": [{"thread": each.number} | usage_fields(each) for each in threads]}
        for process, threads in zip(run.processes, _threads_by_process(run), strict=True)
    ]


def _of_process(process: Process) -> dict[str, Any]:
    facts = process.circumstances
    return {"cpu_s": process.cpu_s} | (asdict(facts) | {"settings": dict(facts.settings)} if facts else {})


def source_entries(run: Run) -> list[dict[str, str | None]]:
    known = dict.fromkeys((region.file, region.source, region.build) for region in run.regions if region.source)
    return [{"file": file, "hash": source, "build": build} for file, source, build in known]
