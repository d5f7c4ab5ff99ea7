"""A compiler's command line, read by the table of options."""

import os

from opari_py.precompiled import pattern
from opari_py.toolchain import options
from opari_py.toolchain.families import Family
from opari_py.toolchain.identifying import family_by_name, identify

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from re import Match

_LONGEST_SUMMARY = 200
# A macro may hold a key or a password, and runs are passed around.
_PRIVATE_VALUE = r"(?s)((?:-D|--define-macro)[ =]?[^=]+)=(?!\d{1,5}$).*"
_MAX_RESPONSE_DEPTH = 16
_RESPONSE_WORD = r"""(?s)(?:[^\s"'\\]|\\.|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')+"""

# An option, with its value if that is a word of its own.
Option = tuple[str, ...]


class Input:
    """`forced` is the -x in force, if any."""

    def __init__(self, path: str, forced: str | None) -> None:
        self.path = path
        self.forced = forced
        self.language = forced or options.SUFFIXES.get(os.path.splitext(path)[1], "")
        self.is_fortran = self.language in options.FORTRAN_LANGUAGES
        # A pipe can be read only once, and that is the compiler's turn.
        self.is_source = (self.is_fortran or self.language in options.C_LANGUAGES) and os.path.isfile(path)


class Command:
    def __init__(self, words: list[str], folder: str = "", *, may_ask: bool = False) -> None:
        """`folder` is where response files are looked for, if that is not the working folder.

        With `may_ask`, a compiler whose name does not tell its family is run to find that out.
        """
        self.words = words
        launchers = 0
        while launchers < len(words) - 1 and os.path.basename(words[launchers]) in options.LAUNCHERS:
            launchers += 1
        self.program = words[: launchers + 1]
        self.compiler = words[launchers]
        self.family = family = (identify if may_ask else family_by_name)(self.compiler)
        self.arguments = _read(_expand(_with_at_signs(words[launchers + 1 :], family), folder, 0), family)
        self.inputs = [argument for argument in self.arguments if isinstance(argument, Input)]
        self.options = [argument for argument in self.arguments if not isinstance(argument, Input)]
        self.sources = [each for each in self.inputs if each.is_source]
        self.names = {option[0] for option in self.options}
        output = self.last(family.output)
        self.output = output[1] if output else None

    @property
    def summary(self) -> str:
        """The compiler, and the flags that bear on the code. Each probe carries it, so it is short and has no path."""
        shown = (" ".join(each) for each in self.options if not each[0].startswith(options.NOT_IN_SUMMARY))
        flags = (pattern(_PRIVATE_VALUE).sub(r"\1=...", flag) for flag in shown)
        kept = sorted((flag for flag in flags if "/" not in flag and flag != "-c"), key=lambda flag: flag[:2] == "-D")
        text = " ".join((os.path.basename(self.compiler), *kept))
        return text if len(text) <= _LONGEST_SUMMARY else text[:_LONGEST_SUMMARY].rpartition(" ")[0] + " ..."

    @property
    def makes_code(self) -> bool:
        has_libraries = bool(self.values("-l")) and self.output is not None
        has_code = has_libraries or any(not each.language.endswith("header") for each in self.inputs)
        return has_code and not self.names & options.ONLY_ASKS and not self.last(self.family.makes_no_code)

    @property
    def links(self) -> bool:
        """A partial link leaves the runtime to the final one."""
        return self.makes_code and not self.last(self.family.stops_before_linking) and not self.links_partly

    @property
    def linker_words(self) -> list[str]:
        """What the driver passes on to the linker unread."""
        lists = (word for each in self.values("-Wl,") for word in each.split(","))
        return _expand([*lists, *self.values("-Xlinker"), *self.values("--for-linker")], "", 0)

    @property
    def links_partly(self) -> bool:
        by_driver = bool(self.last(self.family.links_partly))
        return by_driver or any(pattern(options.PARTIAL_LINK).fullmatch(word) for word in self.linker_words)

    @property
    def optimises_at_link(self) -> bool:
        return self.has(options.OPTIMISES_AT_LINK)

    @property
    def names_own_libc(self) -> bool:
        """The compiler adds no C library, so there is one only if the command names it."""
        return bool(self.names & options.NO_DEFAULT_LIBRARIES)

    @property
    def links_gnu_openmp_statically(self) -> bool:
        """Only with -fopenmp does the library follow the runtime, whose hooks call it."""
        is_static = bool(self.names & {"-static", "-static-pie"})
        return is_static and "-fopenmp" in self.names and not self.names_own_libc

    @property
    def offloads(self) -> bool:
        """Cray's compilers take the device from a module that is loaded."""
        return bool(self.last(self.family.offloads)) or self.has_openacc or "CRAY_ACCEL_TARGET" in os.environ

    @property
    def has_openmp(self) -> bool:
        return bool(self.choice(self.family.openmp, self.family.no_openmp))

    @property
    def has_openacc(self) -> bool:
        return bool(self.last(self.family.openacc))

    def output_of(self, source: Input) -> str:
        stem = os.path.splitext(os.path.basename(source.path))[0]
        if not self.last(self.family.stops_before_linking):
            return self.output or "a.out"
        folder = self.last(self.family.output_folder)
        return self.output or os.path.join(folder[1] if folder else "", stem + (".s" if "-S" in self.names else ".o"))

    def without_precompiled_header(self) -> list[Option]:
        """The options, less Clang's precompiled header if the header's text is included too, as CMake has it."""
        if ("-Xclang", "-include") not in self.options:
            return self.options
        return without_for_front_end(self.options, "-include-pch")

    def last(self, spelling: str) -> "Match[str] | None":
        """The last option that one of the family's patterns matches."""
        return next(filter(None, (match(spelling, option) for option in reversed(self.options))), None)

    def choice(self, on: str, off: str) -> bool | None:
        """Whether the last option of either kind is of the first; None if there is neither."""
        last = self.last(f"({on})|{off}")
        return last and bool(last[1])

    def has(self, prefixes: str | tuple[str, ...]) -> bool:
        return any(name.startswith(prefixes) for name in self.names)

    def values(self, name: str) -> list[str]:
        """What follows `name`, in the same word or the next."""
        return [
            option[-1] if option[0] == name else option[0][len(name) :].removeprefix("=")
            for option in self.options
            if option[0].startswith(name) and (option[0] != name or len(option) == 2)
        ]


