"""Finds the text that was measured.

A run names files from their project's root and keeps a hash of each, but no copy. A mirror's probes and older runs
have no hash. A file then counts if it is older than the run and has every directive where the run says.

A report gets passed on, and a run may name any file. So a file must be in the source root. Near that, it counts only if
the run shows that it was measured, by its hash or by the id and lines of a directive.
"""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from opari_py.files import is_within
from opari_py.instrument.model import Entry, Source
from opari_py.instrument.pipeline import instrument, strip_probes
from opari_py.instrument.selection import Selection
from opari_py.languages import kinds
from opari_py.measurement.model import Region, Run
from opari_py.model.descriptor import source_hash
from opari_py.sources.source_root import SourceRoot

MOST_FILE_BYTES = 4 * 2**20
_INCLUDED = (".h", ".inc", ".def", ".fh", ".fi")
_FORTRAN = (kinds.FORTRAN_FREE, kinds.FORTRAN_FIXED)
# Adapters' ids are longer, and their lines come from debug information.
_DIRECTIVE_ID_DIGITS = 12
# Regions that raw text does not show: a macro that holds a _Pragma, and a call or decorator of opari_py.region.
_UNSEEN = {
    kinds.C: re.compile(r"_Pragma|^[^/#]*\b[A-Z][A-Z0-9_]{2,}\b|^\s*(?!(?:for|if|while|switch)\b)\w+\s*(?:\(|$)"),
    kinds.PYTHON: re.compile(r"^\s*@|^[^#]*\w\s*\("),
}
_CONDITIONAL = re.compile(r"\s*#\s*(?:if|el|endif)")


class Fit(StrEnum):
    """From the best to the worst."""

    MEASURED = "measured"
    TRUSTED = "trusted"
    NEWER = "newer"
    EDITED = "edited"
    MOVED = "moved"
    TOO_LARGE = "too-large"
    UNREADABLE = "unreadable"
    OUTSIDE = "outside"
    NOT_SOURCE = "not-source"
    MISSING = "missing"


@dataclass(frozen=True, slots=True)
class SourceText:
    path: Path
    language: str
    lines: list[str]


@dataclass(frozen=True, slots=True)
class Located:
    """It has a `text` only if that may be shown."""

    fit: Fit
    text: SourceText | None = None


class Locator:
    """With `trusts_newer`, a file that is newer than the run will do if its directives are in place.

    Files are looked for under `root` alone, if there is one; else near the run, and then near the `hints`.
    """

    def __init__(
        self, run: Run, root: Path | None = None, trusts_newer: bool = False, hints: Sequence[Path] = ()
    ) -> None:
        self._run = run
        self._root = SourceRoot(run.folder, root, hints)
        self._trusts_newer = trusts_newer
        # Those with a line, by their file's name.
        self.regions: dict[str, list[Region]] = defaultdict(list)
        for region in run.regions:
            if region.file and region.line > 0:
                self.regions[region.file].append(region)

    def find(self, name: str) -> Located:
        if not _languages(name):
            return Located(Fit.NOT_SOURCE)
        ranking, best = list(Fit), Located(Fit.MISSING)
        for folder in dict.fromkeys(self._root.searched):
            if not os.path.isfile(path := folder / name):
                continue
            is_in_root = self._root.holds(path)
            if not _languages(os.path.realpath(path)):
                found = Located(Fit.NOT_SOURCE if is_in_root else Fit.OUTSIDE)
            elif is_in_root or (not os.path.isabs(name) and is_within(path, folder)):
                found = self._judge(path, name, is_in_root)
            else:
                found = Located(Fit.OUTSIDE)
            best = min(best, found, key=lambda each: ranking.index(each.fit))
            # The nearest file that fits is the one: another copy may be older, and another version.
            if found.fit in (Fit.MEASURED, Fit.TRUSTED, Fit.NEWER):
                break
        return best

    def _judge(self, path: Path, name: str, is_in_root: bool) -> Located:
        try:
            with path.open("rb") as file:
                data, modified_ns = file.read(MOST_FILE_BYTES + 1), os.fstat(file.fileno()).st_mtime_ns
        except OSError:
            return Located(Fit.UNREADABLE)
        if len(data) > MOST_FILE_BYTES:
            return Located(Fit.TOO_LARGE)
        regions = self.regions.get(name, [])
        hashes = {region.source for region in regions} - {None}
        for language in _languages(name):
            original = strip_probes(data, language)
            lines = _lines(original, language)
            entries = instrument(Source(name, original, language), Selection(), render=False).entries
            if _all_in_place(regions, entries, lines, language):
                has_hash = hashes == {source_hash(original)}
                if not (is_in_root or has_hash or _knows_a_directive(regions, entries)):
                    return Located(Fit.OUTSIDE)
                is_same = has_hash if hashes else modified_ns <= self._run.started_ns
                if is_same or self._trusts_newer:
                    return Located(Fit.MEASURED if is_same else Fit.TRUSTED, SourceText(path, language, lines))
                return Located(Fit.EDITED if hashes else Fit.NEWER)
        if hashes == {source_hash(data)}:  # It is the text that was measured, although its macros hide that.
            return Located(Fit.MEASURED, SourceText(path, _languages(name)[0], _lines(data, _languages(name)[0])))
        return Located(Fit.MOVED)


def present_lines(path: str) -> list[str]:
    """Of a file as it is now, whatever was measured."""
    try:
        return _lines(Path(path).read_bytes(), kinds.language_of(path) or kinds.C)
    except OSError:
        return []


def _languages(name: str) -> tuple[str, ...]:
    """The likeliest first: an included file may be in any, and a flag may have chosen Fortran's form."""
    if name.lower().endswith(_INCLUDED):
        return kinds.C, *_FORTRAN
    language = kinds.language_of(name)
    if language in _FORTRAN:
        return tuple(sorted(_FORTRAN, key=lambda form: form != language))
    return (language,) if language else ()


def _lines(data: bytes, language: str) -> list[str]:
    """As the compiler counts them: a form feed ends none, nor does a lone carriage return in Fortran."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    lines = re.split(r"\r\n?|\n" if language in (kinds.C, kinds.PYTHON) else r"\r?\n", text)
    return lines if lines[-1] else lines[:-1]


def _knows_a_directive(regions: list[Region], entries: tuple[Entry, ...]) -> bool:
    return not {(each.id, each.line) for each in regions}.isdisjoint(
        (each.id, each.descriptor.line) for each in entries
    )


def _all_in_place(regions: list[Region], entries: tuple[Entry, ...], lines: list[str], language: str) -> bool:
    by_id = {entry.id: entry.descriptor for entry in entries}
    by_line = {(entry.descriptor.line, entry.descriptor.construct): entry.descriptor for entry in entries}

    def is_in_place(region: Region) -> bool:
        if max(region.line, region.end_line) > len(lines):
            return False
        if len(region.id) > _DIRECTIVE_ID_DIGITS or "by-address" in region.flags:
            return True
        if seen := by_line.get((region.line, region.construct)):
            # Raw text may not show where a block ends, or may end it in another branch of the preprocessor.
            between = lines[min(seen.end_line, region.end_line) - 1 : max(seen.end_line, region.end_line)]
            # A mirror's region has no last line until its end is reached.
            has_end = seen.end_line > seen.line and (region.end_line > region.line or region.source is not None)
            is_same = seen.end_line == region.end_line or not has_end
            return is_same or any(map(_CONDITIONAL.match, between))
        unseen = _UNSEEN.get(language)
        return region.id not in by_id and bool(unseen and unseen.search(lines[region.line - 1]))

    return all(map(is_in_place, regions))
