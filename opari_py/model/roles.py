"""What a region is to the runtime, the analysis and the outputs, none of which goes by its name."""

from collections.abc import Sequence
from enum import StrEnum, auto


class RegionRole(StrEnum):
    """Each row of grammar/directives.toml and of runtime/mpi/calls.toml has one."""

    DECLARATIVE = auto()  # does nothing at run time
    APPLICATION = auto()  # a user region or a function, which goes on with whatever surrounds it
    CODE = auto()  # plain work of the thread that encounters it
    COMPILER = auto()  # compiles the program as it runs
    SIMD = auto()
    VARIANT = auto()  # the compiler chooses what it is, which may be a kernel

    TEAM = auto()
    TEAM_LOOP = auto()  # a team combined with one construct, as in `parallel for`
    TEAM_SECTIONS = auto()
    TEAM_MASKED = auto()
    LEAGUE = auto()  # several teams, of which only the first thread is seen

    LOOP = auto()  # a worksharing loop, which has a schedule
    SECTIONS = auto()
    SECTION = auto()
    WORKSHARE = auto()
    WORKSHARING = auto()  # any other work that a team shares, and that ends in a barrier
    SINGLE = auto()
    MASKED = auto()  # one thread's work, which the others pass by

    BARRIER = auto()
    CRITICAL = auto()
    ORDERED = auto()
    ATOMIC = auto()
    FLUSH = auto()
    LOCK_WAIT = auto()  # a call that blocks until it has the lock
    LOCK_TOUCH = auto()  # a call that tests or frees it
    LOCK_SETUP = auto()

    TASK = auto()
    TASKLOOP = auto()
    TASKWAIT = auto()
    TASKGROUP = auto()

    KERNEL = auto()  # runs its block on a device
    DEVICE_DATA = auto()  # maps data around a block of host code
    DEVICE_MAP = auto()  # maps or unmaps data, and has no block
    DEVICE_UPDATE = auto()
    DEVICE_CALL = auto()  # any other request to a device

    MPI_INIT = auto()
    MPI_FINALIZE = auto()
    MPI_MESSAGE = auto()  # point to point, with the calls that start and complete requests
    MPI_PROBE = auto()  # blocks until a message is there, and leaves it for a receive
    MPI_BARRIER = auto()
    MPI_ONE_TO_ALL = auto()
    MPI_ALL_TO_ONE = auto()
    MPI_ALL_TO_ALL = auto()
    MPI_PREFIX = auto()  # a scan: each rank needs those before it
    MPI_START_BARRIER = auto()  # these two are non-blocking, so no rank waits for all others in them
    MPI_START_ALL_TO_ALL = auto()
    MPI_PUT = auto()
    MPI_GET = auto()  # one-sided: what it receives, the other side never sent
    MPI_FILE = auto()
    MPI_OTHER = auto()


LOCK_CALLS = (RegionRole.LOCK_WAIT, RegionRole.LOCK_TOUCH, RegionRole.LOCK_SETUP)
DEVICE_DIRECTIVES = (RegionRole.KERNEL, RegionRole.DEVICE_DATA, RegionRole.DEVICE_MAP, RegionRole.DEVICE_UPDATE)

_COMBINED_TEAMS: dict[tuple[RegionRole, ...], RegionRole] = {
    (RegionRole.TEAM, RegionRole.LOOP): RegionRole.TEAM_LOOP,
    (RegionRole.TEAM, RegionRole.LOOP, RegionRole.SIMD): RegionRole.TEAM_LOOP,
    (RegionRole.TEAM, RegionRole.SECTIONS): RegionRole.TEAM_SECTIONS,
    (RegionRole.TEAM, RegionRole.MASKED): RegionRole.TEAM_MASKED,
}
# These only say which thread encounters the next leaf, or which data it finds.
_PREAMBLES = (RegionRole.MASKED, RegionRole.SINGLE, RegionRole.DEVICE_DATA)


def compound_role(leaves: Sequence[RegionRole]) -> RegionRole:
    """The role of a directive, from those of its leaves. `masked taskloop` is a taskloop, which a whole team runs."""
    outer, *inner = leaves or [RegionRole.CODE]
    # Probes around a `task` leaf see the task being made, and not run.
    if outer in _PREAMBLES and inner and inner[0] is not RegionRole.TASK:
        return inner[0]
    return _COMBINED_TEAMS.get(tuple(leaves), outer)
