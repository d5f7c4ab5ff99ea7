"""One pass over a trace gives its messages and teams, whichever output asks."""

from collections import Counter, defaultdict, deque
from dataclasses import fields

import numpy as np
import pytest
from support import ROOT

from opari_py.analysis.trace import messages
from opari_py.analysis.trace.messages import MessageMatcher, MpiEvents
from opari_py.analysis.trace.teams import TeamMembers, seats_in, stays_in
from opari_py.measurement import load, trace
from opari_py.measurement.events import Kind
from opari_py.output.exports import exporter
from opari_py.output.html_report import page
from opari_py.output.html_report.options import Options

# Two ranks of two threads, whose streams are in that order.
RUN = load(ROOT / "tests/release/stored/run")


def events(stream, *rows):
    """A row is a time, a kind, a token, a tag and a size. The peer is the other rank."""
    time_s, kind, token, tag, size = map(np.array, zip(*rows, strict=True))
    given = {"stream": stream, "peer": 1 - stream // 2, "time_s": time_s, "posted_s": time_s, "kind": kind}
    given |= {"token": token, "tag": tag, "size": size}
    columns = ((field.name, getattr(MpiEvents.empty(), field.name).dtype) for field in fields(MpiEvents))
    return MpiEvents(*(np.full(len(rows), given.get(name, 0), dtype) for name, dtype in columns))


def pairs_of(*tables):
    """Each message's size as it was sent, and when its receive completed."""
    matcher = MessageMatcher(RUN)
    for table in tables:
        matcher.add(table)
    return sorted(pair for sends, ends in matcher.pairs() for pair in zip(sends.size, ends.time_s, strict=True))


SENDS = events(0, (1, Kind.SEND, 0, 7, 10), (2, Kind.SEND, 0, 7, 20))


def test_receives_match_in_the_order_of_their_posting_though_another_thread_completes_them():
    posted = events(3, (3, Kind.RECEIVE_START, 1, -1, 0), (4, Kind.RECEIVE_START, 2, 7, 0))
    completed = events(2, (5, Kind.RECEIVE_COMPLETE, 2, 7, 20), (6, Kind.RECEIVE_COMPLETE, 1, 7, 10))
    assert pairs_of(SENDS, completed, posted) == [(10, 6), (20, 5)]


def test_a_cancelled_send_never_arrives_and_a_freed_one_does():
    started = events(0, (1, Kind.SEND_START, 1, 7, 10), (2, Kind.REQUEST_CANCELLED, 1, 7, 0))
    freed = events(0, (3, Kind.SEND_START, 2, 7, 20))
    assert pairs_of(started, freed, events(2, (4, Kind.RECEIVE, 0, 7, 20))) == [(20, 4)]


def test_no_message_gives_no_pair():
    assert pairs_of() == pairs_of(SENDS) == []


def test_matching_in_slices_gives_the_same_pairs_and_holds_few(monkeypatch):
    for name, value in (("PIECE_ROWS", 8), ("SLICE_ROWS", 32), ("SPOOL_BYTES", 1000)):
        monkeypatch.setattr(messages, name, value)
    random = np.random.default_rng(0)
    sent = [(time, Kind.SEND, 0, random.integers(3), time) for time in range(2000)]
    received = sorted((time + 20 * random.random(), Kind.RECEIVE, 0, tag, 0) for time, _, _, tag, _ in sent)
    queues = defaultdict(deque)
    for *_, tag, size in sent:
        queues[tag].append(size)
    wanted = sorted((queues[tag].popleft(), time) for time, _, _, tag, _ in received)
    held, matches = [], MessageMatcher._matches
    monkeypatch.setattr(
        MessageMatcher, "_matches", lambda self, ends, before_s: held.append(len(ends)) or matches(self, ends, before_s)
    )
    assert pairs_of(events(1, *sent[1::2]), events(0, *sent[::2]), events(2, *received)) == wanted
    assert max(held) < 200


def test_the_members_of_each_team():
    teams, seats = TeamMembers(RUN), []
    batches = [(stream.thread, batch) for stream in RUN.streams for batch in trace.batches(RUN, stream)]
    for thread, batch in batches:
        teams.add(thread, stays_in(batch))
    for thread, batch in batches:
        own = seats_in(thread, batch)
        seats += [(thread, teams.line_ups()[each]) for each in teams.line_up_in(thread // 2, own.team, own.round)]
    assert Counter(seats) == {(0, (0, 1)): 4, (1, (0, 1)): 4, (2, (2, 3)): 4, (3, (2, 3)): 4}


@pytest.fixture
def readings(monkeypatch):
    """How often each thread's stream is read."""
    counts, batches = Counter(), trace.batches
    monkeypatch.setattr(trace, "batches", lambda *given: counts.update([given[1].thread]) or batches(*given))
    return counts


@pytest.mark.parametrize("options", [Options(), Options(ranks=(range(1, 2),))])
def test_a_page_reads_the_trace_once_and_then_the_critical_paths_streams(options, readings):
    page.render(RUN, options)
    assert readings == {0: 2, 1: 2, 2: 2, 3: 1}  # the path never runs on the last thread


def test_perfetto_reads_the_trace_once(readings, tmp_path):
    exporter("perfetto").write(RUN, tmp_path / "trace.json", lambda done, total: None)
    assert readings == {0: 1, 1: 1, 2: 1, 3: 1}
