"""Regions in the terms that OTF2 and Cube share, so that Vampir and Scalasca know what each is."""

from opari_py.measurement.model import Region
from opari_py.model.roles import LOCK_CALLS, RegionRole

_PARADIGMS = {"function": "compiler", **{name: name for name in ("openmp", "openacc", "mpi", "user")}}
_ROLES_OF_TERM = {
    "function": (RegionRole.MPI_INIT, RegionRole.MPI_FINALIZE, RegionRole.MPI_OTHER),
    "parallel": (RegionRole.TEAM, RegionRole.TEAM_LOOP, RegionRole.TEAM_SECTIONS, RegionRole.TEAM_MASKED),
    "loop": (RegionRole.LOOP, RegionRole.SIMD),
    "master": (RegionRole.MASKED,),
    "barrier": (RegionRole.BARRIER, RegionRole.MPI_BARRIER, RegionRole.MPI_START_BARRIER),
    "wrapper": LOCK_CALLS,
    "task": (RegionRole.TASK, RegionRole.TASKLOOP),
    "task wait": (RegionRole.TASKWAIT,),
    "point2point": (RegionRole.MPI_MESSAGE, RegionRole.MPI_PROBE),
    "coll one2all": (RegionRole.MPI_ONE_TO_ALL,),
    "coll all2one": (RegionRole.MPI_ALL_TO_ONE,),
    "coll all2all": (RegionRole.MPI_ALL_TO_ALL, RegionRole.MPI_START_ALL_TO_ALL),
    "coll other": (RegionRole.MPI_PREFIX,),
    "rma": (RegionRole.MPI_PUT, RegionRole.MPI_GET),
    "file io": (RegionRole.MPI_FILE,),
}
_SAME_TERMS = ("sections", "section", "single", "workshare", "critical", "ordered", "atomic", "flush")
_TERMS = {role: term for term, roles in _ROLES_OF_TERM.items() for role in roles}
_TERMS |= {RegionRole(term): term for term in _SAME_TERMS}
# Where Score-P's word in a Cube file is not OTF2's.
_IN_CUBE = {
    "task wait": "taskwait",
    "coll one2all": "one2all",
    "coll all2one": "all2one",
    "coll all2all": "all2all",
    "coll other": "other collective",
}
_SHARED_WORK = {"for": "loop", "do": "loop", "loop": "loop", "sections": "sections", "workshare": "workshare"}


def paradigm(region: Region) -> str:
    return _PARADIGMS.get(region.group, "unknown")


def role(region: Region) -> str:
    """A construct that is timed from outside lacks the inner regions that readers expect, and passes for plain code."""
    if "outside" in region.flags and region.role is not RegionRole.ATOMIC:
        return "code"
    return "function" if region.group == "function" else _TERMS.get(region.role, "code")


def cube_role(region: Region) -> str:
    return _IN_CUBE.get(role(region), role(region))


def file(region: Region) -> str:
    """Scalasca knows an MPI call by this."""
    return "MPI" if region.group == "mpi" else region.file


def shared_work(team: Region) -> tuple[str, str] | None:
    """The name and role of the worksharing in a combined construct, which Score-P shows inside the `parallel`."""
    outer, _, inner = team.construct.partition(" ")
    role = _SHARED_WORK.get(inner.partition(" ")[0])
    return (name(team, inner), role) if outer == "parallel" and role else None


def name(region: Region, what: str | None = None) -> str:
    """As Score-P has it: `!$omp for @file.c:12`. `what` takes the construct's place."""
    if region.group not in ("openmp", "openacc") or region.role in LOCK_CALLS:
        return region.label
    what = what or region.label.removeprefix("acc ")
    return f"!${'omp' if region.group == 'openmp' else 'acc'} {what} @{region.file}:{region.line}"
