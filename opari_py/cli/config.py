"""`opari-py config`"""

import os
import shlex
import shutil

import click

from opari_py.diagnostics import OpariError
from opari_py.resources import PACKAGE
from opari_py.toolchain import runtime_build
from opari_py.toolchain.command import Command
from opari_py.toolchain.wrapper import link_additions


@click.command("config")
@click.option("--cflags", is_flag=True, help="Print the flags for compiling.")
@click.option("--libs", is_flag=True, help="Print the flags for linking; builds the runtime on first use.")
@click.option("--compiler", metavar="COMMAND", help="The compiler that will link, if it is MPI's or a cross-compiler.")
@click.option("--cmake", is_flag=True, help="Print the path of the CMake module instead.")
def command(cflags: bool, libs: bool, compiler: str | None, cmake: bool) -> None:
    """Print flags for building an instrumented mirror by hand. They suit C, C++ and Fortran."""
    if cmake:
        click.echo(os.path.join(PACKAGE, "toolchain", "cmake", "OpariPy.cmake"))
        return
    if not (cflags or libs):
        raise click.UsageError("give --cflags, --libs or both")
    flags = runtime_build.compile_flags() if cflags else []
    if libs:
        words = (compiler or "").split()
        if words and not shutil.which(words[0]):
            raise OpariError(f"cannot find the compiler '{words[0]}'", "no-compiler")
        flags += (
            link_additions(Command(words, may_ask=True), devices=True)
            if words
            else runtime_build.link_flags(devices=True)
        )
    click.echo(shlex.join(flags))
