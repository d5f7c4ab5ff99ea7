"""Names the directives in C that Cython generated after the `prange` and `parallel` statements that they come from.

Cython puts a comment ahead of each statement's code, with its file, its line, and the text around it.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from opari_py.files import contents_or_nothing
from opari_py.instrument.naming import Label, Namer, as_path, as_unicode, with_ids
from opari_py.instrument.nesting import nest
from opari_py.languages.positions import Positions
from opari_py.languages.site import Site
from opari_py.model.descriptor import CYTHON, IMPLIED, Descriptor, source_hash
from opari_py.model.roles import RegionRole

_COMMENT = re.compile(r'^ */\* "(?P<file>.+)":(?P<line>\d+)\r?\n(?P<text>(?: \*(?!/).*\n)*)', re.MULTILINE)
_LINE_DIRECTIVE = re.compile(r'#line (\d+) "(.*)"')
_MARK = "# <<<<<<<<<<<<<<"
_STATEMENT = re.compile(r"\s*(for|with)\b(?!.*[\])]\s*,?\s*$)")
_CLASS = re.compile(r"\s*(?:cdef\s+(?:\w+\s+)*)?(?:cpp)?class\s+(\w+)")
_FUNCTION = re.compile(r"\s*(?:async\s+)?(?:def|cdef|cpdef)\b(?:\s*\([^()]*\))?[^(]*?(\w+)\s*\(")


@dataclass(frozen=True, slots=True)
class _Module:
    """`lines` are by number. Of a file that is not there, they are those that the comments quote."""

    name: str
    lines: dict[int, str]
    hash: str | None

    def statement_at(self, line: int) -> tuple[int, str]:
        """The `for` or `with` whose head holds that line, with its keyword."""
        heads = ((at, _STATEMENT.match(self.lines.get(at, ""))) for at in range(line, 0, -1))
        return next(((at, head[1]) for at, head in heads if head), (line, "with"))

    def end_of(self, line: int) -> int:
        """A line that begins with a closing bracket goes on with the statement's head."""
        end, depth = line, _indentation(self.lines.get(line, "")) or 0
        for at in range(line + 1, max(self.lines) + 1):
            inside = _indentation(self.lines[at]) if at in self.lines else 0
            if inside is not None and inside <= depth:
                break
            end = end if inside is None else at
        return end

    def function_at(self, line: int) -> str:
        names, depth = [], _indentation(self.lines.get(line, "")) or 0
        for text in (self.lines.get(at, "") for at in range(line - 1, 0, -1)):
            found, outer = _CLASS.match(text) or _FUNCTION.match(text), _indentation(text)
            if found and outer is not None and outer < depth:
                names.append(found[1])
            if outer is not None and (found or text.split("#")[0].rstrip().endswith(":")):
                depth = min(depth, outer)
        return ".".join(reversed(names)) or "<module>"


def _indentation(text: str) -> int | None:
    code = text.lstrip()
    return None if not code or code[0] in "#)]" else len(text) - len(code)


