"""Compiles instrumented copies in place of the sources. What the user sees comes from the original."""

import os
import re
import shutil
import signal
import sys
import tempfile

from opari_py.diagnostics import Diagnostic
from opari_py.languages import kinds
from opari_py.settings import Settings
from opari_py.toolchain import options, process
from opari_py.toolchain.accounting import all_skipped
from opari_py.toolchain.bisecting import MOST_TRIALS, find_rejected
from opari_py.toolchain.census_notes import CensusRecorder
from opari_py.toolchain.command import Command, Input, Option, match, response_file, without_for_front_end
from opari_py.toolchain.embedding import embed_runtime, needs_embedded_runtime
from opari_py.toolchain.messages import say_the_same
from opari_py.toolchain.reading import SourceVersions
from opari_py.toolchain.source_form import uses_cpp
from opari_py.toolchain.staging import Staged, Stager

_FAILED = 1
_POMP = re.compile(rb"pragma\s+pomp\b")
_MAX_COMMAND_LENGTH = 100_000


def compile_instrumented(
    command: Command, readings: list[SourceVersions], settings: Settings, additions: list[str]
) -> int:
    """`additions` go at the end of every command line."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the folder is removed
    with tempfile.TemporaryDirectory(prefix="opari-py-") as folder:
        compilation = _Compilation(command, readings, settings, additions, folder)
        status = compilation.run()
        if status == 0:
            compilation.recorder.add_to_objects()
        if status == 0 and needs_embedded_runtime(command):
            embed_runtime(command, folder)
        return status


class _Compilation:
    def __init__(
        self, command: Command, readings: list[SourceVersions], settings: Settings, additions: list[str], folder: str
    ) -> None:
        self.command = command
        self.family = command.family
        self.readings = readings
        self.settings = settings
        # The user wrote pomp directives for us; the compiler need not know them.
        has_pomp = any(each.language == kinds.C and _POMP.search(each.view or each.raw) for each in readings)
        self.additions = [*additions, *command.family.quiet_about_pragmas] if has_pomp else additions
        self.folder = folder
        self.recorder = CensusRecorder(command, folder)
        self.additions = [*self.recorder.link_words, *self.additions]
        self.original = [*command.words, *self.additions]

    def stage(self, *, source_only: bool, rejected: frozenset[str] = frozenset()) -> dict[Input, Staged]:
        """The census is that of the copies that were staged last."""
        staged = {}
        for number, reading in enumerate(self.readings):
            folder = os.path.join(self.folder, f"{'raw' if source_only else 'source'}{number}")
            # An include file that an earlier copy left there would stand in for the user's.
            shutil.rmtree(folder, ignore_errors=True)
            stager = Stager(reading, self.settings, folder, rejected)
            staged[reading.source] = stager.stage(source_only=source_only)
        self.recorder.take({source: each.census for source, each in staged.items()})
        return staged

    def run(self) -> int:
        staged = self.stage(source_only=False)
        warnings = [diagnostic for each in staged.values() for diagnostic in each.diagnostics]
        for warning in warnings:
            warning._replace(severity="error" if self.settings.strict else "warning").show()
        if warnings and self.settings.strict:
            return _FAILED
        if not any(each.path for each in staged.values()):
            return process.visible([*self.original, *(word for each in staged.values() for word in each.options)])
        has_dependencies = all(reading.wrote_dependencies for reading in self.readings)
        if has_dependencies or not self.command.has(options.WRITES_DEPENDENCIES):
            done, is_quiet = self.first_try(staged)
            if done.returncode == 0 and is_quiet:
                return self.pass_on(done)
            if done.returncode == 0 and (self.command.output or len(self.command.inputs) == 1):
                return self.show_diagnostics_of_original(done.stderr) or self.pass_on(done)
        return process.visible(self.original) or self.replace_output(staged)

    def first_try(self, staged: dict[Input, Staged]) -> tuple[process.Finished, bool]:
        """Also says whether the original would compile without a word."""
        # Some warnings are given only on raw text, and with -Werror they decide the outcome.
        must_check = self.command.has(options.WARNINGS_ARE_ERRORS) and not any(each.is_fortran for each in staged)
        front_end = self.words({}, *self.family.syntax_only, *self.family.quiet_about_unused)
        checks = [front_end] if must_check and self.family.syntax_only else []
        done, *checked = process.all_captured(self.words(staged), *checks)
        is_noisy = any(each.stderr for each in (done, *checked)) or any(each.is_noisy for each in self.readings)
        return done, not is_noisy

    def show_diagnostics_of_original(self, with_probes: bytes) -> int:
        """If the front end alone says all that was said with probes, no code need be made a second time."""
        discarded = os.path.join(self.folder, "discarded")
        if not self.family.syntax_only:
            return self.removing_output(process.visible(self.words({}, output=discarded)))
        others = {each.path for each in self.command.inputs} - {each.path for each in self.command.sources}
        front_end = [word for word in self.words({}, *self.family.syntax_only, output=discarded) if word not in others]
        checked = process.captured(front_end)
        if checked.returncode or not say_the_same(checked.stderr, with_probes):
            status = process.visible(self.words({}, output=discarded))
        elif sys.stderr.isatty():  # for the colours
            status = process.visible(front_end)
        else:
            status = 0
            sys.stderr.buffer.write(checked.stderr)
        return self.removing_output(status)

    def removing_output(self, status: int) -> int:
        if status:
            self.remove_output()
        return status

    def replace_output(self, staged: dict[Input, Staged]) -> int:
        """The original has compiled and had its say."""
        first = done = process.captured(self.words(staged, *self.family.no_warnings))
        if done.returncode and any(each.is_preprocessed or each.has_headers for each in staged.values()):
            raw = self.stage(source_only=True)
            if (
                any(each.path for each in raw.values())
                and (done := process.captured(self.words(raw, *self.family.no_warnings))).returncode == 0
            ):
                self.warn("it compiles only with probes in its own text, so headers and macros are not measured")
        if done.returncode == 0:
            return 0
        sys.stderr.buffer.write(first.stderr)
        sys.stderr.buffer.flush()
        severity = "warning" if may_fall_back() else "error"
        if (warnings := self.back_off(staged)) is None:
            outcome = ": using the original, so it is NOT MEASURED" if may_fall_back() else ""
            self.warn(f"it compiles, but not with probes{outcome}", severity)
        for warning in warnings or ():
            warning._replace(severity=severity).show()
        if not may_fall_back():
            self.remove_output()
            return process.exit_status(first.returncode)
        if warnings:
            return 0
        reason = "the compiler fails with the probes of its file"
        self.recorder.take({source: all_skipped(each.census, reason) for source, each in staged.items()})
        return process.exit_status(process.captured(self.original).returncode)

    def back_off(self, staged: dict[Input, Staged]) -> list[Diagnostic] | None:
        """Compiles with probes on all directives but those at fault, and names these. None if no probe compiles."""

        def compile_without(rejected: frozenset[str]) -> dict[Input, Staged] | None:
            copies = self.stage(source_only=False, rejected=rejected)
            return None if process.captured(self.words(copies, *self.family.no_warnings)).returncode else copies

        ids = list(dict.fromkeys(id for each in staged.values() for id in each.measured))
        rejected, is_settled = find_rejected(ids, lambda rejected: compile_without(rejected) is not None)
        copies = compile_without(rejected) if len(rejected) < len(ids) else None
        if copies is None:
            return None
        if not is_settled:
            self.warn(f"{MOST_TRIALS} trials have not told all directives apart, so some of those below may be sound")
        return [warning for each in copies.values() for warning in each.diagnostics if warning.code == "fallback"]

    def warn(self, message: str, severity: str = "warning") -> None:
        Diagnostic(severity, message, "fallback", ", ".join(each.source.path for each in self.readings), 1).show()

    def remove_output(self) -> None:
        """Lest make take it for up to date."""
        for path in {self.command.output_of(each.source) for each in self.readings}:
            if os.path.isfile(path):
                os.unlink(path)

    def pass_on(self, done: process.Finished) -> int:
        sys.stdout.buffer.write(done.stdout)
        return 0

    def arguments_for(self, copies: dict[Input, Staged]) -> list[Option | Input]:
        """Clang's driver keeps its preprocessor's options from preprocessed text, but not those after -Xclang."""
        command = self.command
        if not self.family.overlays_files or not copies:
            return command.arguments
        kept = command.without_precompiled_header()
        is_preprocessed = [source in copies and copies[source].is_preprocessed for source in command.sources]
        if all(is_preprocessed):
            kept = without_for_front_end(kept, "-include")
        kept_ids = set(map(id, kept))
        arguments = [each for each in command.arguments if isinstance(each, Input) or id(each) in kept_ids]
        features = [("-Xclang", option[1]) for option in kept if match("-Xpreprocessor -f.*", option)]
        return [*features, *arguments] if any(is_preprocessed) else arguments

    def words(self, staged: dict[Input, Staged], *extra: str, output: str | None = None) -> list[str]:
        """The command line with copies for sources, and without what writes dependencies."""
        command = self.command
        copies = {source: each for source, each in staged.items() if each.path}
        needs_cpp = any(
            source.is_fortran
            and uses_cpp(command, source)
            and not (source in copies and copies[source].is_preprocessed)
            for source in command.inputs
        )
        words = [word for each in staged.values() for word in each.options]
        for argument in self.arguments_for(copies):
            if not isinstance(argument, Input):
                is_dropped = argument[0].startswith(options.DEPENDENCY_PREFIXES) or (
                    output and match(self.family.output, argument)
                )
                words += () if is_dropped or (argument == ("-cpp",) and not needs_cpp) else argument
            elif (copy := copies.get(argument)) and copy.path:
                is_retyped = copy.language not in (None, argument.forced)
                words += ("-x", copy.language, copy.path) if copy.language and is_retyped else (copy.path,)
                if is_retyped and argument.forced and argument is not command.inputs[-1]:
                    words += ("-x", argument.forced)
            else:
                words.append(argument.path)
        if copies and not any(source.is_fortran for source in command.inputs):
            words += self.family.quiet_about_unused
        words += (*(("-o", output) if output else ()), *extra, *self.additions)
        if self.family.reads_response_files and sum(map(len, words)) > _MAX_COMMAND_LENGTH:
            with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
                file.write(response_file(words))
            words = [f"@{file.name}"]
        return [*command.program, *words]


def may_fall_back() -> bool:
    return os.environ.get("OPARI_PY_FALLBACK") != "0"
