"""The OMPT adapter against a stand-in for libraries with a GPU, in each of the ways that they differ."""

import json
import signal
from collections import Counter

import pytest
from accelerators.offloading import PROGRAMS, figures
from runtime import probed
from support import need, opari_py, sh

from opari_py.measurement import trace
from opari_py.measurement.events import Kind
from opari_py.toolchain import runtime_build

DIRECTIVES = ("enter", "resident", "mapping", "deferred")
BYTES = {"enter": (1000, 0), "resident": (0, 0), "mapping": (400, 60), "deferred": (0, 0)}


def build(folder, *flags, compiler="clang-19"):
    need("clang-19")
    header = sh("clang-19", "-print-file-name=include/omp-tools.h", cwd=folder).stdout.strip()
    includes = (f"-I{probed.PROGRAMS}", *runtime_build.compile_flags(), "-idirafter", header.rpartition("/")[0])
    libraries = runtime_build.link_flags(devices=True)
    sh(compiler, "-w", *flags, *includes, PROGRAMS / "ompt_stand_in.c", *libraries, "-o", "app", cwd=folder)
    return folder / "app"


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    return build(tmp_path_factory.mktemp("stand_in"))


def busy_s(result):
    """By the device's own clock, for each directive and figure."""
    sums = Counter()
    for directive, figure, seconds in map(str.split, result.done.stdout.splitlines()):
        sums[directive, figure] += float(seconds)
    return dict(sums)


def times(result):
    return {
        (name, figure): seconds
        for name in DIRECTIVES
        for figure, seconds in figures(result[name]).items()
        if figure.endswith("_s")
    }


def moved(result):
    return {name: (result[name].get("bytes_to_device"), result[name].get("bytes_from_device")) for name in DIRECTIVES}


@pytest.mark.parametrize(
    "habits", ["", "old", "twice", "late", "no-clock", "no-finalize", "unannounced", "old twice late"]
)
def test_times_are_the_devices_own(tmp_path, stand_in, habits):
    result = probed.measured(tmp_path, stand_in, *habits.split())
    assert times(result) == pytest.approx(busy_s(result), rel=1e-3)
    assert moved(result) == BYTES
    assert (result.codes, len(result.run.threads), figures(result["meanwhile"])) == ([], 1, {})


def test_the_trace_has_the_work_on_the_hosts_clock(tmp_path, stand_in):
    result = probed.measured(tmp_path, stand_in, "late", OPARI_PY_TRACE=1)
    run = result.run
    events = [event for stream in run.streams for event in trace.events(run, stream)]
    launches = {event.detail.token: event for event in events if event.kind == Kind.LAUNCH}
    work = sorted((event for event in events if event.kind > Kind.LAUNCH), key=lambda event: event.detail.begin_s)
    to, kernel, back = Kind.TO_DEVICE, Kind.KERNEL, Kind.FROM_DEVICE
    assert [event.kind for event in work] == [to, *(kernel, to, kernel, back) * 2, kernel]
    for event in work:
        launch = launches[event.detail.token]
        awaiting = "meanwhile" if event is work[-1] else run.regions_along(event.path)[-1].name
        left_s = min(
            each.time_s
            for each in events
            if each.kind == Kind.EXIT
            and each.time_s > launch.time_s
            and run.regions_along(each.path)[-1].name == awaiting
        )
        assert (launch.path, event.detail.peer) == (event.path, 1)
        assert launch.time_s - 1e-4 < event.detail.begin_s < event.detail.end_s < left_s + 1e-4
    probed.assert_trace_equals_profile(run)


def test_memory_is_followed_though_a_deletion_has_no_size(tmp_path, stand_in):
    result = probed.measured(tmp_path, stand_in)
    peaks = {name: figures(result[name])["peak_device_bytes"] for name in DIRECTIVES}
    assert peaks == {"enter": 1000, "resident": 1000, "mapping": 1200, "deferred": 1000}


def test_old_callbacks_give_no_address_and_so_no_peak(tmp_path, stand_in):
    result = probed.measured(tmp_path, stand_in, "old")
    assert [name for name in DIRECTIVES if "peak_device_bytes" in figures(result[name])] == ["enter"]
    assert (figures(result["mapping"])["allocations"], result["mapping"]["unknown"]) == (2, ["peak_device_bytes"])


