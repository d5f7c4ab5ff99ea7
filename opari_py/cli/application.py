"""The `opari-py` command group."""

import importlib
from typing import Any

import click

from opari_py import __version__
from opari_py.diagnostics import Diagnostic, OpariError

COMMANDS = (
    "instrument",
    "regions",
    "diff",
    "wrap",
    "config",
    "run",
    "gather",
    "report",
    "export",
    "compare",
    "history",
    "advise",
    "scale",
    "predict",
    "tune",
    "doctor",
    "opari2",
)
ERROR_STATUS = 2


class Application(click.Group):
    """Imports a command only when it is used, and prints bad input as one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"opari_py.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except OpariError as error:
            error.diagnostic.show()
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            Diagnostic.of_os_error(error).show()
        ctx.exit(ERROR_STATUS)


@click.group(cls=Application, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="opari-py")
def application() -> None:
    """Find which OpenMP directive costs the time, on which thread, and why.

    \b
      make CC="opari-py wrap gcc"
      opari-py run -- ./app
      opari-py report
    """
