"""OpenMP's target directives on LLVM's own library."""

import csv
import json
import shlex
import shutil
from collections import Counter

import pytest
from accelerators.offloading import PROGRAMS, TO_HOST, by_comment, figures, need_offloading
from runtime.probed import assert_trace_equals_profile
from support import ROOT, measure, need, opari_py, region, report, sh, write

from opari_py.measurement import load

# To the device and from it, as the map clauses say.
BYTES = {
    "scope": (8000, 1600),
    "inside": (3 * 100, 3 * 100),
    "update": (0, 400),
    "enter": (2400, 0),
    "exit": (0, 56),
    "first deferred": (88, 0),
    "second deferred": (0, 104),
    "deferred and not present": (0, 0),
    "each thread": (2 * 4, 0),
    "on the host": (None, None),
    "routine": (640, None),
}
SMALL = """
    int main(void) {
        int data[10] = {0};
    #pragma omp target map(tofrom : data)
        data[0] = 1;
        return data[0] != 1;
    }
"""
USERS_TOOL = """
    #include <omp-tools.h>
    #include <stdio.h>
    static void on_submit(ompt_id_t target, ompt_id_t operation, unsigned teams) { puts("the user's tool"); }
    static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
        ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
        return set(ompt_callback_target_submit, (ompt_callback_t)on_submit);
    }
    static void finalize(ompt_data_t *data) {}
    ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *library) {
        static ompt_start_tool_result_t tool = {initialize, finalize};
        return &tool;
    }
"""


@pytest.fixture(scope="module")
def mapping(tmp_path_factory):
    need_offloading()
    folder = tmp_path_factory.mktemp("mapping")
    shutil.copy(PROGRAMS / "mapping.c", folder)
    opari_py("wrap", "clang-19", "-g", *TO_HOST, "mapping.c", "-o", "app", cwd=folder)
    waited_s = float(sh("./app", cwd=folder, OPARI_PY_OUT="run", OPARI_PY_TRACE=1).stdout)
    profile = report(folder / "run", "--by", "device")
    return folder, profile, by_comment(folder / "mapping.c", profile), waited_s


def test_bytes_equal_the_map_clauses(mapping):
    _, profile, named, _ = mapping
    assert {name: (each.get("bytes_to_device"), each.get("bytes_from_device")) for name, each in named.items()} == BYTES
    assert profile["complete"]


def test_deferred_work_is_its_own_directives(mapping):
    _, profile, named, waited_s = mapping
    first, second = named["first deferred"], named["second deferred"]
    assert first["kernel_s"] >= 0.06 and second["kernel_s"] >= 0.03
    assert first["kernel_s"] + second["kernel_s"] <= waited_s
    assert figures(region(profile, "taskwait")) == figures(region(profile, "user")) == {}
    # The library's helper threads did that work, and are none of the program's.
    assert [thread["thread"] for thread in first["threads"]] == [0]
    assert {thread["thread"] for entry in profile["regions"] for thread in entry["threads"]} == {0, 1}


def test_launches_and_memory_by_device(mapping):
    _, profile, named, _ = mapping
    inside = figures(named["inside"])
    assert (inside["launches"], inside["transfers"], inside["allocations"]) == (3, 6, 3)
    assert inside["peak_device_bytes"] == 8000 + 1600 + 100
    assert 0 < inside["kernel_s"] + inside["transfer_s"] < named["inside"]["inclusive_s"]
    assert "kernel_s" not in named["scope"]
    assert [(each["device"], each["peak_device_bytes"]) for each in named["enter"]["devices"]] == [(1, 2400)]
    on_each = sorted(
        (each["device"], each["launches"], each["peak_device_bytes"]) for each in named["each thread"]["devices"]
    )
    assert on_each == [(0, 1, 4), (1, 1, 4)]
    assert [(each["device"], each["timing"]) for each in profile["devices"]] == [(0, "blocking"), (1, "blocking")]


def test_the_view_by_device(mapping):
    folder, *_ = mapping
    lines = opari_py("report", "run", "--by", "device", cwd=folder, COLUMNS=80).stdout.splitlines()
    assert lines[2].split() == ["region", "device", "launches", "kernel", "transfer", "to_dev", "from_dev", "peak"]
    assert max(map(len, lines)) <= 80
    rows = list(
        csv.DictReader(opari_py("report", "run", "--by", "device", "--format", "csv", cwd=folder).stdout.splitlines())
    )
    assert sum(int(row["bytes_to_device"] or 0) for row in rows) == sum(to or 0 for to, _ in BYTES.values())


