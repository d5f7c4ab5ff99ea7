"""What a thread-second can be spent on."""

from enum import IntEnum, StrEnum, auto


class TimeClass(StrEnum):
    USEFUL = "useful"
    IMBALANCE = "imbalance"
    SYNCHRONISATION = "synchronisation"
    LIMITED_PARALLELISM = "limited_parallelism"
    MANAGEMENT = "management"
    SERIAL_IDLE = "serial_idle"
    MPI = "mpi"
    DEVICE_WAIT = "device_wait"
    UNKNOWN = "unknown"


class Cause(IntEnum):
    """Finer than a class: each calls for another change."""

    WORK = 0
    UNEVEN_WORK = auto()
    # The threads' totals are even, but single visits are not.
    VARYING_WORK = auto()
    LOCK = auto()
    # At a barrier, for threads that a lock held up.
    BEHIND_LOCK = auto()
    # In a loop that reads a flag until another thread sets it.
    POLLING = auto()
    BARRIER = auto()
    TASK_WAIT = auto()
    ONE_THREAD = auto()
    FEW_SECTIONS = auto()
    FEW_TASKS = auto()
    SMALL_TEAM = auto()
    FORK_JOIN = auto()
    TASKING = auto()
    SCHEDULING = auto()
    PROBES = auto()
    TRACE_FLUSH = auto()
    SERIAL = auto()
    # A thread or process that has not begun or has ended, or one of the program's own outside any region.
    ABSENT = auto()
    MPI = auto()
    # A rank that has not begun or has ended.
    LAUNCH = auto()
    DEVICE = auto()
    # In a construct that is timed from outside, or in its team meanwhile.
    UNSEEN_WORK = auto()
    SWITCHED_OFF = auto()
    FILTERED = auto()
    # In or beside a team, a barrier, a task or a thread that has no probes.
    UNPROBED = auto()
    # What looks like work, but is more than the thread's CPU time.
    NO_CORE = auto()
    # Outside the only region that is looked at, while another thread or process is in it.
    ELSEWHERE = auto()
    # In a compiler that runs with the program, or idle meanwhile.
    COMPILING = auto()


CAUSES = {
    TimeClass.USEFUL: [Cause.WORK],
    TimeClass.IMBALANCE: [Cause.UNEVEN_WORK, Cause.VARYING_WORK],
    TimeClass.SYNCHRONISATION: [Cause.LOCK, Cause.BEHIND_LOCK, Cause.POLLING, Cause.BARRIER, Cause.TASK_WAIT],
    TimeClass.LIMITED_PARALLELISM: [Cause.ONE_THREAD, Cause.FEW_SECTIONS, Cause.FEW_TASKS, Cause.SMALL_TEAM],
    TimeClass.MANAGEMENT: [
        Cause.FORK_JOIN,
        Cause.TASKING,
        Cause.SCHEDULING,
        Cause.PROBES,
        Cause.TRACE_FLUSH,
        Cause.COMPILING,
    ],
    TimeClass.SERIAL_IDLE: [Cause.SERIAL, Cause.ABSENT],
    TimeClass.MPI: [Cause.MPI, Cause.LAUNCH],
    TimeClass.DEVICE_WAIT: [Cause.DEVICE],
    TimeClass.UNKNOWN: [
        Cause.UNSEEN_WORK,
        Cause.SWITCHED_OFF,
        Cause.FILTERED,
        Cause.UNPROBED,
        Cause.NO_CORE,
        Cause.ELSEWHERE,
    ],
}
