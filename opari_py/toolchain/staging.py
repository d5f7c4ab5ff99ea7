"""Writes the instrumented copy of a source into a scratch folder."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from opari_py.diagnostics import Diagnostic
from opari_py.instrument.dialects import quoted_file
from opari_py.instrument.edits import has_edits
from opari_py.instrument.model import Outcome, Source, Status
from opari_py.instrument.naming import Namer
from opari_py.instrument.pipeline import dialect_of, instrument_with
from opari_py.instrument.preprocessed import PreprocessedNamer
from opari_py.instrument.selection import Selection
from opari_py.languages import kinds
from opari_py.languages.legibility import why_illegible
from opari_py.languages.lexing import BYTE_ORDER_MARK
from opari_py.settings import Settings
from opari_py.toolchain import options
from opari_py.toolchain.command import Command
from opari_py.toolchain.project import name_in_project, project_root
from opari_py.toolchain.python_sources import python_sources
from opari_py.toolchain.reading import SourceVersions
from opari_py.toolchain.runtime_build import compile_flags
from opari_py.toolchain.source_form import line_length, uses_cpp

_FORM_FLAG = "give the compiler its flag for that, such as -f{form}-form"


@dataclass(frozen=True, slots=True)
class Staged:
    """`path` is None if nothing is measured. `language` is for -x; `options` go before the user's.

    `measured` has the ids of the directives with probes.
    """

    path: str | None
    diagnostics: tuple[Diagnostic, ...] = ()
    is_preprocessed: bool = False
    language: str | None = None
    options: tuple[str, ...] = ()
    measured: tuple[str, ...] = ()


class Stager:
    def __init__(
        self, command: Command, reading: SourceVersions, settings: Settings, folder: str, rejected: frozenset[str]
    ) -> None:
        """The directives in `rejected` get no probes."""
        self.measured: list[str] = []
        self.command = command
        self.reading = reading
        self.folder = folder
        path = reading.source.path
        root = settings.root or project_root(os.path.dirname(os.path.abspath(path)))
        self.selection = replace(Selection.from_settings(settings, root), rejected=rejected)
        self.name_in_project = partial(name_in_project, root=settings.root)
        length = line_length(command, reading.language)
        name = self.name_in_project(path)
        self.source = Source(name, reading.raw, reading.language, path, length, path, build=command.summary)

    def stage(self, *, prefer_raw: bool) -> Staged:
        return replace(self.write_copy(prefer_raw=prefer_raw), measured=tuple(self.measured))

    def write_copy(self, *, prefer_raw: bool) -> Staged:
        reading = self.reading
        text = reading.preprocessed
        if has_edits(reading.raw.decode("latin-1")):  # from a mirror: it needs only the header
            return Staged(None, options=() if reading.source.is_fortran else tuple(compile_flags()))
        if text is not reading.raw and prefer_raw:
            text = None
        source = replace(self.source, data=reading.raw if text is None else text)
        outcome = self.instrument(source, is_preprocessed=text is not None)
        if reading.source.is_fortran:
            return self.stage_fortran(source, outcome, is_preprocessed=text is not None)
        outcome = replace(outcome, diagnostics=(*reading.warnings, *outcome.diagnostics))
        if outcome.data == source.data and not reading.is_edited:
            return Staged(None, outcome.diagnostics)
        if text is None:
            path = self.write(outcome.data)
            extra = (*self.beside_source(self.command.family.quoted_include), *compile_flags(), *self.debug_names(path))
            return Staged(path, outcome.diagnostics, False, reading.source.forced, extra)
        language = options.C_LANGUAGES[reading.source.language]
        path = self.write(outcome.data, ".i" if language == "cpp-output" else ".ii")
        return Staged(path, outcome.diagnostics, True, reading.source.forced and language)

    def instrument(self, source: Source, *, is_preprocessed: bool) -> Outcome:
        if illegible := why_illegible(source.data, source.language, source.shown_path, _FORM_FLAG):
            return Outcome(source.data, (), (illegible._replace(line=1) if is_preprocessed else illegible,))
        has_acc = self.command.has_openacc
        dialect = dialect_of(source.language, source.line_length, is_preprocessed=is_preprocessed, has_openacc=has_acc)
        has_macros = not is_preprocessed and (source.language == kinds.C or uses_cpp(self.command, self.reading.source))
        dialect.may_name_variables = has_acc and not has_macros
        namer = (PreprocessedNamer if is_preprocessed else Namer)(source, self.name_in_project)
        if paths := python_sources(self.source.shown_path, self.reading.raw):
            from opari_py.instrument.python.generated import GeneratedNamer

            modules = [Source(self.name_in_project(str(path)), path.read_bytes(), kinds.PYTHON) for path in paths]
            namer = GeneratedNamer(namer, modules)
        outcome = instrument_with(source, self.selection, dialect, namer)
        self.measured += (entry.id for entry in outcome.entries if entry.status is Status.MEASURED)
        return outcome

    def stage_fortran(self, source: Source, outcome: Outcome, *, is_preprocessed: bool) -> Staged:
        diagnostics = list(outcome.diagnostics)
        is_measured = outcome.data != source.data
        for name, path in self.reading.includes.items():
            data = Path(path).read_bytes()
            included = replace(source, name=self.name_in_project(path), data=data, path=path, compiled_as=name)
            result = self.instrument(included, is_preprocessed=False)
            diagnostics += result.diagnostics
            if result.data != included.data:
                is_measured = True
                self.write(result.data, name=name)
        if not is_measured:
            return Staged(None, tuple(diagnostics))
        # Twice: under -fpreprocessed, gfortran misreads a file whose second line is no marker.
        marker = os.fsencode(f"# 1 {quoted_file(source.shown_path)}\n") * 2
        data = marker + outcome.data.removeprefix(BYTE_ORDER_MARK.encode("latin-1"))
        forced = self.reading.source.forced
        suffix = None
        if is_preprocessed:
            suffix = ".f" if source.language == kinds.FORTRAN_FIXED else ".f90"
            forced = forced and options.FORTRAN_LANGUAGES[forced]
        # Includes and modules are looked for beside the source first.
        copy = self.write(data, suffix)
        extra = (*self.beside_source("-I"), *self.debug_names(copy))
        return Staged(copy, tuple(diagnostics), is_preprocessed, forced, extra)

    def beside_source(self, option: str) -> tuple[str, ...]:
        return (option + (os.path.dirname(self.source.shown_path) or "."),)

    def debug_names(self, copy: str) -> tuple[str, ...]:
        """Options that keep the scratch folder, which is new each time and soon gone, out of debug information."""
        original = self.source.shown_path
        if not (self.command.family.maps_debug_paths and self.command.has("-g")) or "=" in original:
            return ()
        # The last that matches holds.
        pairs = ((self.folder, os.path.dirname(original) or "."), (copy, original))
        return tuple(f"-fdebug-prefix-map={old}={new}" for old, new in pairs)

    def write(self, data: bytes, suffix: str | None = None, name: str | None = None) -> str:
        """Under the source's own name, from which the compiler derives those of its outputs."""
        stem, own_suffix = os.path.splitext(os.path.basename(self.source.shown_path))
        path = os.path.join(self.folder, name or stem + (suffix or own_suffix))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        Path(path).write_bytes(data)
        return path