def without_for_front_end(given: list[Option], name: str) -> list[Option]:
    """Without `-Xclang NAME -Xclang VALUE`."""
    named = ("-Xclang", name)
    return [option for before, option in zip([(), *given], given, strict=False) if named not in (before, option)]


def match(spelling: str, option: Option) -> "Match[str] | None":
    return pattern("(?s)" + spelling).fullmatch(" ".join(option))


def _read(words: list[str], family: type[Family]) -> "list[Option | Input]":
    arguments: list[Option | Input] = []
    forced = None
    remaining = words[::-1]
    while remaining:
        word = remaining.pop()
        if word == "-" or not word.startswith("-"):
            arguments.append(Input(word, forced))
            continue
        has_value = remaining and (
            word in family.takes_value or (word in family.may_take_value and _may_be_value(remaining[-1]))
        )
        option = (word, remaining.pop()) if has_value else (word,)
        arguments.append(option)
        if word.startswith(("-x", "--x")) and (named := match(family.names_language, option)):
            language = named[named.lastindex or 0]
            forced = None if language == "none" else language
    return arguments


def _may_be_value(word: str) -> bool:
    suffix = os.path.splitext(word)[1]
    return not (word.startswith("-") or suffix in options.SUFFIXES or suffix in options.LINKED_SUFFIXES)


def _with_at_signs(words: list[str], family: type[Family]) -> list[str]:
    """With `@FILE` for the family's own way to name files of options."""
    spelt: list[str] = []
    remaining = iter(words)
    for word in remaining:
        name, _, value = word.partition("=")
        if name in family.reads_options_from:
            spelt += (f"@{path}" for path in (value or next(remaining, "")).split(","))
        else:
            spelt.append(word)
    return spelt


def _expand(words: list[str], folder: str, depth: int) -> list[str]:
    """With the contents of `@file`, split as GCC does."""
    expanded = []
    for word in words:
        if (
            word.startswith("@")
            and depth < _MAX_RESPONSE_DEPTH
            and os.path.isfile(path := os.path.join(folder, word[1:]))
        ):
            with open(path, "rb") as file:
                text = os.fsdecode(file.read()).removeprefix("\ufeff")
            expanded += _expand(
                [_unquote(quoted) for quoted in pattern(_RESPONSE_WORD).findall(text)], folder, depth + 1
            )
        else:
            expanded.append(word)
    return expanded


def _unquote(word: str) -> str:
    characters = []
    quote = None
    remaining = iter(word)
    for character in remaining:
        if character == "\\":
            characters.append(next(remaining, ""))
        elif character == quote or (quote is None and character in "'\""):
            quote = None if quote else character
        else:
            characters.append(character)
    return "".join(characters)


def response_file(words: list[str]) -> bytes:
    return os.fsencode("\n".join(pattern(r"""([\s"'\\])""").sub(r"\\\1", word) or '""' for word in words) + "\n")