def test_devices_are_lanes_linked_to_their_launches(mapping):
    need("otf2-print")
    folder, profile, named, _ = mapping
    assert_trace_equals_profile(load(folder / "run"))
    opari_py("export", "run", "--to", "perfetto", "-o", "trace.json", cwd=folder)
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    work = [event for event in events if event.get("cat") == "device"]
    kernels_s = sum(event["dur"] for event in work if event["name"].startswith("kernel")) / 1e6
    assert kernels_s == pytest.approx(sum(entry.get("kernel_s", 0) for entry in profile["regions"]), rel=1e-3)
    assert sum(event["args"].get("bytes", 0) for event in work) == sum(
        sum(filter(None, pair)) for pair in BYTES.values()
    )
    starts, ends = ({event["id"]: event for event in events if event["ph"] == phase} for phase in "sf")
    links = Counter((lanes[starts[arrow]["tid"]], lanes[end["tid"]][:8]) for arrow, end in ends.items())
    assert links.total() == len(work)
    assert links["thread 1", "device 1"] == 2 and links["thread 1", "device 0"] == 0

    opari_py("export", "run", "--to", "otf2", "-o", "otf2", cwd=folder)
    printed = sh("otf2-print", "-Werror", "otf2/traces.otf2", cwd=folder).stdout
    assert printed.count('"launched_by"') == len(work)
    assert f"kernel @mapping.c:{named['first deferred']['line']}" in printed
    # Scalasca refuses any location that is no thread.
    opari_py("export", "run", "--to", "scalasca", "-o", "scalasca", cwd=folder)
    for archive, has_devices in (("otf2", True), ("scalasca", False)):
        defined = sh("otf2-print", "-Werror", "-G", f"{archive}/traces.otf2", cwd=folder).stdout
        assert ("ACCELERATOR" in defined) == has_devices


@pytest.mark.parametrize("place", ["program", "library", "environment"])
def test_the_users_own_tool_comes_first(tmp_path, place):
    need_offloading()
    write(tmp_path / "tool.c", USERS_TOOL)
    sh("clang-19", "-shared", "-fPIC", "tool.c", "-o", "tool.so", cwd=tmp_path)
    linked = {"program": ["tool.c"], "library": ["./tool.so"], "environment": []}[place]
    opari_py("wrap", "clang-19", *TO_HOST, write(tmp_path / "a.c", SMALL).name, *linked, cwd=tmp_path)
    settings = {"OMP_TOOL_LIBRARIES": "./tool.so"} if place == "environment" else {}
    done = opari_py("run", "-o", "run", "./a.out", cwd=tmp_path, **settings)
    assert done.stdout == "the user's tool\n"
    assert "timed from the host only" in done.stderr
    assert figures(region(report(tmp_path / "run"), "target")) == {}


def test_a_mirror_with_the_flags_of_config(tmp_path):
    need_offloading()
    opari_py("instrument", write(tmp_path / "a.c", SMALL).name, "-o", "mirror", cwd=tmp_path)
    flags = shlex.split(opari_py("config", "--cflags", "--libs", cwd=tmp_path).stdout)
    sh("clang-19", *flags, *TO_HOST, "mirror/a.c", cwd=tmp_path)
    sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run")
    assert region(report(tmp_path / "run"), "target")["bytes_from_device"] == 40


def test_a_directive_without_a_probe_is_not_charged_to_the_one_around_it(tmp_path):
    need_offloading()
    write(tmp_path / "work.c", SMALL.replace("main", "work"))
    write(tmp_path / "a.c", "int work(void), x;\nint main(void) {\n#pragma omp target data map(to : x)\nwork();\n}\n")
    sh("clang-19", "-g", *TO_HOST, "-c", "work.c", cwd=tmp_path)
    profile = measure(tmp_path / "a.c", *TO_HOST, "work.o", compiler="clang-19")
    assert region(profile, "target data")["bytes_to_device"] == 4
    assert region(profile, "target", file="work.c", line=3, function="work")["bytes_to_device"] == 40


def test_a_kernel_that_calls_a_device_routine_keeps_its_time(tmp_path):
    need_offloading()
    source = """
        #include <omp.h>
        #include <unistd.h>
        int main(void) {
            void *(*allocate)(size_t, int) = omp_target_alloc;
        #pragma omp target firstprivate(allocate)
            allocate(64, 0), usleep(30000);
        }
    """
    profile = measure(write(tmp_path / "a.c", source), *TO_HOST, compiler="clang-19")
    assert region(profile, "target")["kernel_s"] >= 0.03
    assert figures(region(profile, "device routine"))["allocations"] == 1


