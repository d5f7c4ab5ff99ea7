"""Which directives the user wants measured."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from opari_py.diagnostics import OpariError, did_you_mean
from opari_py.directives import Directive, DirectiveRow, parse
from opari_py.directives.table import directive_rows
from opari_py.instrument.back_end import Refusal
from opari_py.model.descriptor import Descriptor
from opari_py.settings import Settings, line_of

_FAMILIES = {
    "omp": ("omp", "openmp"),
    "routine": ("omp", "openmp"),
    "acc": ("acc", "openacc"),
    "pomp": ("pomp", "user"),
}
_SAME_CONSTRUCT = {"for": "do", "do": "for", "section": "sections"}
_FIELDS = ("file", "function", "construct", "name", "id")


@dataclass(frozen=True, slots=True)
class Rule:
    """A line of a filter file. The runtime reads the same files."""

    excludes: bool
    field: str
    pattern: str

    def matches(self, value: str) -> bool:
        """By the function that the runtime calls. Python's own knows no `[^s]`, `[[:digit:]]` or backslash."""
        return bool(_c_library().fnmatch(os.fsencode(self.pattern), os.fsencode(value), 0) == 0)


@dataclass(frozen=True, slots=True)
class Selection:
    """Patterns are matched against a file's name, and against its path from the settings file: `prefix` + name."""

    disabled: frozenset[str] = frozenset()
    rules: tuple[Rule, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    prefix: str = ""
    # Split combined directives where that is proven to change nothing.
    split: bool = False
    # The ids of directives with whose probes the compiler has failed.
    rejected: frozenset[str] = frozenset()
    # What the wrapper knows against a directive, from more than the one text.
    withholds: Callable[[Descriptor], Refusal | None] | None = None
    # Record each loop's cost by iteration. Only the wrapper does.
    iterations: bool = False

    @classmethod
    def from_settings(cls, settings: Settings, root: str) -> "Selection":
        return cls(
            parse_kinds(settings.disable, settings.file),
            read_filter(settings.filter) if settings.filter else (),
            settings.include,
            settings.exclude,
            settings_prefix(settings, root),
            settings.split,
            iterations=settings.iterations,
        )

    def covers(self, name: str) -> bool:
        is_included = not self.include or matches(self.include, name, self.prefix)
        return is_included and not (self.exclude and matches(self.exclude, name, self.prefix))

    def refusal(self, directive: Directive, id: str, descriptor: Descriptor) -> str | None:
        """Why the directive is not to be measured; None if it is."""
        if self.disabled:
            names = {directive.name}.union(*(_names(directive.api, leaf) for leaf in directive.leaves))
            if hit := sorted(names & self.disabled):
                return f"'{hit[0]}' is disabled"
        if not self.covers(descriptor.file):
            return "the file is excluded"
        for rule in reversed(self.rules):
            if rule.matches(id if rule.field == "id" else getattr(descriptor, rule.field)):
                return f"the filter excludes {rule.field} {rule.pattern}" if rule.excludes else None
        return None


def settings_prefix(settings: Settings, root: str) -> str:
    """The path from the settings file to the root of the tree, if that lies below it."""
    prefix = os.path.relpath(root, os.path.dirname(settings.file)) if settings.file else "."
    return "" if prefix.startswith(".") else prefix


def matches(patterns: tuple[str, ...], name: str, prefix: str) -> bool:
    return any(_patterns(patterns).match_file(path) for path in (name, os.path.join(prefix, name)))


@cache
def _c_library() -> Any:
    import ctypes

    return ctypes.CDLL(None)


@cache
def _patterns(lines: tuple[str, ...]) -> Any:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError as error:
        raise OpariError(str(error), "bad-pattern") from None


def _names(api: str, row: DirectiveRow) -> set[str]:
    """Every word of --disable that switches this row off. OPARI2 writes `omp:atomic`."""
    own = {row.name, _SAME_CONSTRUCT.get(row.name, row.name), row.group or row.name}
    family = _FAMILIES[api]
    return {*family, *own, *(f"{family[0]}:{name}" for name in own)}


@cache
def _kinds() -> list[str]:
    rows = [(api, row) for api in _FAMILIES for row in directive_rows(api).values() if row.probes]
    return sorted({name for api, row in rows for name in _names(api, row)})


def parse_kinds(lists: Iterable[str], file: str | None = None) -> frozenset[str]:
    """The constructs and groups in comma-separated lists."""
    kinds = {" ".join(word.lower().split()) for words in lists for word in words.split(",")} - {""}
    for kind in sorted(kinds):
        if kind not in _kinds() and not _is_compound(kind):
            message = f"cannot disable '{kind}': no such construct or group{did_you_mean(kind, _kinds(), 0.6)}"
            line = line_of(file, kind) if file else None
            raise OpariError(message, "unknown-kind", file if line else None, line)
    return frozenset(kinds)


def _is_compound(kind: str) -> bool:
    is_words = " " in kind and kind.replace(" ", "").isalpha()
    return is_words and any(parse(api, kind).name == kind for api in ("omp", "acc"))


def read_filter(path: str) -> tuple[Rule, ...]:
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = [(number, line.split(None, 2)) for number, line in enumerate(file, 1)]
    rules = []
    for number, words in lines:
        if not words or words[0].startswith("#"):
            continue
        if len(words) < 3 or words[0] not in ("exclude", "include") or words[1] not in _FIELDS:
            raise OpariError(f"expected 'exclude|include {'|'.join(_FIELDS)} PATTERN'", "bad-filter", path, number)
        rules.append(Rule(words[0] == "exclude", words[1], words[2].strip()))
    return tuple(rules)
