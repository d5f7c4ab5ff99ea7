"""Gets the text that the compiler would see, and tells cheaply whether it may hold a directive."""

import os
import re

from opari_py.diagnostics import Diagnostic
from opari_py.languages import kinds
from opari_py.toolchain import options, pragmas, process
from opari_py.toolchain.command import Command, Input, match
from opari_py.toolchain.source_form import language_of, uses_cpp

_FORTRAN_INCLUDE = rb"""(?im)^(?:[!c*]\$)?[ \t]*(?:!\$)?[ \t]*include[ \t]*['"]([^'"\r\n]+)['"]"""
_SYSTEM_MARKER = rb'" [12] 3(?: 4)?\r?\n'


class SourceVersions:
    """A source as written, and as preprocessed if that can be compiled in its place."""

    def __init__(self, command: Command, source: Input) -> None:
        self.source = source
        with open(source.path, "rb") as file:
            self.raw = file.read()
        self.language = language_of(command, source)
        # g++ takes a .c file for C++.
        self._is_c = source.language in ("c", "cpp-output") and bool(source.forced or "g++" not in command.compiler)
        self.preprocessed: bytes | None = None
        self.is_noisy = False
        self.wrote_dependencies = False
        self.includes: dict[str, str] = {}
        self.warnings: list[Diagnostic] = []
        # The preprocessed text has been changed, and must be compiled even if it gets no probe.
        self.is_edited = False
        if source.language.endswith("cpp-output") or (source.is_fortran and "-fpreprocessed" in command.names):
            self.preprocessed = self.raw
        elif _can_preprocess(command, source):
            self._preprocess(command)
        if source.is_fortran:
            self._find_includes(self.preprocessed or self.raw, [os.path.dirname(source.path), *command.values("-I")])

    def may_hold_directives(self) -> bool:
        if self.preprocessed and self.language == kinds.C:
            return kinds.may_hold_directives(_without_system_headers(self.preprocessed), kinds.C)
        return bool(self.includes) or kinds.may_hold_directives(self.preprocessed or self.raw, self.language)

    def _preprocess(self, command: Command) -> None:
        family = command.family
        unwanted = "|".join((family.stops_before_linking, family.not_for_preprocessing, family.output, "-x .*"))
        words = [command.compiler]
        for option in command.options:
            words += () if match(unwanted, option) or option[0].startswith(options.DEPENDENCY_PREFIXES) else option
        dependencies = self._dependency_options(command)
        words += [] if self.source.is_fortran else [*family.quiet_about_unused, *dependencies]
        words += ("-x", self.source.forced) if self.source.forced else ()
        done = process.captured([*words, "-E", self.source.path])
        if done.returncode == 0 and done.stdout.startswith(b"# ") and self._can_stand_in(done.stdout, words):
            self.preprocessed, self.is_noisy = done.stdout, bool(done.stderr)
            self.wrote_dependencies = bool(dependencies) and not self.source.is_fortran

    def _can_stand_in(self, text: bytes, words: list[str]) -> bool:
        """Whether the text that `words` preprocessed compiles to the same program as the source."""
        if self.source.is_fortran:
            return True
        path = self.source.path
        pragma = pragmas.pragma_that_needs_source(
            text, self._is_c, lambda: process.captured([*words, "-E", "-dD", path]).stdout
        )
        if pragma and (warning := pragmas.warning_of_unseen_directive(pragma, text, path, self.raw)):
            self.warnings.append(warning)
        return pragma is None

    def spare_unhookable_functions(self, command: Command) -> None:
        """Prepares C and C++ for -finstrument-functions."""
        if self.preprocessed and not self.source.is_fortran:
            from opari_py.toolchain import unhookable

            edited = unhookable.without_hooks_in_naked_functions(self.preprocessed)
            if self._is_c:
                edited = unhookable.without_hooks_in_inline_definitions(edited, command, self.source.path)
            if edited != self.preprocessed:
                self.preprocessed, self.is_edited = edited, True

    def _dependency_options(self, command: Command) -> list[str]:
        """The user's, with the defaults of `-c` spelt out; none where those are not simple."""
        if not command.has(options.WRITES_DEPENDENCIES) or len(command.inputs) > 1 or "-c" not in command.names:
            return []
        words = [
            word for option in command.options if option[0].startswith(options.DEPENDENCY_PREFIXES) for word in option
        ]
        if command.has("-Wp,-M"):
            return []
        output = command.output or os.path.splitext(os.path.basename(self.source.path))[0] + ".o"
        words += [] if command.has("-MF") else ["-MF", os.path.splitext(output)[0] + ".d"]
        return words if command.has(("-MT", "-MQ")) else [*words, "-MQ", output]

    def _find_includes(self, text: bytes, folders: list[str]) -> None:
        """Notes the files of Fortran `include` lines that may hold directives, by the name that the line gives."""
        seen: set[str] = set()
        pending = [text]
        while pending:
            for name in {os.fsdecode(name) for name in re.findall(_FORTRAN_INCLUDE, pending.pop())} - seen:
                seen.add(name)
                path = next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)
                # A copy can stand in only for a name that is looked up in the source's folder.
                if path and not os.path.isabs(name) and ".." not in name.split("/"):
                    with open(path, "rb") as file:
                        pending.append(file.read())
                    if kinds.may_hold_directives(pending[-1], self.language):
                        self.includes[name] = path


def _can_preprocess(command: Command, source: Input) -> bool:
    family = command.family
    if source.is_fortran:
        return family.compiles_preprocessed_fortran and uses_cpp(command, source)
    needs_source = command.last(f"(?:-Xclang )?(?:{family.needs_source}|-include-pch.*)") or (
        family.overlays_files and "CRAY_ACCEL_TARGET" in os.environ
    )
    return family.compiles_preprocessed_c and options.C_LANGUAGES[source.language] is not None and not needs_source


def _without_system_headers(text: bytes) -> bytes:
    """Most of the text, and the declarations of the lock routines, which would look like calls."""
    pieces = []
    user_text, system_text = re.compile(kinds.USER_MARKER.encode()), re.compile(_SYSTEM_MARKER)
    position = 0
    while system := system_text.search(text, position):
        pieces.append(text[position : system.start()])
        user = user_text.search(text, system.end() - 1)
        position = user.end() if user else len(text)
    return b"".join((*pieces, text[position:]))
