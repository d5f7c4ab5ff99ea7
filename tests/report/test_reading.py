"""Folders and files that are missing, foreign, damaged, old or new."""

import os
import random
import shutil
from pathlib import Path

import pytest
from report.generated import SECOND, ocean
from runtime.probed import assert_trace_equals_profile
from support import opari_py, region, report

from opari_py.diagnostics import OpariError
from opari_py.measurement import layout, load
from opari_py.output import json_report

STORED = Path(__file__).with_name("stored")


def error_of(*arguments, cwd):
    done = opari_py("report", *arguments, cwd=cwd, status=2)
    assert done.stdout == ""
    (message,) = done.stderr.splitlines()
    return message


def test_a_missing_or_foreign_folder_is_one_message(tmp_path):
    (tmp_path / "foreign").mkdir()
    (tmp_path / "foreign" / "notes.profile").touch()
    assert error_of(cwd=tmp_path).endswith("[no-run]")
    assert error_of("gone", cwd=tmp_path) == "gone: error: no such run folder [no-run]"
    assert error_of("foreign", cwd=tmp_path).endswith("[not-a-run]")
    assert error_of("foreign/notes.profile", cwd=tmp_path).endswith("[not-a-run]")


def test_the_newest_run_is_the_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, changed in (("a", 100), ("b", 300), ("c", 200)):
        os.utime(ocean().save(tmp_path / "opari-py-runs" / name).parent, (changed, changed))
    (tmp_path / "opari-py-runs" / "empty").mkdir()
    assert load().folder.name == load("opari-py-runs").folder.name == "b"


def test_a_newer_format_is_refused_by_name(tmp_path):
    with ocean().save(tmp_path / "run").open("r+b") as file:
        file.seek(8)
        file.write((layout.VERSION + 1).to_bytes(4, "little"))
    assert f"format version {layout.VERSION + 1}" in error_of("run", cwd=tmp_path)


def test_missing_ranks_are_named(tmp_path):
    for rank in (0, 2, 6):
        ocean(rank, 8).save(tmp_path / "run")
    assert "no profile of rank 1, 3-5, 7 (of 8)" in opari_py("report", "run", cwd=tmp_path).stderr
    profile = report(tmp_path / "run")
    assert (profile["complete"], region(profile, "parallel for")["visits"]) == (False, 6)


@pytest.mark.parametrize("kept", [0, 100, 1400])
def test_a_truncated_file_is_named_and_the_rest_is_reported(tmp_path, kept):
    ocean(0, 2).save(tmp_path)
    os.truncate(damaged := ocean(1, 2).save(tmp_path), kept)
    run = load(tmp_path)
    assert (run.complete, run.problems[0].code, run.problems[0].file) == (False, "damaged-file", str(damaged))
    assert len(run.nodes) == (7 if kept > 1000 else 6)


def test_a_run_of_nothing_but_garbage_is_an_error(tmp_path):
    ocean().save(tmp_path / "run").write_bytes(b"garbage" * 200)
    assert "is corrupt" in error_of("run", cwd=tmp_path)


def test_overwritten_blocks_never_give_a_traceback_or_an_impossible_time(tmp_path):
    shutil.copytree(STORED / "1", tmp_path, dirs_exist_ok=True)
    (file,) = tmp_path.glob("*.profile")
    original, noise = file.read_bytes(), random.Random(1)
    wall_s = load(tmp_path).wall_s
    for _ in range(300):
        start = noise.randrange(len(original.rstrip(b"\0")))
        file.write_bytes(original[:start] + noise.randbytes(160) + original[start + 160 :])
        try:
            run = load(tmp_path)
        except OpariError:
            continue
        assert "".join(json_report.render(run, "callpath"))
        assert not run.complete or start < layout.HEADER.itemsize
        assert run.wall_s < 2 * wall_s
        assert (run.nodes.inclusive_s <= wall_s).all()


def test_another_hosts_clock_is_put_on_rank_zeros(tmp_path):
    ocean(0, 2).save(tmp_path)
    other = ocean(1, 2, host="far", clock_skew_s=-30)
    other.text(layout.NOTE, f"clock {1 * SECOND} {2 * SECOND}")
    other.text(layout.NOTE, f"clock {9 * SECOND} {10 * SECOND + 8000}")
    other.save(tmp_path)
    near, far = load(tmp_path).processes
    assert far.clock.moment(5 * SECOND) == pytest.approx(near.clock.moment(6 * SECOND + 4000), abs=1e-9)
    assert near.start_s == 0
    # Further down the tree, a rank has compared its clock only with its parent's.
    third = ocean(2, 3, host="farther", clock_skew_s=70)
    third.text(layout.NOTE, f"clock {2 * SECOND} {5 * SECOND} 1")
    third.save(tmp_path)
    near, _, farther = load(tmp_path).processes
    assert farther.clock.moment(2 * SECOND) == pytest.approx(near.clock.moment(6 * SECOND + 4000), abs=1e-9)


@pytest.mark.parametrize("version", range(1, layout.VERSION + 1))
def test_a_stored_run_of_each_version_still_reads(version):
    """Made by the scenario `uneven` of tests/runtime/programs/teams.c, traced, with cpu_time."""
    run = load(STORED / str(version))
    team = region({"regions": list(json_report.region_entries(run))}, "parallel")
    assert (run.complete, team["visits"], len(team["threads"])) == (True, 6, 3)
    assert team["exclusive_s"] == pytest.approx(0.24, abs=0.02)
    assert team["wait_s"] == pytest.approx(0.12, abs=0.02)
    assert 0 < team["metrics"]["cpu_time_s"] < 0.01
    assert_trace_equals_profile(run)


def test_stored_packed_blocks_still_read():
    """Made by the scenario `contended`, with buffers of 8 KiB. The packing's hashes are part of the format."""
    run = load(STORED / "2-packed")
    assert all(stream.chunks[0].packed_size for stream in run.streams)
    assert_trace_equals_profile(run)
