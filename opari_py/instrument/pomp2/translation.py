"""Writes the modified source and its include file."""

import os
from dataclasses import replace
from hashlib import blake2b

from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.files import write_atomically, write_output
from opari_py.instrument.backing_off import Draft, checked
from opari_py.instrument.edits import Edit, as_replacements, with_replacements
from opari_py.instrument.model import Source
from opari_py.instrument.naming import Namer, as_path
from opari_py.instrument.pipeline import MAX_SOURCE_BYTES, placed_diagnostics, scannable
from opari_py.instrument.plan import Plan, Probe, make_plan
from opari_py.instrument.pomp2 import ctc
from opari_py.instrument.pomp2.back_end import Handle, Pomp2BackEnd, Pomp2Region
from opari_py.instrument.pomp2.hosts import CHost, FortranHost, Host
from opari_py.instrument.pomp2.options import Opari2Options
from opari_py.instrument.render import Renderer
from opari_py.instrument.selection import Selection
from opari_py.instrument.strategy import splitter_for
from opari_py.languages import kinds
from opari_py.languages.legibility import why_illegible
from opari_py.languages.lexing import first_offset
from opari_py.languages.positions import Positions
from opari_py.languages.site import Scan, Site, Span

_FORM_OPTION = "give --free-form or --fix-form"


def default_output(path: str, options: Opari2Options) -> str:
    """With line markers, OPARI2 gives Fortran the suffix that compilers preprocess."""
    stem, suffix = os.path.splitext(path)
    is_preprocessed = options.language != kinds.C and options.line_markers
    return f"{stem}.mod{suffix.upper() if is_preprocessed else suffix}"


def translate_file(path: str, output: str, options: Opari2Options) -> list[Diagnostic]:
    """Writes nothing if one of the diagnostics is an error."""
    with open(path, "rb") as file:
        data = file.read(MAX_SOURCE_BYTES + 1)
    if len(data) > MAX_SOURCE_BYTES:
        raise OpariError(f"larger than {MAX_SOURCE_BYTES >> 20} MiB", "too-large", path)
    if os.path.exists(output) and os.path.samefile(path, output):
        raise OpariError("the output would overwrite the input", "bad-output", output)
    include = f"{os.path.basename(path)}.opari.inc"
    # It names the file's global symbols, so it must differ between any two files of a program.
    tag = blake2b(os.fsencode(os.path.abspath(output)) + data, digest_size=6).hexdigest()
    host = (CHost if options.language == kinds.C else FortranHost)(options, tag, _as_text(include))
    translation = _Translation(Source(path, data, options.language), host)
    if not any(diagnostic.severity == "error" for diagnostic in translation.diagnostics):
        plan, replacements = translation.result
        modified, declarations = with_replacements(translation.text, replacements), host.include_file(_handles(plan))
        # Only a path that the user has chosen is followed if it is a link.
        write = write_atomically if output == default_output(path, options) else write_output
        write_atomically(os.path.join(os.path.dirname(output), include), declarations.encode("latin-1"))
        write(output, modified.encode("latin-1"))
    return translation.diagnostics


def _as_text(path: str) -> str:
    return os.fsencode(path).decode("latin-1")


def _handles(plan: Plan[Site, Pomp2Region]) -> list[Handle]:
    return list(dict.fromkeys(probe.strategy.handle for probe in plan.probes if probe.strategy.handle))


class _Translation:
    def __init__(self, source: Source, host: Host) -> None:
        self.source = source
        self.host = host
        # As given, so that __FILE__ stays what it was; a longer one might not fit in a Fortran line.
        self.path = _as_text(source.name)
        self.text = host.prepare(source.data.decode("latin-1"), source.name)
        lines = scannable(self.text, host.dialect)
        may_hold_directives = kinds.may_hold_directives(source.data, source.language)
        illegible = may_hold_directives and why_illegible(source.data, source.language, source.name, _FORM_OPTION)
        self.scan = Scan() if illegible else host.dialect.scan(lines)
        self.positions = Positions(lines, self.scan.markers)
        sites = host.usable(self.scan.sites)
        self.labels = Namer(source).labels(sites, self.positions)
        self.splitter = splitter_for(self.scan)
        self.result = checked(self.text, host.dialect.form, sites, self.rewrite, host.options.changes_asked_for)
        self.diagnostics = placed_diagnostics(self.scan, self.result.plan, self.positions, source)
        self.diagnostics += [illegible] if illegible else []

    def rewrite(self, sites: tuple[Site, ...]) -> Draft[Pomp2Region]:
        dialect = self.host.dialect
        back_end = Pomp2BackEnd(sites, self.labels, dialect.family, self.splitter, self.host.options)
        plan = make_plan(back_end, Selection())
        handles = _handles(plan)
        for handle in handles:
            handle.ctc = self.context(handle)
        first = first_offset(self.text)
        edits = [Edit(first, first, ()), *self.host.declarations(self.text, [probe.strategy for probe in plan.probes])]
        edits += Renderer(self.text, dialect, self.positions, self.path).edits(plan.probes, self.expand)
        edits += self.host.epilogue(self.text, handles)
        edits += (Edit(end, end, ()) for _, end in self.scan.branches if end < len(self.text))
        return Draft(plan, as_replacements(self.text, edits, dialect, self.positions, self.path))

    def expand(self, probe: Probe[Site, Pomp2Region], marker: str) -> str:
        return self.host.expand(replace(probe.strategy, marker=marker), self.text)

    def context(self, handle: Handle) -> str:
        site, last = handle.site, handle.last
        directive = site.directive
        fields = ctc.clause_fields(site.clauses)
        if handle.region_type == "sections":  # OPARI2 gives no count for `parallel sections`
            fields["numSections"] = str(max(handle.sections, 1))
        if directive.argument and directive.argument.text and handle.region_type in ("critical", "userRegion"):
            fields["criticalName" if directive.name == "critical" else "userRegionName"] = directive.argument.text
        end = last.closer.span if last.closer else Span(last.end - 1, last.end) if last.block else last.span
        return ctc.encode(handle.region_type, self.lines(site.span), self.lines(end), fields)

    def lines(self, span: Span) -> str:
        file, first, _ = self.positions.at(span.start)
        path = _as_text(os.path.abspath(self.source.name if file is None else as_path(file)))
        return ctc.lines(path, first, self.positions.at(span.end - 1).line)
