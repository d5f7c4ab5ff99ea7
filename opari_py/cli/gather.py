"""`opari-py gather`"""

import click

from opari_py.diagnostics import Diagnostic
from opari_py.launch.ranks import is_one_of_several_ranks
from opari_py.measurement.folder import find_run
from opari_py.measurement.gathering import gather
from opari_py.wording import plural, printable, variants


@click.command("gather")
@click.argument("run", required=False, type=click.Path(readable=False))
def command(run: str | None) -> None:
    """Move into RUN what a killed job left on its nodes' own storage. Start it on each node, as with `srun`.

    The exit status is 1 if something is left that it could not reach.
    """
    folder, is_launched = find_run(run), is_one_of_several_ranks()
    nodes = list(gather(folder, only_own_host=is_launched))
    for node in nodes:
        if node.moved:
            click.echo(printable(f"{node.host}: gathered {plural(node.moved, 'process')}"))
        if node.running:
            message = (
                f"{node.host} has {plural(node.running, 'process')} still running; the last to end brings the files"
            )
            Diagnostic("warning", printable(message), "not-gathered", str(folder)).show()
    if elsewhere := [node.host for node in nodes if node.is_elsewhere]:
        message = (
            f"the files of {variants(elsewhere)} are not on this host, or were removed; start this command on each "
            "node, as with 'srun --ntasks-per-node=1' or 'mpiexec -ppn 1'"
        )
        Diagnostic("warning", printable(message), "not-gathered", str(folder)).show()
    if not nodes and not is_launched:
        click.echo("Nothing is left to gather.")
    raise SystemExit(int(any(node.running or node.is_elsewhere for node in nodes)))
