"""Whether this process is a rank of a job, as its launcher's variables tell."""

import os

from opari_py.files import contents_or_nothing

_JOB_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "FLUX_JOB_SIZE")
_RANKS_WITHOUT_SIZE = ("PALS_RANKID", "PMIX_RANK")
# A launcher comes before those that it may run under.
_RANKS = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PALS_RANKID", "FLUX_TASK_RANK", "SLURM_PROCID", "PMIX_RANK")


def is_one_of_several_ranks() -> bool:
    sizes = [os.environ[name] for name in _JOB_SIZES if name in os.environ]
    return any(size != "1" for size in sizes) if sizes else any(name in os.environ for name in _RANKS_WITHOUT_SIZE)


def rank_from_launcher() -> int | None:
    """None also if a rank's script started this process: the other ranks may then never come."""
    name = next((name for name in _RANKS if os.environ.get(name, "").isdecimal()), None)
    if not name or not is_one_of_several_ranks():
        return None
    inherited = contents_or_nothing(f"/proc/{os.getppid()}/environ").split(b"\0")
    return None if f"{name}={os.environ[name]}".encode() in inherited else int(os.environ[name])
