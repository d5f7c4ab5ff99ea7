"""Writes the instrumented copies of a source, and of what it includes, into a scratch folder."""

import json
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from opari_py.diagnostics import Diagnostic
from opari_py.files import contents_or_nothing
from opari_py.instrument.back_end import Refusal
from opari_py.instrument.dialects import quoted_file
from opari_py.instrument.edits import has_edits, split_at_first_line
from opari_py.instrument.model import Entry, Outcome, Source, Status
from opari_py.instrument.naming import Namer, as_text
from opari_py.instrument.pipeline import dialect_of, instrument_with
from opari_py.instrument.preprocessed import PreprocessedNamer
from opari_py.instrument.selection import Selection
from opari_py.languages import kinds
from opari_py.languages.legibility import why_illegible
from opari_py.languages.lexing import BYTE_ORDER_MARK
from opari_py.model.census import Counted
from opari_py.model.descriptor import Descriptor, source_hash
from opari_py.settings import Settings
from opari_py.toolchain import accounting, cython_sources, kokkos_labels, options, system_headers
from opari_py.toolchain.line_markers import files_entered, first_file, system_files
from opari_py.toolchain.project import name_in_project, project_root
from opari_py.toolchain.python_sources import python_sources
from opari_py.toolchain.reading import SourceVersions
from opari_py.toolchain.runtime_build import compile_flags
from opari_py.toolchain.source_form import line_length, uses_cpp

_FORM_FLAG = "give the compiler its flag for that, such as -f{form}-form"
_IN_SYSTEM_HEADER = Refusal(Status.SKIPPED, "it is in a system header; see 'wrap --system-headers'")
_IN_MODULE_INTERFACE = "under Clang, the interface of a C++ module gets no probes"
_ONE_OF_SEVERAL = Refusal(Status.SKIPPED, "this compiler may take another include file of the same name")


@dataclass(frozen=True, slots=True)
class Staged:
    """`path` is what to compile, and None if nothing is measured. `language` is for -x; `options` go before the user's.

    `measured` has the ids of the directives with probes, and `census` all directives that the compiler will see.
    """

    path: str | None
    is_preprocessed: bool = False
    language: str | None = None
    options: tuple[str, ...] = ()
    # Copies stand in for headers.
    has_headers: bool = False
    diagnostics: tuple[Diagnostic, ...] = ()
    measured: tuple[str, ...] = ()
    census: tuple[Counted, ...] = ()


