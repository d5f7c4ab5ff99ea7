"""What a tally can say of a call path's time. The runtime's side is runtime/core/format.h."""

from enum import IntEnum


class TallyKind(IntEnum):
    # seconds: the part of the path's own work, or waiting, for which measuring was off.
    OFF_IN_WORK = 0
    OFF_IN_WAIT = 1
    # A filtered region lies in the path's work or waiting. A CALL is one to MPI or to a device.
    FILTERED_IN_WORK = 2
    FILTERED_IN_WAIT = 3
    FILTERED_CALL = 4
    # seconds: the part of the path's own work; amount: with the regions inside; detail: the other members' seconds.
    FILTERED_TEAM = 5
    UNPROBED_TEAM = 6
    UNPROBED_BARRIER = 7
    UNSEEN_TASKLOOP = 8
    # count: calls that made a task or fetched a chunk; amount: how many were timed; seconds: what those took.
    TASKS = 9
    CHUNKS = 10
    # count: starts of a loop; amount, largest: their iterations; detail: the latest chunk size * 256 + omp_sched_t.
    LOOPS = 11
    # seconds, amount: stretches of throttled visits that came in quick succession, and those visits.
    RAPID_VISITS = 12
    # count: the iterations of a taskloop that were timed; its tasks, if a hook timed those.
    ITERATIONS = 13
    # seconds: the part of the path's waiting that was for a task's dependences, or for a taskloop's end.
    TASK_WAITS = 14


GAPS = (TallyKind.FILTERED_TEAM, TallyKind.UNPROBED_TEAM, TallyKind.UNPROBED_BARRIER)
