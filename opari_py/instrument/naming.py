"""Gives each site its id and descriptor."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from opari_py.directives import Directive
from opari_py.files import contents_or_nothing
from opari_py.instrument.model import Source
from opari_py.languages.positions import Positions
from opari_py.languages.site import Site
from opari_py.model.descriptor import Descriptor, region_id, source_hash

_GROUPS = {"omp": "openmp", "routine": "openmp", "acc": "openacc", "pomp": "user"}
# How GCC's preprocessor spells a letter outside ASCII in a name.
_UNIVERSAL_CHARACTER = re.compile(r"\\U00(0[0-9a-f]{5})")


class Label(NamedTuple):
    id: str
    descriptor: Descriptor


def as_unicode(text: str) -> str:
    """Source text, which is held as Latin-1, as the user most likely meant it."""
    try:
        text = text.encode("latin-1").decode()
    except UnicodeDecodeError:
        return text
    return _UNIVERSAL_CHARACTER.sub(lambda escape: chr(int(escape[1], 16)), text) if "\\" in text else text


def as_path(text: str) -> str:
    return os.fsdecode(text.encode("latin-1"))


def as_text(path: str) -> str:
    """The inverse of `as_path`."""
    return os.fsencode(path).decode("latin-1")


def describe_directive(directive: Directive, function: str, file: str, line: int, end_line: int) -> Descriptor:
    """The descriptor's name is that of a user region or critical section, and else the construct."""
    name = construct = "user" if directive.name == "inst begin" else directive.name.lower()
    if directive.argument and directive.api == "pomp":
        name = directive.argument.text
    elif directive.argument and directive.name == "critical":
        name = f"critical({directive.argument.text})"
    return Descriptor(_GROUPS[directive.api], construct, name, function, file, line, end_line, role=directive.role)


def with_ids(described: Iterable[tuple[Descriptor, str]]) -> list[Label]:
    """Numbers the regions of one kind in each function. The string tells apart functions that share a name."""
    seen: Counter[tuple[str, ...]] = Counter()
    labels = []
    for descriptor, overload in described:
        kind = f"user {descriptor.name}" if descriptor.construct == "user" else descriptor.construct
        key = (
            descriptor.file,
            descriptor.function + overload,
            f"acc {kind}" if descriptor.group == "openacc" else kind,
        )
        labels.append(Label(region_id(*key, seen[key]), descriptor))
        seen[key] += 1
    return labels


class Namer:
    """Names sites in text as the user wrote it. `name_in_project` names the files that line markers give."""

    def __init__(self, source: Source, name_in_project: Callable[[str], str] = str) -> None:
        self.source = source
        self.name_in_project = name_in_project
        self.hashes: dict[str | None, str | None] = {}

    def hash_of(self, marked: str | None) -> str | None:
        if marked not in self.hashes:
            path = self.source.shown_path if marked is None else as_path(marked)
            # A #line may name any file.
            data = contents_or_nothing(path) if self.source.build is not None and os.path.isfile(path) else None
            self.hashes[marked] = source_hash(data) if data else None
        return self.hashes[marked]

    def file_name(self, marked: str | None) -> str:
        return self.source.name if marked is None else self.name_in_project(as_path(marked))

    def labels(self, sites: Sequence[Site], positions: Positions) -> list[Label]:
        return with_ids((self.describe(site, positions), site.overload) for site in sites)

    def describe(self, site: Site, positions: Positions) -> Descriptor:
        first, last = positions.at(site.span.start), positions.at(site.end - 1)
        end_line = max(first.line, last.line) if last.file == first.file else first.line
        file = self.file_name(first.file)
        descriptor = describe_directive(site.directive, as_unicode(site.function), file, first.line, end_line)
        construct, name = as_unicode(descriptor.construct), as_unicode(descriptor.name)
        return replace(
            descriptor, construct=construct, name=name, source=self.hash_of(first.file), build=self.source.build
        )
