"""Advice on random programs against their own accounts. `make truth` runs 200 seeds; CI runs a few."""

import os
import re
import shutil
from dataclasses import replace

import pytest
from advice.conftest import PROGRAMS, stolen_s
from advice.known_truth import FILTER, source_of, truth_of
from support import need, opari_py, sh, write

from opari_py.advice import advise
from opari_py.measurement import load
from opari_py.measurement.model import Tallies

SEEDS = range(int(os.environ.get("OPARI_PY_TEST_SEEDS", 8)))
TOLERANCE = 0.05


def built(seed, folder):
    compiler = "clang-19" if seed % 4 == 3 else "gcc"
    need(compiler)
    for header in ("clock.h", "truth.h"):
        shutil.copy(PROGRAMS / header, folder)
    write(folder / "filter", FILTER)
    # LLVM's library need not wake a sleeping thread for a task.
    (folder / "truth.c").write_text(source_of(seed, shares_tasks=compiler == "gcc"))
    opari_py("wrap", compiler, "-fopenmp", "truth.c", "-o", "app", cwd=folder)


def measured(folder, *arguments):
    """The run, what it printed, and the thread-seconds that a busy machine can have moved."""
    out, stolen_before_s = folder / f"run{len(arguments)}", stolen_s()
    done = sh("./app", *arguments, cwd=folder, OPARI_PY_OUT=out, OPARI_PY_FILTER="filter")
    delay_s = stolen_s() - stolen_before_s + float(re.search(r"without a core: (\S+)", done.stderr)[1])
    run = load(out)
    return run, done.stdout, delay_s * len(run.threads)


def wrong_classes(run, printed, slack_s=0):
    """A class may fall short by what is unknown, but no more may be unknown than was hidden."""
    time, (truth, hidden_s) = advise(run).time, truth_of(printed, len(run.threads))
    allowed_s = TOLERANCE * sum(time.values()) + slack_s
    bounds = {name: (truth[name] - time["unknown"], truth[name]) for name in time} | {"unknown": (0, hidden_s)}
    return {
        name: f"{time[name]:.3f}s, not from {least:.3f}s to {most:.3f}s"
        for name, (least, most) in bounds.items()
        if not least - allowed_s <= time[name] <= most + allowed_s
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_every_class_is_right_or_unknown_and_a_healthy_program_has_no_finding(seed, tmp_path, record_property):
    built(seed, tmp_path)
    faulty, healthy = measured(tmp_path), measured(tmp_path, "healthy")
    findings = advise(healthy[0]).findings
    # Without allowance for a busy machine, for `make truth` to count.
    record_property("exact", not (wrong_classes(*faulty[:2]) or wrong_classes(*healthy[:2]) or findings))
    assert wrong_classes(*faulty) == {}
    assert wrong_classes(*healthy) == {}
    assert [each for each in findings if each.lost_s > healthy[2]] == []


def test_the_check_fails_if_time_under_off_is_taken_for_known(tmp_path):
    seed = next(seed for seed in range(100) if source_of(seed).split("healthy")[0].count("inst off") > 1)
    built(seed, tmp_path)
    run, printed, _ = measured(tmp_path)
    assert wrong_classes(replace(run, tallies=Tallies.empty()), printed).keys() & {"useful", "serial_idle"}
