"""Instruments one file: scan, plan, render, edit."""

import re
from collections.abc import Collection
from dataclasses import replace

from opari_py.diagnostics import Diagnostic
from opari_py.directives import parse
from opari_py.instrument.back_end import Strategy
from opari_py.instrument.backing_off import Draft, checked
from opari_py.instrument.dialects import Dialect
from opari_py.instrument.edits import has_edits, undo_edits, with_replacements
from opari_py.instrument.layout import Layout
from opari_py.instrument.model import Outcome, Source
from opari_py.instrument.naming import Namer, as_path, as_text
from opari_py.instrument.native import NativeBackEnd
from opari_py.instrument.one_build import scan_for_build
from opari_py.instrument.plan import Plan, make_plan
from opari_py.instrument.selection import Selection
from opari_py.instrument.strategy import splitter_for
from opari_py.instrument.templates import macros
from opari_py.languages import kinds
from opari_py.languages.legibility import why_illegible
from opari_py.languages.positions import Positions
from opari_py.languages.site import Scan, Site

MAX_SOURCE_BYTES = 256 * 2**20
_LONE_CARRIAGE_RETURN = re.compile(r"\r(?!\n)")


def dialect_of(
    language: str,
    line_length: int | None = None,
    *,
    is_preprocessed: bool = False,
    has_openacc: bool = True,
    system_headers: frozenset[str] = frozenset(),
) -> Dialect:
    """Of the system headers in preprocessed C, only `system_headers` are read."""
    if language == kinds.C:
        from opari_py.instrument.dialects.c import C

        return C(is_preprocessed, system_headers)
    from opari_py.instrument.dialects.fortran import Fortran

    # Without OpenACC, `!$acc` lines are comments, and must not keep probes from the OpenMP directives beside them.
    apis = ("omp", "pomp", "acc") if has_openacc else ("omp", "pomp")
    return Fortran(language == kinds.FORTRAN_FIXED, line_length, apis)


def load_ahead(languages: Collection[str | None]) -> None:
    """Loads the scanners, the grammar and the templates, so that forked workers need not each do so."""
    for language in {kinds.C, kinds.FORTRAN_FREE, kinds.FORTRAN_FIXED}.intersection(languages):
        macros(dialect_of(language).template)
        parse("omp", "barrier")


def instrument(source: Source, selection: Selection, *, render: bool = True) -> Outcome:
    """Instrument a file as the user wrote it. Probes that it already has are made anew."""
    if len(source.data) > MAX_SOURCE_BYTES:
        message = f"left as it is: larger than {MAX_SOURCE_BYTES >> 20} MiB"
        return Outcome(source.data, (), (Diagnostic("warning", message, "too-large", source.shown_path, 1),))
    if not kinds.may_hold_directives(source.data, source.language):
        return Outcome(source.data)
    plain = source.data if source.language == kinds.PYTHON else strip_probes(source.data, source.language)
    if illegible := why_illegible(plain, source.language, source.shown_path):
        return Outcome(source.data, (), (illegible,) if selection.covers(source.name) else ())
    if source.language == kinds.PYTHON:
        from opari_py.instrument.python.pipeline import instrument_python

        return instrument_python(source, selection)
    source, dialect = replace(source, data=plain), dialect_of(source.language, source.line_length)
    return instrument_with(source, selection, dialect, Namer(source), render=render, is_mirror=True)


def strip_probes(data: bytes, language: str) -> bytes:
    """The bytes that were instrumented."""
    if language == kinds.PYTHON:
        from opari_py.instrument.python.lines import strip_python

        return strip_python(data)
    text = data.decode("latin-1")
    return undo_edits(text).encode("latin-1") if has_edits(text) else data


def scannable(text: str, dialect: Dialect) -> str:
    """C compilers take a lone carriage return for a line end. Offsets stay as they are."""
    return _LONE_CARRIAGE_RETURN.sub("\n", text) if dialect.family == "c" and "\r" in text else text


def instrument_with(
    source: Source,
    selection: Selection,
    dialect: Dialect,
    namer: Namer,
    *,
    render: bool = True,
    is_mirror: bool = False,
) -> Outcome:
    text = source.data.decode("latin-1")
    lines = scannable(text, dialect)
    build = scan_for_build(lines, source.macros, dialect, namer)
    scan, positions = build.scan, build.positions
    if not scan.sites and not scan.warnings:
        return Outcome(source.data)
    splitter = splitter_for(scan) if selection.split else None
    path = as_text(source.compiled_as or source.name)
    layout = Layout(text, lines, dialect, build, path)

    def rewrite(sites: tuple[Site, ...]) -> Draft[Strategy]:
        by_iteration = selection.iterations and not is_mirror
        back_end = NativeBackEnd(sites, build.labels, dialect.family, splitter, scan.source_file, by_iteration)
        plan = make_plan(back_end, selection)
        if not plan.probes:
            return Draft(plan, [])
        return Draft(plan, layout.for_mirror(plan.probes) if is_mirror else layout.with_markers(plan.probes))

    plan, replacements = checked(text, dialect.form, scan.sites, rewrite)
    data = with_replacements(text, replacements).encode("latin-1") if render and replacements else source.data
    return Outcome(data, plan.entries, tuple(dict.fromkeys(placed_diagnostics(scan, plan, positions, source))))


def placed_diagnostics(
    scan: Scan, plan: Plan[Site, Strategy], positions: Positions, source: Source
) -> list[Diagnostic]:
    """Those of the scanner and of the planner, in source order and each with its file, line and column."""
    placeless = (*scan.warnings, *((site.span.start, diagnostic) for site, diagnostic in plan.diagnostics))
    placed = []
    for offset, diagnostic in sorted(placeless, key=lambda pair: pair[0]):
        file, line, column = positions.at(offset)
        shown = source.shown_path if file is None else as_path(file)
        placed.append(diagnostic._replace(file=shown, line=line, column=column))
    return placed
