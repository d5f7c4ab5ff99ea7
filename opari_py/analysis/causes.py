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


class Cause(IntEnum):
    """Finer than a class: each calls for another change."""

    WORK = 0
    # The other threads of a team or taskloop that is timed from outside are taken to work.
    UNSEEN_WORK = auto()
    UNEVEN_WORK = auto()
    # The threads' totals are even, but single visits are not.
    VARYING_WORK = auto()
    LOCK = auto()
    # At a barrier, for threads that a lock held up.
    BEHIND_LOCK = auto()
    BARRIER = auto()
    TASK_WAIT = auto()
    ONE_THREAD = auto()
    FEW_SECTIONS = auto()
    FEW_TASKS = auto()
    SMALL_TEAM = auto()
    FORK_JOIN = auto()
    TASKING = auto()
    TRACE_FLUSH = auto()
    SERIAL = auto()
    # A thread or process that has not begun or has ended, or one of the program's own outside any region.
    ABSENT = auto()
    MPI = auto()
    # A rank that has not begun or has ended.
    LAUNCH = auto()
    DEVICE = auto()


CAUSES = {
    TimeClass.USEFUL: [Cause.WORK, Cause.UNSEEN_WORK],
    TimeClass.IMBALANCE: [Cause.UNEVEN_WORK, Cause.VARYING_WORK],
    TimeClass.SYNCHRONISATION: [Cause.LOCK, Cause.BEHIND_LOCK, Cause.BARRIER, Cause.TASK_WAIT],
    TimeClass.LIMITED_PARALLELISM: [Cause.ONE_THREAD, Cause.FEW_SECTIONS, Cause.FEW_TASKS, Cause.SMALL_TEAM],
    TimeClass.MANAGEMENT: [Cause.FORK_JOIN, Cause.TASKING, Cause.TRACE_FLUSH],
    TimeClass.SERIAL_IDLE: [Cause.SERIAL, Cause.ABSENT],
    TimeClass.MPI: [Cause.MPI, Cause.LAUNCH],
    TimeClass.DEVICE_WAIT: [Cause.DEVICE],
}
