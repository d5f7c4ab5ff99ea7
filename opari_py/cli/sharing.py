"""Lets a command that an MPI launcher started share its work among the ranks."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

from opari_py import crew
from opari_py.cli.application import ERROR_STATUS
from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.launch.ranks import rank_from_launcher


def among_ranks(command: Callable[..., None]) -> Callable[..., None]:
    """Rank 0 runs the command, and it alone prints and writes."""

    @wraps(command)
    def shared(**options: Any) -> None:
        if (rank := rank_from_launcher()) is None:
            return command(**options)
        from opari_py.crew.mpi_ranks import Ranks

        try:
            ranks, obstacle = Ranks(), "mpi4py was built for another MPI than this launcher's"
        except (ImportError, RuntimeError) as error:
            ranks, obstacle = (
                None,
                f"mpi4py cannot be loaded ({str(error).splitlines()[0]}); install it for this launcher's MPI",
            )
        if ranks is None or ranks.size == 1:
            if rank == 0:
                Diagnostic("warning", f"rank 0 works alone, because {obstacle}", "no-mpi4py").show()
                command(**options)
            return None
        if len(set(ranks.world.allgather((os.getcwd(), *sys.argv[1:])))) > 1:
            return command(**options)
        if ranks.number:
            return ranks.serve()
        crew.hire(ranks)
        try:
            return command(**options)
        finally:
            crew.hire(None)
            if ranks.is_busy:
                _say_why(sys.exc_info()[1])
                ranks.world.Abort(ERROR_STATUS)
            ranks.dismiss()

    return shared


def _say_why(error: BaseException | None) -> None:
    if isinstance(error, OpariError):
        error.diagnostic.show()
    elif isinstance(error, OSError):
        Diagnostic.of_os_error(error).show()
    elif error:
        sys.excepthook(type(error), error, error.__traceback__)
    sys.stderr.flush()
