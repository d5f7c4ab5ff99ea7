"""The trace and its reader. That its totals equal the profile's is checked with most other scenarios."""

import os
from collections import defaultdict

import pytest
from runtime.probed import Measured, assert_trace_equals_profile, scenario

from opari_py.diagnostics import OpariError
from opari_py.measurement import trace
from opari_py.measurement.events import Kind, Role


def traced(tmp_path, program, name, **options):
    return scenario(tmp_path, program, name, OPARI_PY_TRACE=1, **options)


def test_a_run_without_a_trace_says_how_to_get_one(tmp_path):
    with pytest.raises(OpariError, match="--trace"):
        trace.streams(scenario(tmp_path, "regions", "timed").run)


def test_teams_share_a_name_and_end_together(tmp_path):
    run = traced(tmp_path, "teams", "resized").run
    teams = defaultdict(list)
    for stream in run.streams:
        for event in trace.events(run, stream):
            if event.kind == Kind.TEAM:
                team = event.detail
            elif event.kind == Kind.EXIT:
                assert event.role == (Role.MEMBER if team.subject else Role.FORKER)
                teams[team.peer, team.token].append((team.subject, team.detail, event.time_s))
    assert [len(members) for members in teams.values()] == [4, 2, 2] * 4
    for members in teams.values():
        assert sorted(members) == [(number, len(members), members[0][2]) for number in range(len(members))]


def test_flushes_are_shown_and_charged_to_no_region(tmp_path):
    result = traced(tmp_path, "regions", "frequent", OPARI_PY_TRACE_BUFFER=64)
    run = result.run
    flushed = 0
    for batch in trace.batches(run, run.streams[0]):
        assert (batch.kind[batch.details.row] == Kind.FLUSH).all()
        flushed += (batch.details.end_s - batch.details.begin_s).sum()
    assert flushed == pytest.approx(result.report["overhead"]["flush_s"]) != 0
    assert run.nodes.inclusive_s.sum() + flushed <= run.wall_s
    assert run.streams[0].file.stat().st_size < 4_000_000 * 16 * 1.05
    assert_trace_equals_profile(run)


def test_details_survive_the_cuts_between_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(trace, "BATCH_RECORDS", 1001)
    run = traced(tmp_path, "regions", "adapter").run
    sends = [event for event in trace.events(run, run.streams[0]) if event.kind == Kind.SEND]
    assert [event.detail[:5] for event in sends] == [(5, 0, -2, tag, 1 << 40) for tag in range(20_000)]
    assert {run.regions_along(event.path)[-1].name for event in sends} == {"MPI_Send"}
    (kernel,) = trace.events(run, run.streams[1])
    assert (kernel.kind, run.regions_along(kernel.path)[-1].name, kernel.detail.tag) == (Kind.KERNEL, "target", 4)
    assert kernel.detail.begin_s < kernel.detail.end_s <= kernel.time_s
    assert_trace_equals_profile(run)


def balance(run, warn):
    kinds = [event.kind for stream in run.streams for event in trace.events(run, stream, warn)]
    assert kinds.count(Kind.ENTER) == kinds.count(Kind.EXIT)
    return kinds.count(Kind.ENTER)


def test_a_truncated_trace_is_named_and_read_up_to_there(tmp_path):
    file = traced(tmp_path, "teams", "contended", OPARI_PY_TRACE_BUFFER=8).run.streams[0].file
    os.truncate(file, file.stat().st_size * 2 // 3 + 5)
    result = Measured(file.parent)
    assert [(problem.code, problem.file) for problem in result.run.problems] == [("damaged-file", str(file))]
    assert result.visits["section"] == 6000
    assert 0 < balance(result.run, pytest.fail) < 6000


def test_a_corrupt_trace_is_named_and_read_up_to_there(tmp_path):
    run = traced(tmp_path, "teams", "contended").run
    with run.streams[0].file.open("r+b") as file:
        file.seek(run.streams[0].chunks[0][0] + 16 * 500)
        file.write(b"\x5a" * 64)
    warnings = []
    assert 3000 < balance(run, warnings.append) < 3200
    assert [warning.file for warning in warnings] == [str(run.streams[0].file)]
