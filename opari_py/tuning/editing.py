"""Changes as edits of their files, as new texts and as a patch."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from opari_py.advice.source.listing import SiteListing
from opari_py.advice.source.patch import unified_diff
from opari_py.directives import Arguments, Clause
from opari_py.equivalence import Replacement
from opari_py.languages.lexing import after_brackets
from opari_py.languages.site import Site
from opari_py.tuning.model import Change, ClauseEdit, Listings, Variant

_COMMENT = re.compile(r"//|/\*")
_FORTRAN_COMMENT = re.compile(r"(?im)^[ \t]*(?:[!c*]\$omp[^!\n]*!|(?![!c*]\$omp)\S)")
_KEYWORD = re.compile(r"^\w+|(?<=^schedule\()\w+")
_WIDEST = {True: 72, False: 132}


def edits_by_file(listings: Listings, variant: Variant) -> dict[str, list[Replacement]]:
    """In the order of the text."""
    changes = defaultdict(list)
    for change in variant:
        changes[change.place.file].append(change)
    return {name: edits_of(listings[name], own) for name, own in sorted(changes.items())}


def edits_of(listing: SiteListing, changes: Sequence[Change]) -> list[Replacement]:
    by_site: dict[Site, list[ClauseEdit]] = defaultdict(list)
    for edit in (edit for change in changes for edit in change.clause_edits):
        by_site[edit.site].append(edit)
    edits = [edit for change in changes for edit in change.replacements]
    edits += (_with_clauses(listing, site, own) for site, own in by_site.items())
    return sorted(edits, key=lambda edit: (edit.start, edit.end))


def edited(text: str, edits: Iterable[Replacement], start: int = 0, end: int | None = None) -> str:
    """The text between `start` and `end`, where all the edits lie."""
    parts: list[str] = []
    for edit in edits:
        parts += (text[start : edit.start], edit.text)
        start = edit.end
    return "".join((*parts, text[start:end]))


def texts_of(listings: Listings, variant: Variant) -> dict[str, bytes]:
    edits = edits_by_file(listings, variant)
    return {name: edited(listings[name].text, own).encode("latin-1") for name, own in edits.items()}


def patch_of(listings: Listings, variant: Variant) -> bytes:
    files = ((listings[name], edits) for name, edits in edits_by_file(listings, variant).items())
    return b"".join(
        unified_diff(listing.source.name, listing.source.data, _of_whole_lines(listing, edits))
        for listing, edits in files
    )


def new_line(listing: SiteListing, edits: Iterable[Replacement], offset: int) -> int:
    """The line on which the directive at `offset` ends up."""
    above = (edit for edit in edits if edit.end <= offset)
    return listing.line(offset) + sum(edit.text.count("\n") - listing.text.count("\n", *edit[:2]) for edit in above)


def indented(listing: SiteListing, start: int, end: int, unit: str) -> Iterator[Replacement]:
    """Moves whole lines to the right, but for those of the preprocessor, and any that a backslash continues."""
    for line in re.compile(r"(?m)^(?<!\\\n)(?<!\\\r\n)(?![#\r\n]|\Z)").finditer(listing.text, start, end - 1):
        yield Replacement(line.start(), line.start(), unit)


def _of_whole_lines(listing: SiteListing, edits: Sequence[Replacement]) -> Iterator[Replacement]:
    layout = listing.layout
    groups: list[tuple[int, int, list[Replacement]]] = []
    for edit in edits:
        start = layout.line_start(edit.start)
        ends_line = layout.line_start(edit.end) == edit.end and (edit.text or "\n").endswith("\n")
        ends_line &= bool(edit.text) or start == edit.start
        end = edit.end if ends_line else layout.next_line(edit.end + 1)
        if groups and start <= groups[-1][1]:
            groups[-1] = (groups[-1][0], max(end, groups[-1][1]), [*groups[-1][2], edit])
        else:
            groups.append((start, end, [edit]))
    for start, end, own in groups:
        yield Replacement(start, end, edited(listing.text, own, start, end))


def _with_clauses(listing: SiteListing, site: Site, edits: Sequence[ClauseEdit]) -> Replacement:
    dropped = {name for edit in edits for name in edit.dropped}
    unshared = frozenset().union(*(edit.unshared for edit in edits))
    added = [clause for edit in edits for clause in edit.added]
    # What each clause that changes becomes. A new clause takes the place of one of its name.
    becomes: dict[Clause, str] = {}
    for clause in site.directive.clauses:
        if clause.name in dropped:
            successor = next((each for each in added if each.startswith(f"{clause.name}(")), "")
            becomes[clause] = added.pop(added.index(successor)) if successor else ""
        elif clause.name == "shared" and clause.arguments and (kept := _without(listing, clause.arguments, unshared)):
            becomes[clause] = "" if kept == "()" else f"shared{kept}"
    start = listing.layout.line_start(site.span.start)
    if text := _in_place(listing, listing.text[start : site.span.end], becomes, added):
        return Replacement(start, site.span.end, text)
    clauses = (becomes.get(clause, str(clause)) for clause in site.directive.clauses)
    return listing.layout.rewritten(site.span, " ".join(filter(None, (site.directive.name, *clauses, *added))))


def _without(listing: SiteListing, listed: Arguments, names: frozenset[str]) -> str | None:
    """None if it has none of them."""
    kept = [item for item in listed.groups[-1] if listing.file.fold(item) not in names]
    return f"({', '.join(kept)})" if len(kept) < len(listed.groups[-1]) else None


def _in_place(listing: SiteListing, text: str, becomes: dict[Clause, str], added: Sequence[str]) -> str | None:
    """The directive as the user laid it out, or None where that takes more than exchanging words."""
    is_fortran = listing.file.is_fortran
    if (_FORTRAN_COMMENT if is_fortran else _COMMENT).search(text):
        return None

    def spelt(clause: str) -> str:
        return _KEYWORD.sub(lambda word: word[0].upper(), clause) if text.lstrip()[:5].isupper() else clause

    for clause, new in becomes.items():
        places = list(re.finditer(rf"(?i),?[ \t]*\b({clause.name})[ \t]*(?=\()", text))
        if len(places) != 1 or "\n" in text[places[0].start() : (end := after_brackets(text, places[0].end()))]:
            return None
        text = text[: places[0].start(1 if new else 0)] + spelt(new) + text[end:]
    lines = (" ".join((text.rstrip(), *map(spelt, added))) + text[len(text.rstrip()) :]).splitlines(keepends=True)
    has_bare_line = any(not re.search(r"\w", re.sub(r"(?i)[!c*]\$omp.?", "", line)) for line in lines)
    is_too_wide = is_fortran and any(len(line.rstrip().expandtabs()) > _WIDEST[listing.form.is_fixed] for line in lines)
    return None if has_bare_line or is_too_wide else "".join(lines)


def overlap(edits: Sequence[Replacement]) -> bool:
    return any(first.end > second.start for first, second in pairwise(edits))
