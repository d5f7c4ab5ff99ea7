"""The simulation of tasks, on graphs whose outcome can be worked out by hand."""

import pytest

from opari_py.analysis.prediction.model import AS_IT_IS, WhatIf
from opari_py.analysis.prediction.task_graph import Act, Task, Taskloop
from opari_py.analysis.prediction.task_scheduler import TaskScheduler
from opari_py.measurement.model import NO_PARENT

MAKER, SHORT, LONG, LOCK = range(4)


def work(seconds):
    return (Act.WORK, seconds, NO_PARENT)


def task(seconds, *after, region=SHORT):
    return Task(region, [work(seconds)], set(after))


def making(*tasks):
    return Task(MAKER, [(Act.SPAWN, each, NO_PARENT) for each in tasks])


def seconds_with(threads, root, what_if=AS_IT_IS, is_llvm=False):
    return TaskScheduler(threads, is_llvm, what_if).run([root])


def diamond():
    top = task(1)
    sides = [task(2, top), task(2, top), task(8, top, region=LONG)]
    return making(top, *sides, task(1, *sides))


@pytest.mark.parametrize(("threads", "seconds"), [(1, 14), (2, 12), (3, 10), (None, 10)])
def test_a_task_waits_for_its_dependences_and_for_a_thread(threads, seconds):
    assert seconds_with(threads, diamond()) == seconds


def test_the_critical_path_names_the_tasks_that_hold_the_others_up():
    scheduler = TaskScheduler(8, False, AS_IT_IS)
    scheduler.run([diamond()])
    assert scheduler.critical_path() == {SHORT: 2, LONG: 8}


def test_a_change_gains_only_until_another_chain_is_longest():
    assert seconds_with(8, diamond(), WhatIf(LONG, factor=0.5)) == 6
    assert seconds_with(8, diamond(), WhatIf(LONG, is_balanced=True)) == 4


@pytest.mark.parametrize("is_llvm", [False, True])
@pytest.mark.parametrize(("threads", "seconds"), [(1, 8 * 4 + 7), (8, 4 + 3)])
def test_a_thread_that_waits_runs_its_own_child(threads, seconds, is_llvm):
    def tree(depth):
        if not depth:
            return task(4)
        parent = making(tree(depth - 1), tree(depth - 1))
        parent.acts.append(work(1e-9))
        parent.wait_for_children()
        parent.acts.append(work(1))
        return parent

    assert seconds_with(threads, tree(3), is_llvm=is_llvm) == pytest.approx(seconds)


def test_tasks_queue_for_a_lock():
    acts = [work(3), (Act.LOCK, "a", LOCK), (Act.WORK, 1, LOCK), (Act.UNLOCK, "a", LOCK)]
    root = making(*(Task(SHORT, acts) for _ in range(8)))
    assert seconds_with(8, root) == 3 + 8
    assert seconds_with(8, root, WhatIf(LOCK, is_balanced=True)) == 3 + 1


@pytest.mark.parametrize(("clause", "seconds"), [({}, 2), ({"grainsize": 4}, 4), ({"num_tasks": 2}, 8)])
def test_a_taskloop_is_cut_for_the_new_team(clause, seconds):
    loop = Taskloop(SHORT, 16, 0, True, pieces=[task(1) for _ in range(16)], **clause)
    assert seconds_with(8, Task(MAKER, [(Act.TASKLOOP, loop, NO_PARENT)])) == seconds
