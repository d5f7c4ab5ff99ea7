"""`opari-py opari2`"""

import sys
from collections.abc import Callable

import click

from opari_py import __version__
from opari_py.cli.source_options import ERROR, show_diagnostics
from opari_py.instrument.pomp2.options import TPD_NAMES, Opari2Options, language_of, parse_disabled, tpd_name
from opari_py.instrument.pomp2.translation import default_output, translate_file
from opari_py.languages import kinds

# The release whose options and output this follows. Measurement systems check that it begins with 2.
OPARI2_VERSION = "2.0.7"


def _words(*allowed: str) -> Callable[[click.Context, click.Parameter, tuple[str, ...]], frozenset[str]]:
    def convert(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> frozenset[str]:
        choice = click.Choice(allowed)
        return frozenset(choice.convert(word, parameter, context) for value in values for word in value.split(","))

    return convert


def _show_version(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        click.echo(f"opari2 version {OPARI2_VERSION}")
        click.echo(f"(opari-py {__version__} stands in for it)", err=True)
        context.exit()


@click.command("opari2")
@click.argument("source", metavar="IN", type=click.Path(dir_okay=False))
@click.argument("output", metavar="[OUT]", type=click.Path(dir_okay=False), required=False)
@click.option("--c", "--c++", "is_c", is_flag=True, help="The source is C or C++, whatever its suffix.")
@click.option("--f77", is_flag=True, help="The source is Fortran, in fixed form unless --free-form is given.")
@click.option("--f90", is_flag=True, help="The source is Fortran, in free form unless --fix-form is given.")
@click.option("--free-form", is_flag=True, help="Fortran is in free form.")
@click.option("--fix-form", is_flag=True, help="Fortran is in fixed form.")
@click.option("--nosrc", is_flag=True, help="Write no line markers.")
@click.option("--preprocessed", is_flag=True, help="The source is preprocessed; C has a line ___POMP2_INCLUDE___.")
@click.option("--disable", multiple=True, metavar="PARADIGM[:KIND[:inner],...][+...]", help="Leave these as they are.")
@click.option("--omp-nodecl", "--nodecl", is_flag=True, expose_value=False, help="Accepted; there is no such macro.")
@click.option("--omp-tpd", "--tpd", "tpd", is_flag=True, help="Add copyin(pomp_tpd) to each parallel directive.")
@click.option(
    "--omp-tpd-mangling",
    "--tpd-mangling",
    "mangling",
    type=click.Choice(list(TPD_NAMES)),
    help="Name pomp_tpd in C as this Fortran compiler does.",
)
@click.option(
    "--omp-task",
    "--task",
    "tasks",
    multiple=True,
    metavar="abort|warn|remove",
    callback=_words("abort", "warn", "remove"),
    help="What to do about task directives, instead of just instrumenting them.",
)
@click.option(
    "--omp-task-untied",
    "--untied",
    "untied",
    multiple=True,
    metavar="abort|keep|no-warn",
    callback=_words("abort", "keep", "no-warn"),
    help="What to do about untied tasks, instead of tying them with a warning.",
)
@click.option("--trust-bounds", is_flag=True, help="Take it that all threads find the same bounds for a Fortran loop.")
@click.option(
    "--version", is_flag=True, is_eager=True, expose_value=False, callback=_show_version, help="Print OPARI2's version."
)
def command(
    source: str,
    output: str | None,
    is_c: bool,
    f77: bool,
    f90: bool,
    free_form: bool,
    fix_form: bool,
    nosrc: bool,
    preprocessed: bool,
    disable: tuple[str, ...],
    tpd: bool,
    mangling: str | None,
    tasks: frozenset[str],
    untied: frozenset[str],
    trust_bounds: bool,
) -> None:
    """Stand in for OPARI2: write POMP2 calls for Score-P, TAU or EZTrace.

    Writes OUT (x.mod.c for x.c, by default) and x.c.opari.inc beside it.
    """
    named = kinds.C if is_c else kinds.FORTRAN_FIXED if f77 else kinds.FORTRAN_FREE if f90 else None
    form = kinds.FORTRAN_FREE if free_form else kinds.FORTRAN_FIXED if fix_form else None
    language = language_of(source, named, form)
    disabled, opaque = parse_disabled(disable)
    variable = tpd_name(language, mangling) if tpd else None
    options = Opari2Options(language, not nosrc, preprocessed, disabled, opaque, variable, tasks, untied, trust_bounds)
    diagnostics = translate_file(source, output or default_output(source, options), options)
    sys.exit(ERROR if show_diagnostics(diagnostics, strict=False) else 0)
