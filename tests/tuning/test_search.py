"""The search's decisions, on times that are worked out and not measured."""

import math
import random
from pathlib import Path

import pytest

from opari_py.advice.model import Place
from opari_py.languages.site import Span
from opari_py.tuning.model import Change, Claim
from opari_py.tuning.search.racing import Entrant, Races, is_proved
from opari_py.tuning.search.screening import Pick, _Group
from opari_py.tuning.search.selection import Selection
from opari_py.tuning.trials.journal import Journal
from opari_py.tuning.trials.processes import Streams, execute
from opari_py.tuning.trials.shell import Failed, OutOfTime


class ModelRuns:
    seconds = 1.0

    def __init__(self, time_of, noise=0.002, most=math.inf):
        self.time_of, self.noise, self.most, self.count, self.random = time_of, noise, most, 0, random.Random(1)

    def timed(self, variant, variables):
        if self.count == self.most:
            raise OutOfTime
        self.count += 1
        return self.time_of({change.place.line for change in variant}) * self.random.lognormvariate(0, self.noise)


def change(line, at=None):
    start = at or line
    return Change("schedule", Place("a.c", line, line), f"change {line}", "", 1, (Claim(Span(start, start + 1)),))


def selected(folder, picks, runs):
    races = Races(runs, Journal(folder), 100)
    selection = Selection(picks, 1.0, races, lambda step: None)
    selection.select()
    gain = races.proof(Entrant(()), Entrant(selection.variant), selection.speedup)
    return {each.change.place.line: each.share for each in selection.kept(gain)}, selection.rejections


def test_each_change_gets_its_share_and_an_idle_one_is_dropped(tmp_path):
    runs = ModelRuns(lambda lines: 1 - 0.3 * (1 in lines) - 0.1 * (2 in lines))
    shares, rejected = selected(tmp_path, [Pick(change(line), 0.2) for line in (1, 2, 3)], runs)
    assert shares == pytest.approx({1: 0.75, 2: 0.25}, abs=0.02)
    assert [each.change.place.line for each in rejected] == [3]


def test_a_change_that_a_later_one_makes_needless_is_dropped(tmp_path):
    runs = ModelRuns(lambda lines: 0.5 if 2 in lines else 0.8 if 1 in lines else 1)
    assert selected(tmp_path, [Pick(change(1), 0.5), Pick(change(2), 0.2)], runs)[0] == {2: 1}


def test_a_change_that_saves_next_to_nothing_of_the_original_is_dropped(tmp_path):
    runs = ModelRuns(lambda lines: 0.02 - 0.008 * (2 in lines) if 1 in lines else 1)
    assert selected(tmp_path, [Pick(change(1), 0.9), Pick(change(2), 0.2)], runs)[0] == {1: 1}


def test_a_rejection_gives_the_time_that_its_rival_really_took():
    better, worse = change(1), change(2)
    (rejection,) = _Group([better, worse], None, 1.0, 1.25, {better: 1.1, worse: 1.5}).rejections()
    assert rejection.reason == "the run took 1.50s, and 1.10s with change 1"


def test_of_two_that_exclude_each_other_the_faster_stays(tmp_path):
    runs = ModelRuns(lambda lines: 1 - 0.1 * (1 in lines) - 0.3 * (2 in lines))
    assert selected(tmp_path, [Pick(change(1), 0.5), Pick(change(2, at=1), 0.2)], runs)[0] == {2: 1}


def test_a_hundred_small_changes_are_raced_as_one_and_a_bad_one_is_found(tmp_path):
    def time_of(lines):
        if 100 in lines:
            raise Failed("it crashed")
        return 1 - 0.005 * len(lines)

    runs = ModelRuns(time_of)
    shares, rejected = selected(tmp_path, [Pick(change(line), 0.005) for line in range(1, 101)], runs)
    assert len(shares) > 90 and sum(shares.values()) == pytest.approx(1)
    assert [each.change.place.line for each in rejected if each.reason == "it crashed"] == [100]
    assert runs.count < 200


def test_a_search_goes_on_from_its_journal_but_the_proof_is_fresh(tmp_path):
    def time_of(lines):
        return 1 - 0.2 * len(lines)

    picks, whole = [Pick(change(line), 0.2) for line in (1, 2)], ModelRuns(time_of)
    selected(tmp_path / "whole", picks, whole)
    with pytest.raises(OutOfTime):
        selected(tmp_path / "cut", picks, ModelRuns(time_of, most=14))
    resumed = ModelRuns(time_of)
    assert set(selected(tmp_path / "cut", picks, resumed)[0]) == {1, 2}
    assert 20 <= resumed.count == whole.count - 12


def test_a_slow_program_goes_from_a_clear_trial_straight_to_the_proof(tmp_path):
    runs = ModelRuns(lambda lines: 1 - 0.4 * len(lines))
    for saved_s, taken in ((0.4, 1), (0.05, 0)):
        selection = Selection([Pick(change(1), saved_s)], 1.0, Races(runs, Journal(tmp_path), 100), lambda step: None)
        selection.trust_first()
        assert (len(selection.variant), runs.count) == (taken, 0)


@pytest.mark.parametrize(("new_s", "least", "most"), [(1, 0, 1), (0.85, 95, 100)])
def test_noise_is_seldom_taken_for_a_gain_and_seldom_hides_one(tmp_path, new_s, least, most):
    races = Races(ModelRuns(lambda lines: new_s if lines else 1, noise=0.1), Journal(tmp_path), 100)
    proofs = (races.proof(Entrant(()), Entrant((change(1),)), 1.1) for _ in range(100))
    assert least <= sum(map(is_proved, proofs)) <= most


def test_a_command_that_hangs_is_ended_with_its_children(tmp_path):
    streams = Streams(*(tmp_path / name for name in ("in", "out", "err")))
    streams.input.touch()
    ending = execute(["/bin/sh", "-c", "trap '' TERM; sleep 100 & echo $!; wait"], tmp_path, {}, streams, 0.5)
    assert ending.status is None and "did not end" in str(ending)
    status = Path(f"/proc/{streams.output.read_text().strip()}/stat")
    assert not status.exists() or status.read_text().split()[2] != "S"
