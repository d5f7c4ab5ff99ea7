"""OpenACC with GCC on the host, and the adapter against a stand-in for libraries with a GPU."""

import json
import re
import shutil
from collections import Counter

import pytest
from accelerators.offloading import PROGRAMS, figures
from runtime import probed
from support import ROOT, measure, need, opari_py, region, report, sh, write

from opari_py.directives import parse
from opari_py.directives.spelling import unknown_clauses
from opari_py.instrument.queues import queue_of
from opari_py.toolchain import runtime_build

IN_C = """
    #include <unistd.h>
    static double a[100];
    static int next(void) { static int calls; return ++calls; }
    int main(void) {
    #pragma acc enter data copyin(a)
    #pragma acc data present(a)
        {
            for (int step = 0; step < 5; step++)
    #pragma acc parallel loop async(step % 2 + 1)
                for (int i = 0; i < 100; i++)
    #pragma acc atomic
                    a[i]++;
    #pragma acc kernels async
            a[0]++;
    #pragma acc serial async(next())
            a[1]++;
    #pragma acc wait
    #pragma acc update self(a)
    #pragma acc host_data use_device(a)
            usleep(20000);
        }
    #pragma acc exit data delete(a)
        return next() != 2;
    }
"""
IN_FORTRAN = """
    program main
      implicit none
      real :: a(100) = 0
      integer :: step, i, queues(1) = 1
      !$acc enter data copyin(a)
      !$acc data present(a)
      do step = 0, 4
        !$acc parallel loop async(mod(step, 2) + 1)
        do i = 1, 100
          !$acc atomic
          a(i) = a(i) + 1
        end do
      end do
      !$acc kernels async
      a = a + 1
      !$acc end kernels
      !$acc serial async(queues(1))
      a(1) = 0
      !$acc end serial
      !$acc wait
      !$acc update self(a)
      !$acc host_data use_device(a)
      call execute_command_line('sleep 0.02')
      !$acc end host_data
      !$acc end data
      !$acc exit data delete(a)
    end program
"""
ONCE = ("enter data", "data", "kernels", "serial", "wait", "update", "host_data", "exit data")


def queues(entry):
    return {each["queue"]: each["launches"] for each in entry["devices"] if "launches" in each}


@pytest.mark.parametrize("name", ["a.c", "a.cpp", "a.f90"])
def test_every_construct_and_its_queue(tmp_path, name):
    profile = measure(write(tmp_path / name, IN_FORTRAN if name.endswith("90") else IN_C), "-fopenacc")
    assert {entry["construct"]: entry["visits"] for entry in profile["regions"]} == {
        "parallel loop": 5
    } | dict.fromkeys(ONCE, 1)
    assert {entry["group"] for entry in profile["regions"]} == {"openacc"}
    loop = region(profile, "parallel loop")
    assert (queues(loop), queues(region(profile, "kernels"))) == ({1: 3, 2: 2}, {"default": 1})
    assert 0 < loop["kernel_s"] < loop["inclusive_s"]
    assert region(profile, "host_data")["inclusive_s"] >= 0.02
    # GCC copies nothing on the host, and says nothing of it.
    assert not any(name.startswith(("bytes", "transfer")) for entry in profile["regions"] for name in figures(entry))


def test_a_queue_that_exists_only_under_openacc(tmp_path):
    source = """
        #ifdef _OPENACC
        static int queue = 2;
        #endif
        int main(void) {
        #pragma acc parallel async(queue)
            ;
        }
    """
    assert region(measure(write(tmp_path / "a.c", source)), "parallel")["visits"] == 1


@pytest.mark.parametrize(
    ("family", "repeated", "left"),
    [
        ("c", ["q", "(i & 1) + 1", "2 * i % n"], ["f(i)", "q[i]", "*p", "p->q", "i++", "(int)*p", "q = 1", "a, b"]),
        ("fortran", ["q", "MOD(i, 3) + 1"], ["f(i)", "state%queue", "mod(f(i), 2)", "model(i)"]),
    ],
)
def test_only_plain_arithmetic_is_evaluated_again(family, repeated, left):
    found = [queue_of(parse("acc", f"parallel async({text})"), family, True) for text in (*repeated, *left)]
    assert found == [*repeated, *[None] * len(left)]


