"""NVTX ranges through NVIDIA's own library, and ROCTx ranges through a stand-in for AMD's."""

from collections import Counter, defaultdict
from importlib.metadata import distribution

import pytest
from accelerators.offloading import PROGRAMS
from support import opari_py, region, report, sh, write

NVTX = distribution("nvidia-nvtx").locate_file("nvidia/cu13")
PROGRAM = """
    #include <stdio.h>
    int main(void) {
    #pragma pomp inst begin(solve)
        for (int step = 0; step < 3; step++) {
    #pragma omp parallel num_threads(2)
            {
    #pragma omp critical
                ;
            }
            puts("0 joined");
        }
    #pragma pomp inst end(solve)
    #pragma acc wait
    }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranges")
    write(folder / "src/steps.c", PROGRAM)
    opari_py("wrap", "gcc", "-fopenmp", "-fopenacc", "src/steps.c", "-o", "app", cwd=folder)
    (folder / "lib").mkdir()
    listener = PROGRAMS / "range_listener.c"
    sh("gcc", "-shared", "-fPIC", f"-I{NVTX}/include", listener, "-o", "lib/librocprofiler-sdk-roctx.so", cwd=folder)
    return folder


def stacks_at_pushes(printed):
    """Fails unless every range is closed, and a worker's before the join."""
    stacks, seen = defaultdict(list), Counter()
    for thread, event, *name in (line.split(" ", 2) for line in printed.splitlines()):
        if event == "push":
            stacks[thread] += name
            seen[" > ".join(stacks[thread])] += 1
        elif event == "pop":
            stacks[thread].pop()
        else:
            assert [stack for stack in stacks.values() if stack] == [["solve steps.c:3"]]
    assert not any(stacks.values())
    return seen


@pytest.mark.parametrize("vendor", ["nvtx", "roctx"])
def test_every_visit_is_a_range_on_its_thread(folder, tmp_path, vendor):
    listener = folder / "lib/librocprofiler-sdk-roctx.so"
    env = {"LD_LIBRARY_PATH": NVTX / "lib", "NVTX_INJECTION64_PATH": listener, "ROCM_PATH": folder}
    done = opari_py("run", "-q", "--ranges", vendor, "-o", "run", folder / "app", cwd=tmp_path, **env)
    assert done.stderr == ""
    assert stacks_at_pushes(done.stdout) == {
        "solve steps.c:3": 1,
        "solve steps.c:3 > parallel steps.c:5": 3,
        "solve steps.c:3 > parallel steps.c:5 > critical steps.c:7": 3,
        "parallel steps.c:5": 3,
        "parallel steps.c:5 > critical steps.c:7": 3,
        "acc wait steps.c:13": 1,
    }
    assert region(report(tmp_path / "run"), "critical")["visits"] == 6


def test_a_filtered_region_has_no_range(folder, tmp_path):
    rules = write(tmp_path / "filter", "exclude construct critical\n")
    done = sh(folder / "app", cwd=tmp_path, OPARI_PY_RANGES="roctx", ROCM_PATH=folder, OPARI_PY_FILTER=rules)
    assert not any("critical" in stack for stack in stacks_at_pushes(done.stdout)) and "parallel" in done.stdout


@pytest.mark.parametrize(("value", "code"), [("roctx", "no-ranges"), ("itt", "bad-setting")])
def test_without_the_library_the_run_is_measured_as_usual(folder, tmp_path, value, code):
    done = sh(folder / "app", cwd=tmp_path, OPARI_PY_RANGES=value, ROCM_PATH=tmp_path, OPARI_PY_OUT="run")
    assert done.stdout == "0 joined\n" * 3 and done.stderr.count(f"[{code}]") == 1
    assert region(report(tmp_path / "run"), "critical")["visits"] == 6