@pytest.mark.parametrize("habits", ["untraced", "untraced old"])
def test_without_tracing_only_work_of_one_kind_is_timed(tmp_path, stand_in, habits):
    result = probed.measured(tmp_path, stand_in, *habits.split())
    assert set(times(result)) == {("enter", "transfer_s"), ("resident", "kernel_s")}
    for (name, figure), seconds in times(result).items():
        assert busy_s(result)[name, figure] <= seconds <= result[name]["inclusive_s"] * 1.001
    assert (moved(result), result.codes) == (BYTES, [])
    assert {"kernel_s", "transfer_s"} <= set(result["mapping"]["unknown"])
    assert "2 directives; set CUDA_LAUNCH_BLOCKING=1" in opari_py("report", "run", cwd=tmp_path).stdout


def test_launches_that_block_are_timed_on_the_host(tmp_path, stand_in):
    result = probed.measured(tmp_path, stand_in, "untraced", CUDA_LAUNCH_BLOCKING=1)
    assert all(times(result)[key] >= seconds for key, seconds in busy_s(result).items())
    assert (
        times(result)["mapping", "kernel_s"] + times(result)["mapping", "transfer_s"]
        <= result["mapping"]["inclusive_s"]
    )


@pytest.mark.parametrize("habit", ["no-data", "some-data", "no-sizes"])
def test_bytes_that_are_not_reported_are_absent(tmp_path, stand_in, habit):
    result = probed.measured(tmp_path, stand_in, habit)
    assert moved(result)["mapping"] == (None, None)
    assert "peak_device_bytes" not in figures(result["mapping"])
    assert result["mapping"]["kernel_s"] == pytest.approx(busy_s(result)["mapping", "kernel_s"], rel=1e-3)


def test_without_a_callback_for_regions(tmp_path, stand_in):
    result = probed.measured(tmp_path, stand_in, "no-target")
    assert moved(result)["mapping"] == BYTES["mapping"]
    assert result["mapping"]["kernel_s"] == pytest.approx(busy_s(result)["mapping", "kernel_s"], rel=1e-3)
    assert figures(result["meanwhile"]) == {}


def test_a_record_without_times(tmp_path, stand_in):
    result = probed.measured(tmp_path, stand_in, "no-times")
    assert times(result) == pytest.approx(
        {key: s for key, s in busy_s(result).items() if key[1] != "kernel_s"}, rel=1e-3
    )


def test_a_lost_record_takes_its_figure_with_it(tmp_path, stand_in):
    result = probed.measured(tmp_path, stand_in, "lossy")
    assert set(busy_s(result)) - set(times(result)) == {("resident", "kernel_s")}
    assert (result.codes, figures(result["resident"])["launches"]) == (["data-dropped"], 2)


def test_a_kill_keeps_the_bytes_and_the_times_that_had_come(tmp_path, stand_in):
    result = probed.measured(tmp_path, stand_in, "killed", status=-signal.SIGKILL)
    expected = {key: seconds for key, seconds in busy_s(result).items() if key[0] != "deferred"}
    assert times(result) == pytest.approx(expected, rel=1e-3)
    assert (moved(result), result.codes) == (BYTES, ["abnormal-end"])
    assert "awaits" not in json.dumps(result.report)


@pytest.mark.parametrize("sanitizer", ["-fsanitize=address,undefined -fno-sanitize-recover=all", "-fsanitize=thread"])
def test_under_the_sanitizers(tmp_path, monkeypatch, sanitizer):
    monkeypatch.setenv("OPARI_PY_RUNTIME_CFLAGS", f"-g -O0 {sanitizer}")
    built = build(tmp_path, *sanitizer.split(), compiler="gcc")
    settings = {"OPARI_PY_TRACE": 1, "OPARI_PY_TRACE_BUFFER": 8, "ASAN_OPTIONS": "detect_leaks=0"}
    result = probed.measured(tmp_path, built, "twice", **settings)
    assert (result.done.stderr, result.codes, moved(result)) == ("", [], BYTES)


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_the_adapters_compile_without_a_warning(tmp_path, compiler):
    need(compiler)
    sources = runtime_build.sources_in("ompt", "ompt_host", "openacc")
    done = sh(compiler, "-O1", "-Wall", "-Wextra", "-Werror", "-c", *sources, cwd=tmp_path)
    assert done.stderr == ""
