"""What each language needs around the POMP2 calls: declarations, the include file, and its templates."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from opari_py.diagnostics import OpariError
from opari_py.instrument.edits import Edit
from opari_py.instrument.pipeline import dialect_of
from opari_py.instrument.pomp2.back_end import Handle, Pomp2Region
from opari_py.instrument.pomp2.options import Opari2Options
from opari_py.instrument.templates import macros
from opari_py.languages.lexing import first_offset
from opari_py.languages.site import Form, Obstacle, Site

_INCLUDE_MARKER = re.compile(r"(?m)^[ \t]*___POMP2_INCLUDE___[ \t]*(?=\r?$)")
# White space, a comment, or a preprocessor line with its keyword.
_C_PREAMBLE = re.compile(r"\s+|//.*|/\*(?s:.*?)\*/|#[ \t]*(\w*)(?:\\\r?\n|/\*(?s:.*?)\*/|.)*\n?")
# A string, or the name of a lock routine with its verb and the rest.
_LOCK = re.compile(
    r"""'[^']*'|"[^"]*"|(?:\b|(?<=call))omp_(set|unset|test|init|destroy)(_(?:nest_)?lock)\b""", re.IGNORECASE
)
_STRING_OR_BLANK = re.compile(r"""('[^']*'|"[^"]*")|\s+""")


class Host(ABC):
    """`tag` makes the file's global names its own; `include` is the name of its include file."""

    template: str

    def __init__(self, options: Opari2Options, tag: str, include: str) -> None:
        self.options = options
        self.tag = tag
        self.include = include
        self.dialect = dialect_of(options.language, is_preprocessed=options.preprocessed, has_openacc=False)
        self.dialect.marks_lines = options.line_markers

    @abstractmethod
    def lock_call(self, site: Site, text: str) -> str:
        """The code of a lock call, as the user wrote it."""

    @abstractmethod
    def declarations(self, text: str, regions: list[Pomp2Region]) -> Iterator[Edit]: ...

    def epilogue(self, text: str, handles: list[Handle]) -> Iterator[Edit]:
        return iter(())

    def prepare(self, text: str, path: str) -> str:
        return text

    def usable(self, sites: tuple[Site, ...]) -> tuple[Site, ...]:
        return sites

    def expand(self, region: Pomp2Region, text: str) -> str:
        macro = getattr(macros(self.template), region.macro)
        if region.macro == "lock":
            return str(macro(region, _LOCK.sub(_pomp2_name, self.lock_call(region.site, text))))
        return str(macro(region, self.tag))

    def include_file(self, handles: list[Handle]) -> str:
        return str(macros(self.template).include_file(handles, self.tag, self.options))


class CHost(Host):
    template = "pomp2/c.j2"

    def prepare(self, text: str, path: str) -> str:
        if not self.options.preprocessed:
            return text
        text, count = _INCLUDE_MARKER.subn(lambda _: f'#include "{self.include}"', text, 1)
        if not count:
            message = "--preprocessed needs a line ___POMP2_INCLUDE___ after the POMP2 headers"
            raise OpariError(message, "no-include-marker", path)
        return text

    def lock_call(self, site: Site, text: str) -> str:
        return text[site.span.start : site.span.end]

    def declarations(self, text: str, regions: list[Pomp2Region]) -> Iterator[Edit]:
        """POMP2's header includes system headers, so it must follow the feature macros that open the file."""
        if self.options.preprocessed or not regions:
            return
        place = offset = first_offset(text)
        depth = 0
        while match := _C_PREAMBLE.match(text, offset):
            offset, keyword = match.end(), match[1] or ""
            depth += keyword.startswith("if") - (keyword == "endif")
            if keyword == "pragma":  # it may apply to what follows
                break
            if keyword and depth == 0:
                place = offset
        yield Edit(place, place, (f'#include "{self.include}"',))


class FortranHost(Host):
    template = "pomp2/fortran.j2"

    def usable(self, sites: tuple[Site, ...]) -> tuple[Site, ...]:
        return tuple(replace(site, obstacle=site.obstacle or self.obstacle(site)) for site in sites)

    def obstacle(self, site: Site) -> Obstacle | None:
        if not site.function:
            return Obstacle("no-program-unit", "the file is no whole program unit, so it cannot hold region handles")
        if site.form is Form.CALL and not site.statement:
            return Obstacle("shared-line", "its statement cannot be rewritten")
        if site.declarations is None:
            return Obstacle("no-declarations", "its program unit has no certain place for a declaration")
        return None

    def lock_call(self, site: Site, text: str) -> str:
        label, rest = re.findall(r"(?s)(\d+ )?(.*)", site.statement)[0]
        if self.dialect.form.is_fixed:
            rest = _STRING_OR_BLANK.sub(lambda match: match[1] or "", rest)
        return str(label + rest)

    def declarations(self, text: str, regions: list[Pomp2Region]) -> Iterator[Edit]:
        units: dict[int, list[Pomp2Region]] = {}
        for region in regions:
            if region.site.declarations is not None:
                units.setdefault(region.site.declarations, []).append(region)
        for place, own in units.items():
            yield Edit(place, place, self.lay_out(macros(self.template).declarations(own, self.tag, self.options)))

    def epilogue(self, text: str, handles: list[Handle]) -> Iterator[Edit]:
        """An INCLUDE line cannot be continued, so with a long name the text itself takes its place."""
        if handles:
            line = self.lay_out("include '{}'".format(self.include.replace("'", "''")))
            yield Edit(len(text), len(text), line if len(line) == 1 else tuple(self.include_file(handles).splitlines()))

    def include_file(self, handles: list[Handle]) -> str:
        return "".join(f"{line}\n" for line in self.lay_out(super().include_file(handles)))

    def lay_out(self, code: str) -> tuple[str, ...]:
        lines = filter(None, (line.strip() for line in code.split("\n")))
        return tuple(part for line in lines for part in self.dialect.lay_out(line, ""))


def _pomp2_name(match: re.Match[str]) -> str:
    return f"POMP2_{match[1].capitalize()}{match[2].lower()}" if match[1] else match[0]
