"""Gets the text that the compiler would see, and tells cheaply whether it may hold a directive."""

import os

from opari_py.languages import kinds
from opari_py.precompiled import pattern
from opari_py.toolchain import options, pragmas, process, system_headers
from opari_py.toolchain.command import Command, Input, match
from opari_py.toolchain.fortran_includes import Includes
from opari_py.toolchain.line_markers import Line, first_file
from opari_py.toolchain.source_form import language_of, uses_cpp

_SYSTEM_MARKER = rb'" [12] 3(?: 4)?\r?\n'
# With its continuation lines in either form, and with no comment or clause.
_THREADPRIVATE = rb"\$omp +threadprivate *\((?>(?:[\w ,/]+|& *\r?\n *!\$omp&?|\r?\n[!c*]\$omp[&+])*)\)(?= *\r?\n)"
_DEVICE_LANGUAGES = ("cuda", "cu", "hip")


class SourceVersions:
    """A source as written, and as its compiler sees it.

    `view` is the preprocessed text, if that can be had. `preprocessed` is the same if it can also be compiled in the
    source's place; otherwise `why_raw` says why not.
    """

    def __init__(self, command: Command, source: Input) -> None:
        self.command = command
        self.source = source
        with open(source.path, "rb") as file:
            self.raw = file.read()
        self.language = language_of(command, source)
        # g++ takes a .c file for C++.
        self._is_c = source.language in ("c", "cpp-output") and bool(source.forced or "g++" not in command.compiler)
        self.view: bytes | None = None
        self.preprocessed: bytes | None = None
        self.why_raw = _why_raw(command, source)
        # The pragma that is the cause of `why_raw`.
        self.pragma: Line | None = None
        self.is_noisy = False
        self.wrote_dependencies = False
        # The preprocessed text has been changed, and must be compiled even if it gets no probe.
        self.is_edited = False
        if self._was_preprocessed():
            self.view = self.preprocessed = self.raw
        elif self._has_view():
            self._preprocess()
        self.system_headers = set() if source.is_fortran else system_headers.headers_with_directives(self.view or b"")
        self.includes = self._find_includes() if source.is_fortran else None

    def may_hold_directives(self) -> bool:
        """Fortran's `threadprivate` does not count: it gets no probe, and is all that many modules have."""
        if self.system_headers:
            return True
        texts = [self.view or b""] if self.preprocessed else [self.raw, self.view or b""]
        if self.includes:
            texts += (self.includes.texts[path] for path in self.includes.with_directives)
            texts = [pattern(_THREADPRIVATE).sub(b"", text.lower()) for text in texts]
        else:
            texts[-1] = _without_system_headers(texts[-1])
        return any(kinds.may_hold_directives(text, self.language) for text in texts)

    def headers_to_measure(self, patterns: tuple[str, ...]) -> set[str]:
        """Among the system headers with directives."""
        asked_for = system_headers.matching(self.system_headers, patterns)
        others = set() if self.view is self.raw else self.system_headers - asked_for
        language = "c" if self._is_c else "c++"
        return asked_for | system_headers.system_only_by_prefix(others, self.command, self._preprocessor(), language)

    def spare_unhookable_functions(self) -> None:
        """Prepares C and C++ for -finstrument-functions."""
        if self.preprocessed and not self.source.is_fortran:
            from opari_py.toolchain import unhookable

            edited = unhookable.without_hooks_in_naked_functions(self.preprocessed)
            if self._is_c:
                edited = unhookable.without_hooks_in_inline_definitions(edited, self.command, self.source.path)
            if edited != self.preprocessed:
                self.preprocessed, self.is_edited = edited, True

    def _was_preprocessed(self) -> bool:
        """Ninja preprocesses Fortran in a step of its own. Only gfortran is then told so. Flang has its own markers."""
        if not self.source.is_fortran:
            return self.source.language.endswith("cpp-output")
        is_marked = self.raw.startswith(b'#line "') and not uses_cpp(self.command, self.source)
        return is_marked or "-fpreprocessed" in self.command.names

    def _has_view(self) -> bool:
        family = self.command.family
        if self.source.is_fortran:
            return family.shows_fortran and uses_cpp(self.command, self.source)
        return bool(family.preprocess)

    def _preprocessor(self) -> list[str]:
        command, family = self.command, self.command.family
        unwanted = "|".join((family.stops_before_linking, family.not_for_preprocessing, family.output, "-x .*"))
        words = [command.compiler]
        for option in command.without_precompiled_header():
            words += () if match(unwanted, option) or option[0].startswith(options.DEPENDENCY_PREFIXES) else option
        words += () if self.source.is_fortran else family.quiet_about_unused
        words += family.host_only if self.source.language in _DEVICE_LANGUAGES else ()
        return [*words, *family.preprocess]

    def _preprocess(self) -> None:
        source = self.source
        words = [*self._preprocessor(), *(("-x", source.forced) if source.forced else ())]
        # What is compiled for devices too may depend on more files.
        dependencies = [] if source.is_fortran or self.why_raw else self._dependency_options()
        done = process.captured([*words, *dependencies, source.path])
        if done.returncode or first_file(done.stdout.lstrip()) is None:
            self.why_raw = self.why_raw or "it does not preprocess"
            return
        self.view = done.stdout
        if not self.why_raw and not source.is_fortran:
            self.pragma = pragmas.pragma_that_needs_source(
                self.view, self._is_c, lambda: process.captured([*words, "-dD", source.path]).stdout
            )
        if self.pragma:
            self.why_raw = f"'{os.fsdecode(self.pragma.text)}' at {self.pragma.file}:{self.pragma.number}"
        elif not self.why_raw:
            self.preprocessed, self.is_noisy, self.wrote_dependencies = self.view, bool(done.stderr), bool(dependencies)

    def _dependency_options(self) -> list[str]:
        """The user's, with the defaults of `-c` spelt out; none where those are not simple."""
        command = self.command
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

    def _find_includes(self) -> Includes:
        # gfortran then looks beside the file that was preprocessed.
        origin = first_file(self.raw) if "-fpreprocessed" in self.command.names else None
        return Includes(
            self.preprocessed or self.raw,
            self.language,
            os.path.dirname(origin or self.source.path),
            self.command.values("-I"),
            self.command.family,
        )


def _why_raw(command: Command, source: Input) -> str | None:
    """What makes the compiler read the source itself, in a word or two."""
    family = command.family
    if not (family.compiles_preprocessed_fortran if source.is_fortran else family.compiles_preprocessed_c):
        return os.path.basename(command.compiler)
    if source.is_fortran:
        return None
    if source.language in _DEVICE_LANGUAGES:
        return source.language.upper()
    if source.language == "c++-module":
        return "a module's interface"
    if family.overlays_files and "CRAY_ACCEL_TARGET" in os.environ:
        return "CRAY_ACCEL_TARGET"
    needs_source = f"(?:-Xclang )?(?:{family.needs_source})"
    words = (word for option in command.without_precompiled_header() if match(needs_source, option) for word in option)
    return next((word for word in words if not word.startswith("-X")), None)


def _without_system_headers(text: bytes) -> bytes:
    """Most of the text, and the declarations of the lock routines, which would look like calls."""
    pieces = []
    user_text, system_text = pattern(kinds.USER_MARKER.encode()), pattern(_SYSTEM_MARKER)
    position = 0
    while system := system_text.search(text, position):
        pieces.append(text[position : system.start()])
        user = user_text.search(text, system.end() - 1)
        position = user.end() if user else len(text)
    return b"".join((*pieces, text[position:]))