@pytest.mark.parametrize(
    "text",
    [
        "parallel async wait(devnum: 1: queues: 2, 3) num_gangs(2, 3, 4) num_workers(2) vector_length(32) self(x)",
        "serial loop default(present) firstprivate(a) private(b) reduction(+: c[0:n]) attach(p) no_create(d) seq",
        "kernels loop device_type(*) gang(num: 2, dim: 1, static: *) worker(num: 2) vector(length: 4) tile(*, 8) auto",
        "loop collapse(force: 2) independent dtype(nvidia, radeon)",
        "data copy(a) copyin(readonly: b) copyout(zero: c) create(zero: d) deviceptr(e) async(1) wait",
        "enter data pcopyin(a) present_or_create(b) attach(p)",
        "exit data delete(a) detach(p) finalize",
        "host_data use_device(a) if_present if(x)",
        "update self(a(1:n)) host(b) device(c%d) if_present",
        "wait(devnum: 0: queues: 1) async(2) if(x)",
        "cache(readonly: a[i:2])",
        "atomic capture if(x)",
        "declare device_resident(a) link(/common/) create(b)",
        'routine(f) gang(dim: 2) bind("g") nohost',
        "init device_type(host) device_num(0) if(x)",
        "shutdown device_num(0)",
        "set default_async(acc_async_default) device_num(1)",
    ],
)
def test_all_of_version_3_3_parses(text):
    directive = parse("acc", text)
    assert directive.leaves and text.startswith(directive.name)
    assert not unknown_clauses(directive)


def test_libraries_share_the_events_and_can_be_unloaded(tmp_path):
    write(tmp_path / "work.c", "void work(void) {\n#pragma acc parallel\n;\n}\n")
    for name in ("first.so", "second.so"):
        opari_py("wrap", "gcc", "-fopenacc", "-shared", "-fPIC", "work.c", "-o", name, cwd=tmp_path)
    host = """
        #include <dlfcn.h>
        static void call(void *library) { ((void (*)(void))dlsym(library, "work"))(); }
        int main(void) {
            dlopen("libgomp.so.1", RTLD_NOW);
            void *first = dlopen("./first.so", RTLD_NOW), *second = dlopen("./second.so", RTLD_NOW);
            call(first), call(second), dlclose(second), call(first);
            second = dlopen("./second.so", RTLD_NOW), dlclose(first), call(second);
        }
    """
    sh("gcc", write(tmp_path / "host.c", host).name, cwd=tmp_path)
    sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run")
    found = region(report(tmp_path / "run"), "parallel")
    assert (found["visits"], found["metrics"]["launches"]) == (4, 4)


def test_the_users_own_tool_is_called_too(tmp_path):
    source = """
        #include <acc_prof.h>
        static int calls;
        static void count(acc_prof_info *info, acc_event_info *event, acc_api_info *api) { calls++; }
        int main(void) {
            acc_prof_register(acc_ev_compute_construct_start, count, acc_reg);
        #pragma acc parallel
            ;
            return calls != 1;
        }
    """
    assert region(measure(write(tmp_path / "a.c", source), "-fopenacc"), "parallel")["metrics"]["launches"] == 1


def stand_in(tmp_path, *flags, **env):
    includes = (f"-I{probed.PROGRAMS}", *runtime_build.compile_flags())
    libraries = runtime_build.link_flags(devices=True)
    sh("gcc", *flags, *includes, PROGRAMS / "openacc_stand_in.c", *libraries, cwd=tmp_path)
    result, busy_s = probed.measured(tmp_path, "./a.out", **env), Counter()
    for figure, seconds in map(str.split, result.done.stdout.splitlines()):
        busy_s[figure] += float(seconds)
    return result, busy_s