class Stager:
    """Is used once."""

    def __init__(self, reading: SourceVersions, settings: Settings, folder: str, rejected: frozenset[str]) -> None:
        """The directives in `rejected` get no probes."""
        self.command = command = reading.command
        self.reading = reading
        self.folder = folder
        path = reading.source.path
        root = settings.root or project_root(os.path.dirname(os.path.abspath(path)))
        self.name_in_project = partial(name_in_project, root=settings.root)
        length = line_length(command, reading.language)
        name = self.name_in_project(path)
        self.source = Source(name, reading.raw, reading.language, path, length, path, build=command.summary)
        # Clang's coverage goes by the lines of the text that it reads, whatever the markers say.
        self.keeps_lines = command.has("-fcoverage-mapping")
        self.measured: list[str] = []
        self.diagnostics: list[Diagnostic] = []
        self.census: list[Counted] = []

        chosen = reading.headers_to_measure(settings.system_headers) if reading.system_headers else set()
        self.closed_headers = reading.system_headers - chosen
        # The whole library is read, since a function may begin in one of its files and go on in another.
        library = system_headers.matching(system_files(reading.view or b""), settings.system_headers) if chosen else ()
        self.scanned_headers = frozenset(map(as_text, (*reading.system_headers, *library)))
        # Outside any project a file goes by its bare name, which one of the user's may have too.
        closed = {(self.name_in_project(path), source_hash(contents_or_nothing(path))) for path in self.closed_headers}
        self.selection = replace(
            Selection.from_settings(settings, root),
            rejected=rejected,
            withholds=lambda each: _IN_SYSTEM_HEADER if (each.file, each.source) in closed else None,
        )

    def stage(self, *, source_only: bool) -> Staged:
        """With `source_only`, only the source's raw text gets probes."""
        reading = self.reading
        if has_edits(reading.raw.decode("latin-1")):  # from a mirror: it needs only the header
            return Staged(None, options=() if reading.source.is_fortran else tuple(compile_flags()))
        text = None if source_only and reading.view is not reading.raw else reading.preprocessed
        if reading.source.is_fortran:
            staged = self.stage_fortran(text)
        else:
            staged = self.stage_raw_c(source_only) if text is None else self.stage_preprocessed_c(text)
        diagnostics = (
            each._replace(message=accounting.without_advice_to_wrap(each.message))
            for each in self.diagnostics
            if each.file not in self.closed_headers
        )
        return replace(staged, diagnostics=tuple(diagnostics), measured=tuple(self.measured), census=tuple(self.census))

    def stage_preprocessed_c(self, text: bytes) -> Staged:
        data = self.with_probes(replace(self.source, data=text), self.selection, is_preprocessed=True)
        if data == text and not self.reading.is_edited:
            return Staged(None)
        data = kokkos_labels.with_labels(data) if self.measured else data
        source = self.reading.source
        language = options.C_LANGUAGES[source.language]
        return Staged(self.write(data, ".i" if language == "cpp-output" else ".ii"), True, source.forced and language)

    def stage_raw_c(self, source_only: bool) -> Staged:
        seen = self.seen_by_compiler()
        # Those who import the module may read its sources again, which would not be the text that it was made from.
        if self.command.family.overlays_files and self.reading.source.language == "c++-module":
            self.census += accounting.all_skipped(accounting.counted(seen or ()), _IN_MODULE_INTERFACE)
            return Staged(None)
        data = self.with_probes(self.source, _heeding(self.selection, seen, needs_sight=False))
        overlays = self.command.family.overlays_files and not source_only
        # A header that is in a precompiled one, or in a cached module, may not change.
        words = {word for option in self.command.without_precompiled_header() for word in option}
        has_headers = overlays and not words & {"-include-pch", "-fmodules"}
        headers = self.headers_with_probes(seen or ()) if has_headers else {}
        self.account_for_unseen(seen)
        if data == self.source.data and not headers:
            return Staged(None)
        if overlays:
            extra = (*self.overlay({self.source.shown_path: data, **headers}), *compile_flags())
            return Staged(self.source.shown_path, options=extra, has_headers=bool(headers))
        path = self.write(data)
        extra = (*self.beside_source(self.command.family.quoted_include), *compile_flags(), *self.debug_names(path))
        return Staged(path, options=extra)

    def headers_with_probes(self, seen: tuple[Entry, ...]) -> dict[str, bytes]:
        """The text of each header that gets any, by its path."""
        wanted = {entry.descriptor.file for entry in seen if entry.status is Status.MEASURED} - {self.source.name}
        selection = _heeding(self.selection, seen, needs_sight=True)
        copies = {}
        for path in sorted(files_entered(self.reading.view or b"")) if wanted else ():
            if (name := self.name_in_project(path)) in wanted:
                header = replace(self.source, name=name, data=contents_or_nothing(path), path=path, compiled_as=path)
                if (data := self.with_probes(header, selection)) != header.data:
                    copies[path] = data
            elif os.path.basename(path) in kokkos_labels.HEADERS:
                copies[path] = kokkos_labels.with_labels(contents_or_nothing(path))
        return copies

    def overlay(self, texts: dict[str, bytes]) -> tuple[str, ...]:
        """Options with which Clang reads these texts in place of the files."""
        # A header may be included where no declaration can stand.
        preludes = ["#include <opari_py.h>\n"] if len(texts) > 1 else []
        roots: list[dict[str, str]] = []
        for path, data in texts.items():
            text = data.decode("latin-1")
            prelude, text = split_at_first_line(text) if self.keeps_lines else ("", text)
            preludes.append(prelude)
            copy = self.write(text.encode("latin-1"), name=f"copy{len(roots)}")
            roots.append({"type": "file", "name": os.path.abspath(path), "external-contents": copy})
        # It is read as YAML, which knows no escapes in pairs.
        overlay = json.dumps({"version": 0, "use-external-names": False, "roots": roots}, ensure_ascii=False)
        words = ("-ivfsoverlay", self.write(os.fsencode(overlay), name="overlay.yaml"))
        if not any(preludes):
            return words
        return (*words, "-include", self.write("".join(preludes).encode("latin-1"), name="prelude.h"))

    def stage_fortran(self, text: bytes | None) -> Staged:
        includes = self.reading.includes
        assert includes is not None
        source = self.source if text is None else replace(self.source, data=text)
        seen = self.seen_by_compiler() if text is None else None
        selection = _heeding(self.selection, seen, needs_sight=False)
        data = self.with_probes(source, selection, is_preprocessed=text is not None)
        texts = dict(includes.texts)
        for path in includes.with_directives:
            included = replace(source, name=self.name_in_project(path), data=texts[path], path=path, compiled_as=path)
            withheld = replace(selection, withholds=lambda _: _ONE_OF_SEVERAL)
            texts[path] = self.with_probes(included, withheld if path in includes.uncertain else selection)
        self.account_for_unseen(seen)
        changed = {path for path in texts if texts[path] != includes.texts[path]}
        names = includes.to_copy(changed, self.command.inputs.index(self.reading.source))
        if data == source.data and not names:
            return Staged(None)
        for path, name in names.items():
            self.write(_marked(includes.naming_copies(texts[path], path, names), path), name=name)
        forced, suffix = self.reading.source.forced, None
        if text is not None:
            suffix = ".f" if source.language == kinds.FORTRAN_FIXED else ".f90"
            forced = forced and options.FORTRAN_LANGUAGES[forced]
        origin = first_file(source.data) if "-fpreprocessed" in self.command.names else None
        copy = self.write(_marked(includes.naming_copies(data, "", names), origin or source.shown_path), suffix)
        # Includes and modules are looked for beside the source first.
        extra = (*self.beside_source("-I"), *([f"-I{self.folder}"] if names else ()), *self.debug_names(copy))
        return Staged(copy, text is not None, forced, extra)

    def seen_by_compiler(self) -> tuple[Entry, ...] | None:
        """What would become of the directives if the preprocessed text could be compiled. None if that is not known."""
        if self.reading.view is None:
            return None
        source = replace(self.source, data=self.reading.view)
        return self.instrument(source, self.selection, is_preprocessed=True, render=False).entries

    def account_for_unseen(self, seen: tuple[Entry, ...] | None) -> None:
        if seen is None:
            return
        reading = self.reading
        cause = reading.why_raw or "its probes"
        reason = f"it comes from a header or macro, and with {cause} the compiler must read the source itself"
        # gfortran's preprocessor does not follow `include` lines.
        unshown = (
            {*map(self.name_in_project, reading.includes.texts)} if reading.preprocessed and reading.includes else ()
        )
        beside = [each for each in self.census if each.file in unshown]
        self.census = [*accounting.of_raw_text(self.census, accounting.counted(seen), reason), *beside]
        if reading.pragma and (first := next((each for each in self.census if each.reason == reason), None)):
            message = f"'{first.construct}' is not measured: {reason}"
            self.diagnostics.append(Diagnostic("warning", message, "needs-source", first.file, first.line))

    def with_probes(self, source: Source, selection: Selection, *, is_preprocessed: bool = False) -> bytes:
        """Also keeps what there is to say of the text and its directives."""
        if illegible := why_illegible(source.data, source.language, source.shown_path, _FORM_FLAG):
            outcome = Outcome(source.data, (), (illegible._replace(line=1) if is_preprocessed else illegible,))
        else:
            outcome = self.instrument(source, selection, is_preprocessed=is_preprocessed)
        self.diagnostics += outcome.diagnostics
        self.measured += (entry.id for entry in outcome.entries if entry.status is Status.MEASURED)
        self.census += accounting.counted(outcome.entries)
        unread = (
            each for each in outcome.diagnostics if illegible or (each.code == "too-deep" and not outcome.entries)
        )
        self.census += (accounting.of_unread_file(source.name, each) for each in unread)
        return outcome.data

    def instrument(
        self, source: Source, selection: Selection, *, is_preprocessed: bool, render: bool = True
    ) -> Outcome:
        has_acc = self.command.has_openacc
        # Flang prints either form in a way that suits both, and can be read as free without regard to flags.
        is_laid_out_anew = not render and source.data.startswith(b"#line ") and source.language != kinds.C
        dialect = dialect_of(
            kinds.FORTRAN_FREE if is_laid_out_anew else source.language,
            None if is_laid_out_anew else source.line_length,
            is_preprocessed=is_preprocessed,
            has_openacc=has_acc,
            system_headers=self.scanned_headers if is_preprocessed else frozenset(),
        )
        has_macros = not is_preprocessed and (source.language == kinds.C or uses_cpp(self.command, self.reading.source))
        dialect.may_name_variables = has_acc and not has_macros
        namer = (PreprocessedNamer if is_preprocessed else Namer)(source, self.name_in_project)
        if paths := python_sources(self.source.shown_path, self.reading.raw):
            from opari_py.instrument.python.generated import GeneratedNamer

            modules = [Source(self.name_in_project(str(path)), path.read_bytes(), kinds.PYTHON) for path in paths]
            namer = GeneratedNamer(namer, modules)
        elif cython_sources.is_from_cython(self.reading.raw) and source.shown_path == self.source.shown_path:
            from opari_py.instrument.cython import CythonNamer

            namer = CythonNamer(namer, self.reading.raw, partial(cython_sources.candidates, source.shown_path))
        return instrument_with(
            source, selection, dialect, namer, render=render, is_mirror=self.keeps_lines and not is_preprocessed
        )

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
        """By default under the source's own name, from which the compiler derives those of its outputs."""
        stem, own_suffix = os.path.splitext(os.path.basename(self.source.shown_path))
        path = os.path.join(self.folder, name or stem + (suffix or own_suffix))
        os.makedirs(self.folder, exist_ok=True)
        Path(path).write_bytes(data)
        return path


def _heeding(selection: Selection, seen: tuple[Entry, ...] | None, *, needs_sight: bool) -> Selection:
    """For raw text, which does not show all that runs on a device or stands inside a construct from another file.

    With `needs_sight`, a directive gets probes only if the compiler was seen to read it.
    """
    if seen is None:
        return selection
    places = {entry.descriptor.place for entry in seen}
    enclosed = {entry.descriptor.place: entry.reason for entry in seen if entry.status is Status.ENCLOSED}

    def withholds(descriptor: Descriptor) -> Refusal | None:
        if descriptor.place in enclosed:
            return Refusal(Status.ENCLOSED, enclosed[descriptor.place])
        return Refusal(Status.DISABLED) if needs_sight and descriptor.place not in places else None

    return replace(selection, withholds=withholds)


def _marked(fortran: bytes, path: str) -> bytes:
    # Twice: under -fpreprocessed, gfortran misreads a file whose second line is no marker.
    return os.fsencode(f"# 1 {quoted_file(path)}\n") * 2 + fortran.removeprefix(BYTE_ORDER_MARK.encode("latin-1"))
