"""`opari-py wrap`, when it is given options of its own."""

import sys
from typing import Any

import click

from opari_py.cli.source_options import as_settings, choosing_options
from opari_py.toolchain.wrapper import wrap


@click.command("wrap", context_settings={"allow_interspersed_args": False})
@choosing_options
@click.option("--functions", is_flag=True, help="Measure every function's entry and exit too.")
@click.option("--iterations", is_flag=True, help="Record each loop's cost by iteration too, for predict.")
@click.option(
    "--system-headers",
    metavar="PATTERN",
    multiple=True,
    help="Measure the system headers that match too, such as Eigen/.",
)
@click.argument("words", metavar="COMPILER ARGS...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(words: tuple[str, ...], **choices: Any) -> None:
    """Run a compiler on instrumented code, and add the runtime when it links.

    \b
      make CC="opari-py wrap gcc" FC="opari-py wrap gfortran"
    """
    sys.exit(wrap(list(words), as_settings(**choices)))
