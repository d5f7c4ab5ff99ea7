"""Findings from the source text alone. A rule is a module with `find(listing)`."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from opari_py.advice.source import barriers, criticals, forks, kernels, mapping, merging
from opari_py.advice.source.checking import checked
from opari_py.advice.source.listing import SiteListing, Suggestion, edits_of
from opari_py.advice.source.patch import unified_diff
from opari_py.diagnostics import Diagnostic
from opari_py.instrument.edits import has_edits
from opari_py.instrument.model import Source
from opari_py.instrument.pipeline import MAX_SOURCE_BYTES
from opari_py.languages import kinds
from opari_py.languages.legibility import why_illegible
from opari_py.settings import Settings
from opari_py.sources.survey import read_source
from opari_py.sources.walking import MemberKind
from opari_py.toolchain.source_tree import read_sources

RULES = (merging.find, forks.find, barriers.find, kernels.find, mapping.find, criticals.find)


@dataclass(frozen=True, slots=True)
class Examined:
    """`files` are those with directives; `c_paths` name every file in C or C++."""

    root: str
    c_paths: tuple[str, ...]
    files: tuple[Source, ...]
    suggestions: tuple[Suggestion, ...]
    diagnostics: tuple[Diagnostic, ...]

    def patch(self) -> bytes:
        """Files are named from the working folder, or from the root if they lie outside that."""
        inside = not os.path.relpath(self.root).startswith(os.pardir)
        by_file: dict[str, list[Suggestion]] = defaultdict(list)
        for suggestion in self.suggestions:
            by_file[suggestion.saves[0].file].append(suggestion)
        return b"".join(
            unified_diff(os.path.relpath(source.shown_path) if inside else source.name, source.data, own)
            for source in self.files
            if (own := edits_of(by_file[source.name]))
        )


def examine(paths: Sequence[str], options: Settings | None = None, database: str | None = None) -> Examined:
    """`options` and the compilation database give each file's language and form, and say which are left out."""
    tree, selection, _ = read_sources(paths, options or Settings(), database)
    files, diagnostics = [], list(tree.diagnostics)
    suggestions: list[Suggestion] = []
    members = [member for member in tree.members if member.kind is MemberKind.FILE]
    for member in members:
        if member.language in (None, kinds.PYTHON) or not selection.covers(member.name):
            continue
        try:
            source = replace(read_source(member), line_length=None, macros=None)  # advice must suit every build
        except OSError as error:
            diagnostics.append(member.unreadable(error))
            continue
        if not kinds.may_hold_directives(source.data, source.language):
            continue
        if reason := _refusal(source):
            diagnostics.append(Diagnostic("warning", f"not examined: {reason}", "not-examined", member.path, 1))
            continue
        if illegible := why_illegible(source.data, source.language, member.path):
            diagnostics.append(illegible)
            continue
        files.append(source)
        suggestions += suggestions_for(source, path=member.path)
    c_paths = tuple(each.path for each in members if each.language == kinds.C)
    return Examined(tree.root, c_paths, tuple(files), tuple(suggestions), tuple(diagnostics))


def suggestions_for(source: Source, path: str | None = None) -> Iterator[Suggestion]:
    listing = SiteListing(source)
    for each in checked(listing, [each for rule in RULES for each in rule(listing)]):
        yield replace(each, finding=replace(each.finding, has_patch=bool(each.edits), path=path))


def _refusal(source: Source) -> str | None:
    if len(source.data) > MAX_SOURCE_BYTES:
        return f"larger than {MAX_SOURCE_BYTES >> 20} MiB"
    return "it is instrumented; give the original" if has_edits(source.data.decode("latin-1")) else None