def test_a_routine_that_copies_in_the_background(tmp_path):
    need_offloading()
    source = """
        #include <omp.h>
        int main(void) {
            static char data[96];
            omp_target_memcpy_async(omp_target_alloc(96, 0), data, 96, 0, 0, 0, omp_get_initial_device(), 0, 0);
        #pragma omp taskwait
        }
    """
    profile = measure(write(tmp_path / "a.c", source), *TO_HOST, compiler="clang-19")
    assert {entry["construct"] for entry in profile["regions"]} == {"device routine", "taskwait"}
    assert [thread["thread"] for thread in region(profile, "device routine", bytes_to_device=96)["threads"]] == [0]


def test_a_library_that_is_loaded_later(tmp_path):
    need_offloading()
    write(tmp_path / "a.c", SMALL.replace("main", "work"))
    opari_py("wrap", "clang-19", *TO_HOST, "-shared", "-fPIC", "a.c", "-o", "a.so", cwd=tmp_path)
    host = """
        #include <dlfcn.h>
        int main(void) {
            void *library = dlopen("./a.so", RTLD_NOW | RTLD_LOCAL);
            return ((int (*)(void))dlsym(library, "work"))() || dlclose(library);
        }
    """
    sh("gcc", write(tmp_path / "host.c", host).name, cwd=tmp_path)
    sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run")
    profile = report(tmp_path / "run")
    assert (region(profile, "target")["bytes_from_device"], profile["complete"]) == (40, True)


def test_cmake_with_the_wrapper_as_launcher_alone(tmp_path):
    need_offloading()
    need("cmake", "ninja")
    write(tmp_path / "a.c", SMALL)
    write(tmp_path / "CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(a C)\nadd_executable(a a.c)\n")
    options = ("-DCMAKE_C_COMPILER_LAUNCHER=opari-py;wrap", "-DCMAKE_C_COMPILER_WORKS=1", "-GNinja")
    sh("cmake", "-B", "build", *options, cwd=tmp_path, CC="clang-19", CFLAGS=" ".join(TO_HOST))
    sh("ninja", "-C", "build", cwd=tmp_path)
    sh("build/a", cwd=tmp_path, OPARI_PY_OUT="run")
    assert region(report(tmp_path / "run"), "target")["bytes_from_device"] == 40


def test_with_gcc_a_target_region_is_timed_from_the_host(tmp_path):
    source = write(tmp_path / "a.c", "#include <unistd.h>\nint main(void) {\n#pragma omp target\nusleep(20000);\n}\n")
    target = region(measure(source), "target")
    assert target["inclusive_s"] >= 0.02
    assert figures(target) == {} and "devices" not in target


def test_a_program_that_offloads_nothing_starts_no_tool(tmp_path):
    need("clang-19")
    write(tmp_path / "a.c", "int main(void) {\n#pragma omp parallel\n;\n}\n")
    flags = shlex.split(opari_py("config", "--libs", cwd=tmp_path).stdout)
    sh("clang-19", "-fopenmp", "a.c", *flags, cwd=tmp_path)
    assert "No OMP tool loaded" in sh("./a.out", cwd=tmp_path, OMP_TOOL_VERBOSE_INIT="stdout").stdout


def test_the_sample(tmp_path):
    need_offloading()
    for name in ("stommel.c", "stommel_target.c"):
        shutil.copy(ROOT / "samples/stommel" / name, tmp_path)
    sh("gcc", "stommel.c", "-lm", "-o", "plain", cwd=tmp_path)
    opari_py(
        "wrap", "clang-19", *TO_HOST, "-O2", "-Wall", "-Wextra", "-Werror", "stommel_target.c", "-lm", cwd=tmp_path
    )
    printed = sh("./a.out", "30", "150", cwd=tmp_path, OPARI_PY_OUT="run").stdout
    assert printed == sh("./plain", "30", "150", cwd=tmp_path).stdout
    moved = {
        (entry["function"], entry["construct"][:11]): figures(entry) for entry in report(tmp_path / "run")["regions"]
    }
    assert moved["main", "target data"]["bytes_to_device"] == 3 * 32 * 32 * 8
    assert moved["main", "target upda"]["bytes_from_device"] == 32 * 32 * 8
    assert (moved["sweep", "target team"]["launches"], moved["sweep", "target team"]["bytes_to_device"]) == (150, 0)
