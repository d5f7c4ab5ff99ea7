"""`opari-py config`"""

import shlex

import click

from opari_py.toolchain import runtime_build


@click.command("config")
@click.option("--cflags", is_flag=True, help="Print the flags for compiling.")
@click.option("--libs", is_flag=True, help="Print the flags for linking; builds the runtime on first use.")
@click.option("--compiler", metavar="COMMAND", help="The compiler that will link, if it builds for another machine.")
def command(cflags: bool, libs: bool, compiler: str | None) -> None:
    """Print flags for building an instrumented mirror by hand. They suit C, C++ and Fortran."""
    if not (cflags or libs):
        raise click.UsageError("give --cflags, --libs or both")
    flags = runtime_build.compile_flags() if cflags else []
    if libs:
        flags += runtime_build.link_flags(compiler.split() if compiler else None)
    click.echo(shlex.join(flags))