def test_a_library_that_reports_everything(tmp_path):
    result, busy_s = stand_in(tmp_path)
    waited, queued = figures(result["waited"]), figures(result["queued"])
    assert (waited["bytes_to_device"], waited["bytes_from_device"], waited["peak_device_bytes"]) == (4000, 8, 4000)
    assert waited["kernel_s"] >= busy_s["kernel_s"] and waited["transfer_s"] >= busy_s["transfer_s"]
    assert waited["kernel_s"] + waited["transfer_s"] < result["waited"]["inclusive_s"] - 0.199
    assert (queues(result["queued"]), queued["bytes_to_device"]) == ({3: 1, 4: 1}, 8000)
    assert result["queued"]["unknown"] == ["kernel_s", "transfer_s"] and not {"kernel_s", "transfer_s"} & set(queued)
    assert (figures(result["by hand"]), figures(result["device routine"])["peak_device_bytes"]) == ({}, 64)


def test_copies_are_hashed_unless_they_are_queued(tmp_path):
    result, _ = stand_in(tmp_path, OPARI_PY_HASH_TRANSFERS=1)
    waited = figures(result["waited"])
    assert (waited["unchanged_bytes_to_device"], waited["unchanged_bytes_from_device"]) == (0, 8)
    assert {"unchanged_bytes_to_device", "unchanged_bytes_from_device"} <= set(result["queued"]["unknown"])


def test_gcc_on_a_gpu_reports_no_copy_but_that_of_the_arguments(tmp_path):
    result, busy_s = stand_in(tmp_path, "-DAS_GCC")
    waited = figures(result["waited"])
    assert set(waited) == {"kernel_s", "launches", "allocations", "peak_device_bytes"}
    assert busy_s["kernel_s"] <= waited["kernel_s"] < result["waited"]["inclusive_s"] - 0.249
    assert (queues(result["queued"]), figures(result["queued"])["peak_device_bytes"]) == ({3: 1, 4: 1}, 4000)


def test_mpi_openmp_and_openacc_give_one_profile_and_one_trace(tmp_path):
    need("mpicc", "mpiexec", "otf2-print")
    for name in ("stommel.c", "stommel_acc.c"):
        shutil.copy(ROOT / "samples/stommel" / name, tmp_path)
    sh("gcc", "stommel.c", "-lm", "-o", "plain", cwd=tmp_path)
    flags = ("-fopenmp", "-fopenacc", "-O2", "-Wall", "-Wextra", "-Werror")
    opari_py("wrap", "mpicc", *flags, "stommel_acc.c", "-lm", cwd=tmp_path)
    done = opari_py("run", "--trace", "-o", "run", "--", "mpiexec", "-n", 2, "./a.out", 20, 30, cwd=tmp_path)
    assert done.stdout.split()[1] == re.split("[ ,]", sh("./plain", 20, 30, cwd=tmp_path).stdout)[1]
    profile = report(tmp_path / "run")
    assert {entry["group"] for entry in profile["regions"]} == {"mpi", "openmp", "openacc"}
    swept = sorted(
        (each["rank"], each["queue"], each["launches"]) for each in region(profile, "parallel loop")["devices"]
    )
    assert swept == [(0, 1, 30), (0, 2, 30), (1, 1, 30), (1, 2, 30)]

    opari_py("export", "run", "--to", "perfetto", "-o", "trace.json", cwd=tmp_path)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    lanes = Counter(event["args"]["name"] for event in events if event["name"] == "thread_name")
    assert lanes == dict.fromkeys(("thread 0", "thread 1", "host device queue 1", "host device queue 2"), 2)
    assert Counter(event["name"] for event in events if event["ph"] == "f") == {"launch": 120, "message": 60}
    opari_py("export", "run", "--to", "otf2", "-o", "otf2", cwd=tmp_path)
    assert sh("otf2-print", "-Werror", "otf2/traces.otf2", cwd=tmp_path).stdout.count("!$acc kernel @") == 2 * 120
