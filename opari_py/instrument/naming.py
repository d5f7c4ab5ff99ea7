"""Gives each site its id and descriptor."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from opari_py.instrument.model import Source
from opari_py.languages.positions import Positions
from opari_py.languages.site import Site
from opari_py.model.descriptor import Descriptor, region_id

_GROUPS = {"omp": "openmp", "routine": "openmp", "acc": "openacc", "pomp": "user"}


class Label(NamedTuple):
    id: str
    descriptor: Descriptor


def as_unicode(text: str) -> str:
    """Source text, which is held as Latin-1, as the user most likely meant it."""
    try:
        return text.encode("latin-1").decode()
    except UnicodeDecodeError:
        return text


def as_path(text: str) -> str:
    return os.fsdecode(text.encode("latin-1"))


def construct_of(site: Site) -> str:
    return "user" if site.directive.name == "inst begin" else as_unicode(site.directive.name.lower())


def name_of(site: Site) -> str:
    """What the user calls it: the name of a user region or critical section, else the construct."""
    directive = site.directive
    if directive.argument and directive.api == "pomp":
        return as_unicode(directive.argument.text)
    if directive.argument and directive.name == "critical":
        return f"critical({as_unicode(directive.argument.text)})"
    return construct_of(site)


class Namer:
    """Names sites in text as the user wrote it. `name_in_project` names the files that line markers give."""

    def __init__(self, source: Source, name_in_project: Callable[[str], str] = str) -> None:
        self.source = source
        self.name_in_project = name_in_project

    def file_name(self, marked: str | None) -> str:
        return self.source.name if marked is None else self.name_in_project(as_path(marked))

    def labels(self, sites: Sequence[Site], positions: Positions) -> list[Label]:
        seen: Counter[tuple[str, ...]] = Counter()
        labels = []
        for site in sites:
            descriptor = self.describe(site, positions)
            kind = f"user {descriptor.name}" if descriptor.construct == "user" else descriptor.construct
            if site.directive.api == "acc":
                kind = f"acc {kind}"
            key = (descriptor.file, descriptor.function + site.overload, kind)
            labels.append(Label(region_id(*key, seen[key]), descriptor))
            seen[key] += 1
        return labels

    def describe(self, site: Site, positions: Positions) -> Descriptor:
        first, last = positions.at(site.span.start), positions.at(site.end - 1)
        end_line = max(first.line, last.line) if last.file == first.file else first.line
        group, function = _GROUPS[site.directive.api], as_unicode(site.function)
        place = (self.file_name(first.file), first.line, end_line)
        return Descriptor(group, construct_of(site), name_of(site), function, *place, role=site.directive.role)
