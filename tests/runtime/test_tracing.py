"""The trace and its reader. That its totals equal the profile's is checked with most other scenarios."""

import os
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from runtime.probed import Measured, assert_trace_equals_profile, scenario

from opari_py.advice import advise
from opari_py.analysis.trace_totals import stream_totals
from opari_py.diagnostics import OpariError
from opari_py.measurement import load, trace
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
    assert run.streams[0].file.stat().st_size < 4_000_000 * 2.5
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


def test_no_damage_to_a_packed_block_passes_for_events(tmp_path):
    run = traced(tmp_path, "teams", "contended", OPARI_PY_TRACE_BUFFER=8).run
    stream = replace(run.streams[0], chunks=run.streams[0].chunks[:2])
    whole, block = list(trace.events(run, stream)), stream.chunks[1]
    data = stream.file.read_bytes()
    for at in range(block.offset, block.offset + block.packed_size, 3):
        with stream.file.open("r+b") as file:
            os.pwrite(file.fileno(), bytes([data[at - 3], *data[at - 2 : at], data[at] ^ 1 << at % 8]), at - 3)
        warnings = []
        times = np.concatenate([batch.time_s for batch in trace.batches(run, stream, warnings.append)])
        assert (len(warnings), times[-1] < whole[-1].time_s) == (1, True)


def test_a_block_that_a_killed_thread_never_wrote_hides_no_other_threads(tmp_path):
    run = traced(tmp_path, "teams", "contended", OPARI_PY_TRACE_BUFFER=8).run
    first, *others = run.streams
    with first.file.open("r+b") as file:
        os.pwrite(file.fileno(), bytes(24 + first.chunks[1].packed_size), first.chunks[1].offset - 24)
    assert [stream.chunks for stream in load(run.folder).streams] == [first.chunks[:1], *(s.chunks for s in others)]


def test_packing_keeps_any_numbers(tmp_path):
    result = traced(tmp_path, "regions", "scattered", OPARI_PY_TRACE_BUFFER=64)
    events = trace.events(result.run, result.run.streams[0])
    read = [[*event.detail[1:4], event.detail.token] for event in events if event.kind == Kind.SEND]
    assert read == [list(map(int, line.split())) for line in result.done.stdout.splitlines()]
    assert len(read) == 10_000


def test_past_its_limit_a_trace_stops_and_the_profile_goes_on(tmp_path):
    result = traced(tmp_path, "regions", "frequent", OPARI_PY_TRACE_LIMIT=1, OPARI_PY_TRACE_BUFFER=64)
    assert (result.codes, result.run.complete, result.done.stderr) == (["trace-limit"], True, "")
    assert result.visits == {"tiny": 1_000_000, "barrier": 1_000_000}
    (stream,) = result.run.streams
    assert 1 << 20 < stream.file.stat().st_size < (1 << 20) + (70 << 10)
    assert 200_000 < stream_totals(result.run, stream).visits.sum() < 600_000
    advice = advise(result.run)
    assert not advice.critical_path
    assert any("the trace stops early" in note for note in advice.notes)
