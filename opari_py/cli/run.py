"""`opari-py run`"""

import os

import click

from opari_py.cli.launching import command_words
from opari_py.diagnostics import Diagnostic
from opari_py.launch import program
from opari_py.launch.interpreter import python_environment
from opari_py.output.report import keep_names, show_summary


@click.command("run", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.option("-o", "--output", metavar="RUN", help="The run's folder.  [default: a new one under opari-py-runs]")
@click.option("--trace", is_flag=True, help="Record every event as well.")
@click.option("--sample", is_flag=True, help="Sample where each thread computes, for `report --by line`.")
@click.option("--metrics", metavar="LIST", help="More metrics, such as cpu_time,page-faults,PAPI_TOT_INS.")
@click.option("--filter", "filter_file", type=click.Path(exists=True, dir_okay=False), help="Regions to leave out.")
@click.option("--package", "packages", multiple=True, metavar="NAME", help="An installed Python package to measure.")
@click.option(
    "--libraries", is_flag=True, help="Measure OpenMP code without probes too, in the program or any library."
)
@click.option("--ompt", is_flag=True, help="Measure a program without probes, if its OpenMP library has OMPT.")
@click.option("--hash-transfers", is_flag=True, help="Tell which copies to and from a device carry nothing new.")
@click.option("--ranges", type=click.Choice(["nvtx", "roctx"]), help="Show the regions in Nsight or rocprof as well.")
@click.option("--local", metavar="DIR", help="Keep the live files in DIR on each node, and leave one file for each.")
@click.option("-q", "--quiet", is_flag=True, help="Print no summary.")
@click.argument("arguments", metavar="[--] COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(
    output: str | None,
    trace: bool,
    sample: bool,
    metrics: str | None,
    filter_file: str | None,
    packages: tuple[str, ...],
    libraries: bool,
    ompt: bool,
    hash_transfers: bool,
    ranges: str | None,
    local: str | None,
    quiet: bool,
    arguments: tuple[str, ...],
) -> None:
    """Run COMMAND, a .py script or `-m MODULE`, measured. Its output and exit status are passed on."""
    words = command_words(arguments)
    rate = program.sampling_rate(sample)
    environment = program.settings(
        filter_file, trace=trace, sample=rate, metrics=metrics, hash_transfers=hash_transfers, ranges=ranges
    )
    if local:
        environment["OPARI_PY_LOCAL"] = os.path.abspath(local)
    environment |= python_environment(packages)
    if ompt:
        from opari_py.toolchain.ompt import tool_environment

        environment |= tool_environment()
    if libraries:
        from opari_py.toolchain.libraries import libraries_environment

        environment |= libraries_environment(environment if ompt else {})
    outcome = program.launch(words, output, environment)
    run = keep_names(outcome.folder, outcome.token) if outcome.token else None
    if libraries and outcome.token is None:
        message = (
            "nothing was recorded: the command ran no OpenMP construct, or its OpenMP library is linked statically"
        )
        Diagnostic("warning", f"{message}; build it with 'opari-py wrap'", "nothing-measured").show()
    elif ompt and outcome.token is None:
        message = "nothing was recorded: the command ran no OpenMP construct, or its library has no OMPT, like GCC's"
        Diagnostic(
            "warning", f"{message}; use --libraries, or build it with 'opari-py wrap'", "nothing-measured"
        ).show()
    elif not quiet:
        show_summary(outcome.folder, outcome.token, run)
    program.exit_as(outcome.status)
