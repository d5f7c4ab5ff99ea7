"""Why work grows with threads, on real runs. Stand-ins describe the machines that cannot be had."""

import platform
import shutil
from dataclasses import replace

import pytest
from sampling.sampled import PROGRAMS, Built
from support import opari_py

from opari_py.analysis.accesses import streaming
from opari_py.analysis.growth import why_work_grows
from opari_py.analysis.machine import Machine

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only its machine code is read")


class Described(Machine):
    def __init__(self, core_of=str, memory_of=lambda processor: "", bandwidth=lambda threads: 1e12 * threads):
        self.core_of, self.memory_of, self.bandwidth = core_of, memory_of, bandwidth

    def cache_bytes(self):
        return 32 * 2**20


def built(folder, level):
    shutil.copy(PROGRAMS / "memory.c", folder)
    opari_py("wrap", "gcc", level, "-g", "-fopenmp", "memory.c", "-o", "app", cwd=folder)
    return Built(folder / "memory.c")


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    return built(tmp_path_factory.mktemp("memory"), "-O2")


def undisturbed(run):
    """As if each thread had a processor of its own and never waited for it."""
    usages = (
        replace(thread.usage, delay_s=0, allowed_cores=frozenset([at]), last_core=at)
        for at, thread in enumerate(run.threads)
    )
    return replace(
        run, threads=tuple(replace(thread, usage=usage) for thread, usage in zip(run.threads, usages, strict=True))
    )


def pair(program, tmp_path, argument):
    return [
        program.sample(tmp_path / str(threads), argument, OMP_NUM_THREADS=threads, OPARI_PY_SAMPLE_REGISTERS=1)
        for threads in (1, 2)
    ]


def growth(runs, machine):
    # Without the note the time without samples, which a busy machine makes large, is not looked at.
    first, last = (undisturbed(each.run) for each in runs)
    first = replace(first, processes=tuple(replace(process, notes=()) for process in first.processes))
    return why_work_grows(
        first, last, next(region for region in last.regions if region.construct == "parallel"), machine
    )


@pytest.mark.parametrize(("spacing", "cause"), [(2, "false-sharing"), (0, "true-sharing"), (8, "not-known")])
def test_threads_that_write_one_cache_line(memory, tmp_path, spacing, cause):
    runs = pair(memory, tmp_path, spacing)
    found = growth(runs, Described())
    assert found.cause == cause
    if cause == "false-sharing":
        assert f"16 bytes apart, in count_at at memory.c:{runs[1].line('counts')}" in found.evidence
    assert growth(runs, Described(core_of=lambda processor: "one")).cause == "shared-cores"


def test_a_loop_that_streams(memory, tmp_path):
    runs = pair(memory, tmp_path, "stream")
    rate = float(runs[1].need_perf().printed)
    found = streaming(runs[1].run, list(runs[1].run.snapshots), 1 / 997)
    assert (found.bytes_per_s, found.footprint) == (
        pytest.approx(rate, rel=0.3),
        pytest.approx(3 * 8 * 12 * 2**20, rel=0.2),
    )

    assert growth(runs, Described(bandwidth=lambda threads: rate)).cause == "bandwidth"
    assert growth(runs, Described(bandwidth=lambda threads: 4 * rate)).cause == "not-known"
    assert growth(runs, Described(bandwidth=lambda threads: rate * threads / 2)).cause == "not-known"
    remote = growth(runs, Described(memory_of=str))
    assert remote.cause == "first-touch" and f"stream at memory.c:{runs[1].line('fills')}" in remote.evidence
