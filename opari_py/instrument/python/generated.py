"""Names the directives in code that Pythran or Pyccel generated as they are named in the Python source."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from opari_py.instrument.model import Entry, Source
from opari_py.instrument.naming import Label, Namer
from opari_py.instrument.python.alignment import Extent, align
from opari_py.instrument.python.lines import split_lines
from opari_py.instrument.python.pipeline import instrument_python
from opari_py.instrument.selection import Selection
from opari_py.languages.positions import Positions
from opari_py.languages.site import Site

# The first line of a directive. To each tool, the other spellings are comments.
_PYTHRAN_READS = re.compile(rb"\s*(?:#\s*omp|[^#\s])")
_PYCCEL_READS = re.compile(rb"\s*#\s*\$\s*omp")


class GeneratedNamer(Namer):
    """Both tools keep a function's name, with affixes, and the nesting and order of its directives.

    A directive that cannot be told for certain keeps its place in the generated file.
    """

    def __init__(self, plain: Namer, modules: Sequence[Source]) -> None:
        """`modules` are the one that was translated, and then those that Pythran copied functions from."""
        super().__init__(plain.source, plain.name_in_project)
        self.plain = plain
        self.functions: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self.main = modules[0].name
        is_read = _PYTHRAN_READS if b"__pythran_" in plain.source.data else _PYCCEL_READS
        for module in modules:
            lines = split_lines(module.data)[1]
            for entry in instrument_python(module, Selection()).entries:
                if is_read.match(b"".join(lines[entry.descriptor.line - 1 : entry.descriptor.line])):
                    self.functions[module.name, entry.descriptor.function].append(entry)

    def labels(self, sites: Sequence[Site], positions: Positions) -> list[Label]:
        labels = self.plain.labels(sites, positions)
        directives = [index for index, site in enumerate(sites) if site.directive.api == "omp"]
        for function, indices in groupby(directives, key=lambda index: sites[index].function):
            generated = [
                Extent(
                    index,
                    re.sub(r"\bdo\b", "for", labels[index].descriptor.construct),
                    sites[index].span.start,
                    sites[index].end,
                )
                for index in indices
            ]
            entries = self.entries_of(function, {item.construct for item in generated})
            written = [
                Extent(index, place.construct, place.line, place.end_line + 1)
                for index, place in enumerate(entry.descriptor for entry in entries)
            ]
            for index, original in align(generated, written):
                labels[index] = Label(entries[original].id, entries[original].descriptor)
        return labels

    def entries_of(self, generated: str, constructs: set[str]) -> list[Entry]:
        """Those of the one Python function that a generated function is likest to; none if there is no such one."""
        generated = re.sub(r"::(?:operator\s*\(\)|next)$", "", generated).rpartition("::")[2]
        imported = re.match(r"__pythran_imported__(\w+)\$", generated)
        ranked = []
        for (file, function), entries in self.functions.items():
            is_its_file = f"/{file}".endswith(f"/{imported[1]}.py") if imported else file == self.main
            likeness = _likeness(generated, function) if is_its_file else None
            if likeness and constructs <= {entry.descriptor.construct for entry in entries}:
                ranked.append((likeness, entries))
        ranked.sort(key=lambda pair: pair[0])
        is_certain = len(ranked) == 1 or (len(ranked) > 1 and ranked[-1][0] > ranked[-2][0])
        return ranked[-1][1] if is_certain else []


def _likeness(generated: str, function: str) -> tuple[int, ...] | None:
    """How well a generated name spells a Python function's; None if it does not."""
    *outer, name = function.replace("<module>", "").split(".")
    if not name:
        return (0,) if re.fullmatch(r"main|prog_\w+|\w+__init", generated) else None
    # A number tells apart the versions of a generic or a nested function, and `_` escapes a keyword.
    spelt = rf"(?:^|[_$]){re.escape(name.strip('_'))}_*\d*$"
    match = re.search(spelt, generated) or re.search(spelt, generated, re.IGNORECASE)
    if not match:
        return None
    prefix = generated[: match.start()].lower()
    return (len(name), name in generated, sum(1 if part.lower() in prefix else -1 for part in outer))
