"""The scenarios again, with the runtime and the program under the sanitizers."""

import pytest
from runtime.probed import measured, program

MEMORY = "-fsanitize=address,undefined -fno-sanitize-recover=all"
THREADS = "-fsanitize=thread"
SETTINGS = {"OPARI_PY_TRACE": 1, "OPARI_PY_TRACE_BUFFER": 8, "ASAN_OPTIONS": "detect_leaks=0"}


def check(tmp_path, monkeypatch, sanitizer, name, scenario, *flags):
    monkeypatch.setenv("OPARI_PY_RUNTIME_CFLAGS", f"-g -O0 {sanitizer}")
    built = program(tmp_path, name, "gcc", *sanitizer.split(), *flags)
    (tmp_path / "filter").write_text("exclude name no%thing\n")
    result = measured(tmp_path, built, scenario, OPARI_PY_FILTER="filter", OPARI_PY_METRICS="cpu_time", **SETTINGS)
    assert (result.done.stderr, result.codes) == ("", [])


@pytest.mark.parametrize(
    ("name", "scenario"),
    [
        *(("regions", scenario) for scenario in ("unbalanced", "deep", "many_regions", "explicit_team", "adapter")),
        *(("teams", scenario) for scenario in ("rivals", "nested", "recursive", "recursive_tasks", "untied")),
        ("endings", "family"),
    ],
)
def test_address_and_undefined_behaviour(tmp_path, monkeypatch, name, scenario):
    check(tmp_path, monkeypatch, MEMORY, name, scenario, *(["-finstrument-functions"] if name == "endings" else []))


@pytest.mark.parametrize("scenario", ["short_threads", "explicit_team", "adapter"])
def test_threads(tmp_path, monkeypatch, scenario):
    check(tmp_path, monkeypatch, THREADS, "regions", scenario)


@pytest.mark.parametrize("scenario", ["resized", "rivals", "nested", "recursive", "contended"])
def test_openmp_teams_need_no_help_from_the_librarys_barriers(tmp_path, monkeypatch, scenario):
    """Only the runtime is checked: the sanitizer cannot see libgomp's barriers, so it must order its own accesses."""
    monkeypatch.setenv("OPARI_PY_RUNTIME_CFLAGS", f"-g -O0 {THREADS}")
    built = program(tmp_path, "teams", "gcc", "-Wl,--no-as-needed,-ltsan")
    result = measured(tmp_path, built, scenario, **SETTINGS)
    assert (result.done.stderr, result.codes) == ("", [])