class CythonNamer(Namer):
    """A `prange` that starts its own team is one region. Fused types repeat it, and all its copies share an id."""

    def __init__(self, plain: Namer, generated: bytes, candidates: Callable[[str], Iterable[Path]]) -> None:
        super().__init__(plain.source, plain.name_in_project)
        self.plain, self.candidates = plain, candidates
        self.text = generated.decode("latin-1")
        self.comments = list(_COMMENT.finditer(self.text))
        self.module = cache(self._module)
        # With `linenums`, the compiler counts by Cython's #line directives.
        self.offsets: dict[tuple[int, bool], list[int]] = defaultdict(list)
        number, offset, is_marked = 1, 0, False
        for line in self.text.split("\n"):
            if "omp" in line:
                self.offsets[number, is_marked].append(offset)
            marker = _LINE_DIRECTIVE.match(line.lstrip()) if "#line" in line else None
            number, is_marked = (int(marker[1]), True) if marker else (number + 1, is_marked)
            offset += len(line) + 1

    def labels(self, sites: Sequence[Site], positions: Positions) -> list[Label]:
        labels, nodes = self.plain.labels(sites, positions), list(nest(sites))
        described: dict[int, Descriptor] = {}
        latest_offset, loop = -1, None
        for index, (site, node) in enumerate(zip(sites, nodes, strict=True)):
            offset = self._offset_of(site, positions.at(site.span.start).line, latest_offset)
            before = -1 if offset is None else bisect_left(self.comments, offset, key=re.Match.start) - 1
            if offset is None or before < 0 or "__pyx_" not in site.function:
                continue
            latest_offset = offset
            descriptor = self._describe(site, labels[index].descriptor, self.comments[before])
            name, team = site.directive.name, node.nearest("parallel")
            of_team = described.get(nodes.index(team)) if team else None
            is_in_prange = of_team is not None and of_team.role is RegionRole.TEAM_LOOP
            if name == "for" and team and of_team and is_in_prange:
                schedules = ("".join(str(each).split()) for each in site.clauses if each.name == "schedule")
                described[nodes.index(team)] = replace(of_team, clauses=" ".join(schedules))
            if name == "barrier" and loop:
                descriptor = replace(descriptor, file=loop.file, line=loop.line, end_line=loop.end_line)
            if name in ("flush", "critical") or (name in ("for", "barrier") and is_in_prange):
                descriptor = replace(descriptor, construct=name, name=name, flags=(IMPLIED,))
            loop = descriptor if name == "for" else loop
            described[index] = descriptor
        distinct = {each.place: each for each in described.values()}
        ids = {label.descriptor.place: label.id for label in with_ids((distinct[key], "") for key in sorted(distinct))}
        return [
            Label(ids[described[at].place], described[at]) if at in described else each
            for at, each in enumerate(labels)
        ]

    def _offset_of(self, site: Site, line: int, after: int) -> int | None:
        """Where the site stands in the generated file."""
        words = re.compile(rf".*omp.{re.escape(site.directive.name.removeprefix('omp_'))}\b")
        found = (*self.offsets.get((line, False), ()), *self.offsets.get((line, True), ()))
        return next((offset for offset in found if offset >= after and words.match(self.text, offset)), None)

    def _describe(self, site: Site, plain: Descriptor, comment: re.Match[str]) -> Descriptor:
        module, line = self.module(comment["file"]), int(comment["line"])
        descriptor = replace(plain, line=line, end_line=line)
        if site.directive.name in ("parallel", "for"):
            line, keyword = module.statement_at(line)
            descriptor = replace(descriptor, line=line, end_line=module.end_of(line))
            if keyword == "for":
                role = RegionRole.TEAM_LOOP if site.directive.name == "parallel" else RegionRole.LOOP
                descriptor = replace(descriptor, construct="prange", name="prange", role=role)
        function = as_unicode(module.function_at(line))
        return replace(descriptor, file=module.name, function=function, source=module.hash, flags=(CYTHON,))

    def _module(self, name: str) -> _Module:
        quoted: dict[int, str] = {}
        marked: dict[int, str] = {}
        for comment in (each for each in self.comments if each["file"] == name):
            lines, number = [line[3:] for line in comment["text"].splitlines()], int(comment["line"])
            own = next((at for at, line in enumerate(lines) if line.endswith(_MARK)), 0)
            quoted |= enumerate((line.removesuffix(_MARK).rstrip() for line in lines), number - own)
            marked[number] = quoted.get(number, "")
        for path in self.candidates(as_path(name)):
            data = contents_or_nothing(str(path))
            text = dict(enumerate(re.split(r"\r\n?|\n", data.decode("latin-1")), 1))
            # A namesake, or a file that has changed since, would give wrong lines. Cython alters some letters.
            if all(_first_word(text.get(at, "")) == _first_word(line) for at, line in marked.items() if line):
                return _Module(self.name_in_project(str(path)), text, source_hash(data))
        return _Module(as_path(name), quoted or {0: ""}, None)


def _first_word(line: str) -> list[str]:
    return re.findall(r"\w+", line, re.ASCII)[:1]
