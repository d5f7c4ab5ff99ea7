"""Puts the probes of templates/probes/python.j2 among the user's lines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opari_py.instrument.back_end import Strategy
from opari_py.instrument.plan import Probe
from opari_py.instrument.python.lines import HIDDEN, IMPORT, MARK, content, indent_of
from opari_py.instrument.python.strategy import is_jitted
from opari_py.instrument.templates import macros
from opari_py.languages.python.model import PythonScan, PythonSite, Scope, Translator
from opari_py.model.mirror_lines import OFFSETS, region_lines

PythonProbe = Probe[PythonSite, Strategy]

_TEMPLATE = "probes/python.j2"
_TEMPLATE_INDENT = 4
_STATEMENT, _HEADER, _BODY = "STATEMENT", "HEADER", "BODY"


class Origin(NamedTuple):
    """The line that an instrumented line stands for, and how far its code has moved to the right; None for a probe."""

    line: int
    shift: int | None


@dataclass(frozen=True, slots=True)
class ModuleText:
    """A module's lines with their ends, and the numbers of those that begin inside a string."""

    lines: Sequence[bytes]
    encoding: str
    in_string: set[int]


class _TemplateArgument(NamedTuple):
    id: str
    descriptor: str
    site: PythonSite
    strategy: Strategy


def render(
    text: ModuleText, scan: PythonScan, probes: Sequence[PythonProbe], *, is_mirror: bool
) -> tuple[bytes, tuple[Origin, ...]]:
    """A mirror holds no line numbers: `region_lines` finds them when it runs."""

    def rendered(offsets: dict[str, tuple[int, int]]) -> _LineRenderer:
        renderer = _LineRenderer(text, scan, list(probes), offsets)
        renderer.span(1, len(text.lines), 0)
        return renderer

    # The begins of one user region share an id, and only a number can say which of them was reached.
    lines = {(probe.id, probe.descriptor.line, probe.descriptor.end_line) for probe in probes if is_mirror}
    namesakes = Counter(id for id, _, _ in lines)
    wanted = {id: (first, last) for id, first, last in lines if namesakes[id] == 1}
    renderer = rendered(dict.fromkeys(wanted, (0, 0)))
    if wanted:
        found = region_lines(line.decode("latin-1") for line in renderer.lines)
        renderer = rendered({id: (first - found[id][0], last - found[id][1]) for id, (first, last) in wanted.items()})
    if text.lines[-1] == content(text.lines[-1]):
        renderer.lines[-1] = content(renderer.lines[-1])
    return b"".join(renderer.lines), tuple(renderer.origins)


class _LineRenderer:
    def __init__(
        self, text: ModuleText, scan: PythonScan, probes: list[PythonProbe], offsets: dict[str, tuple[int, int]]
    ) -> None:
        self.text = text
        self.offsets = offsets
        self.macros = macros(_TEMPLATE)
        self.pending = probes[::-1]
        self.newline = text.lines[0][len(content(text.lines[0])) :] or b"\n"
        code_lines = (line for number, line in enumerate(text.lines, 1) if number not in text.in_string)
        # Only a tab can go in front of a tab without moving the tab stops.
        self.unit = b"\t" if any(b"\t" in indent_of(line) for line in code_lines) else scan.indent_unit.encode()
        self.lines: list[bytes] = []
        self.origins: list[Origin] = []
        self.import_line: int | None = scan.import_line
        self.above: dict[int, dict[str, str]] = {}
        for probe in probes:
            self.prepare_function(probe)

    def prepare_function(self, probe: PythonProbe) -> None:
        scope: Scope = probe.site.scope
        if is_jitted(probe.site):
            while scope.outer and scope.outer.translator is scope.translator is Translator.JIT:
                scope = scope.outer
            if scope.line:
                self.above.setdefault(scope.first, {})[self.macros.before_jitted_function()] = scope.indent
        elif probe.site.suspends and scope.can_suspend:
            # OMP4Py must be given the function itself.
            line = scope.first if scope.translator is Translator.OMP4PY else scope.line
            self.above.setdefault(line, {})[self.macros.on_suspending_function()] = scope.indent

    def emit(self, line: bytes, origin: Origin) -> None:
        self.lines.append(line if line != content(line) else line + self.newline)
        self.origins.append(origin)

    def insert(self, code: str, indent: bytes, origin: int) -> None:
        self.emit(indent + code.encode(self.text.encoding) + MARK, Origin(origin, None))

    def span(self, first: int, last: int, depth: int) -> None:
        """Copies lines `depth` levels further in, with the probes that begin among them."""
        number = first
        while number <= last or (self.pending and self.pending[-1].site.line <= last):
            if self.import_line is not None and number >= self.import_line:
                self.insert(IMPORT.decode(), b"", min(number, len(self.text.lines)))
                if self.offsets:
                    self.insert(self.macros.after_import(), b"", min(number, len(self.text.lines)))
                self.import_line = None
            if self.pending and self.pending[-1].site.first <= number:
                probe = self.pending.pop()
                self.construct(probe, depth)
                number = max(number, probe.site.last + 1)
                continue
            for code, indent in self.above.get(number, {}).items():
                self.insert(code, self.unit * depth + indent.encode(), number)
            self.copy(number, depth)
            number += 1

    def copy(self, number: int, depth: int) -> None:
        line = self.text.lines[number - 1]
        prefix = self.unit * depth if line.strip() and number not in self.text.in_string else b""
        self.emit(prefix + line, Origin(number, len(prefix)))

    def construct(self, probe: PythonProbe, depth: int) -> None:
        """Indents the macro's lines like the user's header, or like the body while they are inside that."""
        site, header = probe.site, probe.site.header
        indent = site.indent.encode()
        body_indent = header.body_indent.encode() if header and header.body_indent else indent + self.unit
        header_level: int | None = None
        argument = _TemplateArgument(probe.id, self.descriptor(probe), site, probe.strategy)
        for line in getattr(self.macros, probe.strategy.macro)(argument).splitlines():
            code = line.lstrip()
            level = depth + (len(line) - len(code)) // _TEMPLATE_INDENT
            if not code:
                continue
            if header_level is not None and level <= header_level:
                header_level = None
            prefix = self.unit * level + indent if header_level is None else self.unit * (level - 1) + body_indent
            if code == _STATEMENT:
                self.span(site.first, site.last, level)
            elif header and code == _BODY and header.inline:
                self.insert(header.inline[1], prefix, site.line)
            elif header and code == _BODY:
                self.span(header.last + 1, site.last, level - 1)
            elif header and code.startswith(_HEADER):
                self.header(probe, code.removeprefix(_HEADER).lstrip(), level)
                header_level = level
            else:
                self.insert(code, prefix, site.line)

    def descriptor(self, probe: PythonProbe) -> str:
        if probe.id not in self.offsets:
            return probe.descriptor.encode()
        to_first, to_last = self.offsets[probe.id]
        return f"{probe.descriptor.encode('0|0')}{OFFSETS}{to_first},{to_last}"

    def header(self, probe: PythonProbe, replacement: str, level: int) -> None:
        site, header = probe.site, probe.site.header
        assert header
        indent = self.unit * level + site.indent.encode()
        replacement = replacement or (header.inline[0] if header.inline else "")
        for number in range(site.first, header.last + 1):
            if replacement:
                self.emit(indent + HIDDEN + self.text.lines[number - 1], Origin(number, None))
            else:
                self.copy(number, level)
        if replacement:
            self.insert(replacement, indent, site.line)
