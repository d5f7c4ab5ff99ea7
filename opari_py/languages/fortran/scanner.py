"""Runs the passes, and turns their marks into sites."""

from collections.abc import Collection

from opari_py.diagnostics import Diagnostic
from opari_py.directives import Association
from opari_py.languages.fortran.blocks import pair_blocks
from opari_py.languages.fortran.enclosures import Enclosures
from opari_py.languages.fortran.fixed import FixedReader
from opari_py.languages.fortran.free import FreeReader
from opari_py.languages.fortran.items import Item, Listing, TooDeep, exclusive
from opari_py.languages.fortran.loops import pair_loops
from opari_py.languages.fortran.macro_loops import pair_macro_loops
from opari_py.languages.fortran.marks import WRAP_CAN, Mark, parse_directives
from opari_py.languages.fortran.outline import Outline, ProgramUnit
from opari_py.languages.fortran.repairs import IN_EXPRESSION, declaration_points, find_calls, make_room
from opari_py.languages.site import MAX_NESTING, Closer, Form, Obstacle, Scan, Site, Span
from opari_py.languages.source_file import SourceFile

_REWRITTEN_CLOSERS = ("do", "sections", "workshare", "scope", "masked", "master")


def scan(text: str, *, fixed: bool, apis: Collection[str], line_length: int | None = None) -> Scan:
    """`line_length` is the last column of fixed form, 0 for none. Sentinels not in `apis` begin comments."""
    try:
        listing = _read_fixed(text, apis, line_length) if fixed else FreeReader(text, apis).read()
        return _scan_of(Outline(text, listing), listing, fixed)
    except TooDeep as error:
        message = f"the file is left as it is: constructs are nested more than {MAX_NESTING} deep"
        return Scan(warnings=((error.offset, Diagnostic("warning", message, "too-deep")),))


def _read_fixed(text: str, apis: Collection[str], line_length: int | None) -> Listing:
    """A file that makes sense only with long lines is taken to be compiled with them."""
    listing = FixedReader(text, apis, line_length).read()
    if line_length is None and listing.is_cut and (broken := _count_broken(listing)):
        wide = FixedReader(text, apis, 0).read()
        if _count_broken(wide) < broken:
            return wide
    return listing


def _count_broken(listing: Listing) -> int:
    return sum(item.text.count("(") != item.text.count(")") for item in listing.items if isinstance(item, Item))


def _scan_of(outline: Outline, listing: Listing, fixed: bool) -> Scan:
    directives = parse_directives(listing, fixed)
    pair_blocks(outline, directives)
    pair_loops(outline, directives)
    pair_macro_loops(outline, directives)
    _report_stray_ends(outline, listing, directives.values())
    openers = (mark for mark in directives.values() if not mark.directive.is_end)
    marks = sorted((*openers, *find_calls(outline)), key=lambda mark: mark.index)
    _obstruct_overlaps(marks)
    enclosures = Enclosures(outline, marks)
    for mark in marks:
        if mark.directive.is_executable:
            mark.enclosure = enclosures.of(mark) or mark.enclosure
    make_room(outline, marks)
    declarations = declaration_points(outline, directives, marks)
    sites = tuple(_site(outline, mark, declarations) for mark in marks)

    def source_file() -> SourceFile:
        from opari_py.languages.fortran.source_file import FortranSourceFile

        return FortranSourceFile(outline, marks)

    return Scan(sites, tuple(listing.markers), tuple(listing.branches), tuple(listing.warnings), source_file)


def _report_stray_ends(outline: Outline, listing: Listing, marks: Collection[Mark]) -> None:
    """A loop that seemed to end before its end directive may end there after all."""
    latest: dict[str, Mark] = {}
    for mark in marks:
        directive = mark.directive
        if not directive.is_end:
            latest[directive.name] = mark
            continue
        opener = latest.get(directive.name)
        if mark.is_claimed or (opener and opener.obstacle) or directive.association is Association.NONE:
            if not (directive.leaves or opener):
                listing.warn(mark.item.start, f"unknown directive 'end {directive.name}'", "unknown-directive")
        elif opener and outline.unit_at(opener.index) is outline.unit_at(mark.index) and _may_own(opener, mark):
            reason = f"its 'end {directive.name}' is not right after its code, or in another branch; {WRAP_CAN}"
            opener.obstruct(Obstacle("unbalanced", reason))
        else:
            name = directive.name.removeprefix("begin ")
            listing.warn(mark.item.start, f"'end {name}' closes nothing", "unbalanced")


def _may_own(opener: Mark, closer: Mark) -> bool:
    return opener.closer is None or exclusive(opener.closer.item.guard, closer.item.guard)


def _obstruct_overlaps(marks: list[Mark]) -> None:
    """OpenMP and OpenACC constructs that are never compiled together need not nest, but probes must."""
    around: list[Mark] = []
    for mark in marks:
        if mark.block is None:
            continue
        around = [outer for outer in around[-MAX_NESTING:] if outer.end > mark.item.start]
        for outer in around:
            is_foreign = outer.directive.api != mark.directive.api
            if is_foreign and outer.end < mark.end and not exclusive(outer.item.guard, mark.item.guard):
                outer.obstruct(Obstacle("unbalanced", f"it overlaps '{mark.directive.name}'; {WRAP_CAN}"))
                mark.obstruct(Obstacle("unbalanced", f"it overlaps '{outer.directive.name}'; {WRAP_CAN}"))
        around.append(mark)


def _site(outline: Outline, mark: Mark, declarations: dict[ProgramUnit, int | None]) -> Site:
    item, closer, unit = mark.item, mark.closer, outline.unit_at(mark.index)
    opacity = mark.opacity
    if mark.is_conditional and closer and mark.directive.has_leaf(*_REWRITTEN_CLOSERS):
        opacity = opacity or "directives in other preprocessor branches may share its end directive"
    hints = {
        "explicit-externals": unit is not None and unit.needs_explicit_externals,
        "saves-all": unit is not None and unit.saves_all,
        "in-expression": mark.enclosure == IN_EXPRESSION,
        "room-in-body": mark.has_room_in_body,
        "needs-openmp": item.needs_openmp,
        "restated": item.api is None and any(span.start == item.start for span, _ in mark.repairs),
    }
    return Site(
        mark.directive,
        Span(item.start, item.end),
        unit.name if unit else "",
        Form.LINE if item.api else Form.CALL,
        mark.block,
        Closer(Span(closer.item.start, closer.item.end), closer.directive) if closer else None,
        mark.loop_bodies,
        mark.has_heavy_iterations,
        mark.obstacle,
        mark.enclosure,
        opacity,
        mark.is_conditional,
        frozenset(hint for hint, holds in hints.items() if holds),
        statement=mark.statement,
        declarations=declarations.get(unit) if unit else None,
        repairs=tuple(mark.repairs),
    )
