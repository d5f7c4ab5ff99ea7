"""Regions in the terms that OTF2 and Cube share, so that Vampir and Scalasca know what each is."""

import re

from opari_py.measurement.model import Region

_PARADIGMS = {"function": "compiler", **{name: name for name in ("openmp", "openacc", "mpi", "user")}}
_OPENMP_ROLES = {
    **{name: name for name in ("parallel", "sections", "section", "single", "master", "workshare", "critical")},
    **{name: name for name in ("ordered", "atomic", "barrier", "flush", "task")},
    "for": "loop",
    "do": "loop",
    "simd": "loop",
    "loop": "loop",
    "masked": "master",
    "scope": "code",
    "taskwait": "task wait",
    "taskloop": "task",
}
_MPI_ROLES = (
    (r"I?barrier", "barrier"),
    (r"I?(bcast|scatterv?)", "coll one2all"),
    (r"I?(reduce|gatherv?)", "coll all2one"),
    (r"I?(all\w+|reduce_scatter\w*)", "coll all2all"),
    (r"I?(ex)?scan", "coll other"),
    (r"I?[bsr]?send\w*|I?m?recv\w*|I?m?probe|Wait\w*|Test\w*|Start\w*", "point2point"),
    (r"R?(put|get|accumulate)\w*|Fetch_and_op|Compare_and_swap", "rma"),
    (r"File_\w+", "file io"),
)


def paradigm(region: Region) -> str:
    return _PARADIGMS.get(region.group, "unknown")


def role(region: Region) -> str:
    if region.group == "mpi":
        return next(
            (role for names, role in _MPI_ROLES if re.fullmatch(f"MPI_(?:{names})", region.name, re.I)), "function"
        )
    if region.group == "openmp" and "outside" not in region.flags:
        return (
            "wrapper"
            if region.construct.startswith("omp_")
            else _OPENMP_ROLES.get(region.construct.partition(" ")[0], "code")
        )
    return "function" if region.group == "function" else "atomic" if region.construct == "atomic" else "code"


def name(region: Region, what: str | None = None) -> str:
    """As Score-P has it: `!$omp for @file.c:12`. `what` takes the construct's place."""
    if region.group not in ("openmp", "openacc") or region.construct.startswith("omp_"):
        return region.label
    what = what or region.label.removeprefix("acc ")
    return f"!${'omp' if region.group == 'openmp' else 'acc'} {what} @{region.file}:{region.line}"
