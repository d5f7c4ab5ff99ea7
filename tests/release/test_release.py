"""What release 0.1.0 offered keeps working. That release made everything under `stored/`."""

import json
import shutil
import sys

import pytest
from release import observing
from release.observing import EXPORTS, PROGRAMS, RUN, STORED, VIEWS, copy_of
from support import opari_py, region, report, sh, write

EXPECTED = json.loads((STORED / "expected.json").read_text())


def assert_keeps(old, new, where="result"):
    """`new` says all that `old` said. It may have more fields."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), where
        for key, value in old.items():
            assert_keeps(value, new[key], f"{where}[{key!r}]")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, value in enumerate(old):
            assert_keeps(value, new[index], f"{where}[{index}]")
    else:
        assert new == (pytest.approx(old, abs=2e-9) if isinstance(old, float) else old), where


@pytest.mark.parametrize("language", PROGRAMS)
def test_its_mirror_builds_runs_and_records(language, tmp_path):
    assert observing.mirror_recording(copy_of("mirror", tmp_path), language) == EXPECTED["mirror"][language]


@pytest.fixture(scope="module")
def renewed_mirror(tmp_path_factory):
    folder = tmp_path_factory.mktemp("renewed")
    mirror = copy_of("mirror", folder)
    opari_py("instrument", copy_of("source", folder), "-o", mirror, cwd=folder)
    return mirror


@pytest.mark.parametrize("language", PROGRAMS)
def test_instrument_renews_its_mirror_with_the_same_ids(language, renewed_mirror, tmp_path):
    mirror = shutil.copytree(renewed_mirror, tmp_path / "mirror")
    assert observing.mirror_recording(mirror, language) == EXPECTED["mirror"][language]


@pytest.mark.parametrize("language", PROGRAMS)
def test_wrap_and_run_give_the_same_ids(language, tmp_path):
    assert observing.wrapper_recording(tmp_path, language) == EXPECTED["wrapper"][language]


def test_its_settings_and_filter_choose_the_same_regions(tmp_path):
    assert observing.listed_regions(tmp_path) == EXPECTED["listed"]


def with_own_time(figures):
    """The release gave all of an MPI call's time as work. The trace now tells its waiting, so only their sum stays."""
    if isinstance(figures, list):
        return list(map(with_own_time, figures))
    if not isinstance(figures, dict):
        return figures
    kept = {key: with_own_time(value) for key, value in figures.items()}
    kept.pop("overhead", None)  # an estimate, which has been bettered
    if "wait_s" in kept:
        kept.pop("imbalance", None)
        kept["own_s"] = kept.pop("exclusive_s") + kept.pop("wait_s")
    return kept


@pytest.mark.parametrize("name", VIEWS)
def test_its_run_keeps_its_report(name):
    assert_keeps(with_own_time(EXPECTED["report"][name]), with_own_time(observing.view(name)))


def test_its_run_keeps_the_waiting_outside_mpi_and_gains_that_inside():
    old, new = EXPECTED["report"]["region"]["regions"], observing.view("region")["regions"]
    assert_keeps(*([each for each in regions if each["group"] != "mpi"] for regions in (old, new)))
    in_calls_s = sum(each["wait_s"] for each in new if each["group"] == "mpi")
    assert 0.1 < in_calls_s <= sum(EXPECTED["advice"]["wait_states"].values())


def test_its_run_keeps_its_advice():
    assert_keeps(EXPECTED["advice"], observing.advice())


@pytest.mark.parametrize("format_name", EXPORTS)
def test_its_run_keeps_its_exports(format_name, tmp_path):
    assert_keeps(EXPECTED["exports"][format_name], EXPORTS[format_name](tmp_path))


def test_region_is_a_decorator_and_a_context_manager(tmp_path):
    script = """
        import opari_py

        @opari_py.region("solve")
        def solve():
            with opari_py.region("halo"):
                pass

        solve()
        solve()
    """
    sh(sys.executable, write(tmp_path / "script.py", script).name, cwd=tmp_path, OPARI_PY_OUT="run")
    found = {entry["name"]: [entry["id"], entry["visits"]] for entry in report(tmp_path / "run")["regions"]}
    assert found == EXPECTED["python regions"]


def test_load_gives_the_fields_of_the_report():
    from opari_py import load

    profile, expected = load(RUN), EXPECTED["report"]["region"]
    assert (profile.complete, profile.wall_s) == (True, pytest.approx(expected["wall_s"]))
    figures = ("visits", "inclusive_s", "exclusive_s", "wait_s", "min_s", "max_s")
    for loaded, entry in zip(profile.regions, expected["regions"], strict=True):
        for name in ("id", "group", "construct", "name", "function", "file", "line", "end_line", *figures):
            assert_keeps(entry[name], getattr(loaded, name), name)
        for thread, thread_entry in zip(loaded.threads, entry["threads"], strict=True):
            for name in ("rank", "process", "thread", *figures):
                assert_keeps(thread_entry[name], getattr(thread, name), name)
    assert list(profile.to_pandas()["visits"]) == [entry["visits"] for entry in expected["regions"]]
    assert len(profile.to_pandas("thread")) == sum(len(entry["threads"]) for entry in expected["regions"])
    assert profile.run.nodes.visits.sum() == sum(entry["visits"] for entry in expected["regions"])


def test_measurement_load_and_by_region():
    from opari_py.analysis.views import by_region
    from opari_py.measurement import load

    run, expected = load(str(RUN)), EXPECTED["report"]["region"]["regions"]
    assert run.nodes.wait_s.sum() == pytest.approx(sum(entry["wait_s"] for entry in expected))
    rows = {row.region.place: row for row in by_region(run)}
    loop = region({"regions": expected}, "parallel for")
    assert rows["ranks.c:12-13"].figures.wait_s == pytest.approx(loop["wait_s"])
    assert rows["ranks.c:12-13"].imbalance() == pytest.approx(loop["imbalance"], abs=1e-4)


def test_the_classes_that_the_docs_point_to_keep_their_fields():
    from opari_py.measurement import events, model

    for module in (events, model):
        for name, fields in EXPECTED["fields"][module.__name__].items():
            assert [field for field in fields if not hasattr(getattr(module, name), field)] == [], name


def test_the_trace_as_events_and_as_batches(tmp_path, monkeypatch):
    from opari_py.measurement import load, trace
    from opari_py.measurement.events import Kind, Role

    (tmp_path / "opari-py-runs").mkdir()
    copy_of("run", tmp_path / "opari-py-runs")
    monkeypatch.chdir(tmp_path)
    run = load()
    forks = []
    for stream in trace.streams(run):
        thread, events = run.threads[stream.thread], list(trace.events(run, stream))
        times = [time for batch in trace.batches(run, stream) for time in batch.time_s]
        assert [event.time_s for event in events] == times
        forks += [
            (thread.rank, thread.number, run.regions_along(event.path)[-1].label)
            for event in events
            if event.kind == Kind.ENTER and event.role == Role.FORKER and event.visit
        ]
    assert forks == [(rank, 0, label) for rank in (0, 1) for label in ("parallel for", "parallel") * 2]


def test_advise_gives_the_findings_as_dataclasses():
    from opari_py import advice, measurement

    findings = advice.advise(measurement.load(RUN)).findings
    expected = [[finding["code"], finding["lost_s"]] for finding in EXPECTED["advice"]["findings"]]
    assert_keeps(expected, [[finding.code, finding.lost_s] for finding in findings])
