"""The simulation of loops, on costs whose outcome can be worked out by hand."""

import numpy as np
import pytest

from opari_py.analysis.prediction.costs import Costs
from opari_py.analysis.prediction.queueing import ORDERED, Hold, finish_in_turns
from opari_py.analysis.prediction.schedules import IN_BLOCKS, ONE_BY_ONE, Schedule

RISING = Costs.of_each(np.arange(1.0, 9))


@pytest.mark.parametrize(
    ("schedule", "threads", "done"),
    [
        (IN_BLOCKS, 3, [6, 15, 15]),
        (Schedule("static", 1), 2, [16, 20]),
        (Schedule("static", 3), 2, [21, 15]),
        (Schedule("dynamic", 2), 3, [18, 7, 11]),
        (Schedule("dynamic", 1, is_llvm=True), 2, [18, 18]),
        (Schedule("dynamic", 1, is_llvm=True, is_monotonic=True), 2, [16, 20]),
        (Schedule("guided"), 2, [17, 19]),
        (IN_BLOCKS, 10, [*range(1, 9), 0, 0]),
    ],
)
def test_each_schedule_hands_out_its_own_chunks(schedule, threads, done):
    assert schedule.finish(RISING, np.zeros(threads)).tolist() == done


def test_a_dynamic_schedule_passes_over_a_late_thread():
    assert ONE_BY_ONE.finish(Costs.even(6, 6), np.array([4.0, 0])).tolist() == [5, 5]


def test_two_sums_give_a_triangle_back():
    costs = Costs.of_blocks(np.array([0, 500, 1000]), np.array([1.0, 3]))
    assert costs.between(np.linspace(0, 1000, 5)) == pytest.approx([0.25, 0.75, 1.25, 1.75])


@pytest.mark.parametrize("most_steps", [0, 10_000], ids=["bounds", "simulated"])
@pytest.mark.parametrize(("threads", "seconds"), [(2, 32 * 5 + 1), (4, 16 * 5 + 3), (16, 4 + 64)])
def test_a_lock_holds_up_a_loop_once_it_is_never_free(threads, seconds, most_steps):
    done = finish_in_turns(IN_BLOCKS, Costs.even(64, 64 * 5), [Hold("a", 0, 1, 1)], np.zeros(threads), most_steps)
    assert done.max() == pytest.approx(seconds)


def test_two_locks_are_held_side_by_side():
    holds = [Hold("a", 0, 1, 1), Hold("b", 1, 1, 1)]
    assert finish_in_turns(IN_BLOCKS, Costs.even(64, 128), holds, np.zeros(64), 10_000).max() == 65


def test_locks_that_iterations_take_by_turns_do_not_add_up():
    holds = [Hold(lock, 0, 0.25, 1) for lock in range(4)]
    assert finish_in_turns(IN_BLOCKS, Costs.even(8, 8), holds, np.zeros(8), 100).max() == 2


def test_a_rare_lock_is_taken_by_the_costly_iterations():
    costs = Costs.of_each(np.array([11.0, 1, 1, 1, 11, 1, 1, 1]))
    assert finish_in_turns(IN_BLOCKS, costs, [Hold("a", 0, 0.25, 10)], np.zeros(8), 100).max() == 21


def test_an_ordered_loop_in_blocks_is_nearly_serial():
    costs, holds = Costs.even(8, 80), [Hold(ORDERED, 0, 1, 1)]
    assert finish_in_turns(IN_BLOCKS, costs, holds, np.zeros(2), 100).max() == 71
    assert finish_in_turns(Schedule("static", 1), costs, holds, np.zeros(2), 100).max() == 41
