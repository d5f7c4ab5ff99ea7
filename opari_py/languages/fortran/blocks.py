"""Pairs block directives with their end directives, and divides `sections`."""

from opari_py.directives import Association, Trait
from opari_py.languages.fortran.items import check_depth, exclusive
from opari_py.languages.fortran.marks import BRANCHED, WRAP_CAN, Mark
from opari_py.languages.fortran.outline import Outline
from opari_py.languages.fortran.statements import StatementKind
from opari_py.languages.fortran.walk import following, optional_closer
from opari_py.languages.site import Obstacle, Span


def pair_blocks(outline: Outline, marks: dict[int, Mark]) -> None:
    for api in ("omp", "acc"):
        _Pairing(outline, marks).pair([mark for mark in marks.values() if mark.directive.api == api])


class _Pairing:
    def __init__(self, outline: Outline, marks: dict[int, Mark]) -> None:
        self.outline = outline
        self.marks = marks
        self.open: list[Mark] = []
        # The `section` directives of each `sections`.
        self.separators: dict[Mark, list[Mark]] = {}
        # By name, constructs that seemed to end with their BLOCK. Older compilers let code follow it.
        self.implicit: dict[str, list[Mark]] = {}

    def pair(self, marks: list[Mark]) -> None:
        unit = None
        for mark in marks:
            if self.outline.unit_at(mark.index) is not unit:
                unit = self.outline.unit_at(mark.index)
                self.open.clear()
                self.implicit.clear()
            if mark.directive.association is Association.SEPARATOR:
                self.separate(mark)
            elif mark.directive.association is not Association.BLOCK or mark.is_claimed:
                continue
            elif mark.directive.is_end:
                self.close(mark)
            elif not self.take_block_construct(mark):
                self.open.append(mark)
                check_depth(len(self.open), mark.item.start)
        for sections, separators in self.separators.items():
            _divide(sections, separators)
        for mark in marks:
            if mark.directive.association is Association.BLOCK and not (mark.block or mark.directive.is_end):
                mark.obstruct(_unclosed(mark))

    def take_block_construct(self, mark: Mark) -> bool:
        """A BLOCK construct right after the directive is all its code, and the end directive is optional."""
        first = next(following(self.outline, mark.index), -1)
        block = self.outline.opened.get(first)
        if (
            block is None
            or block.kind is not StatementKind.BLOCK
            or block.last is None
            or mark.directive.has_leaf("sections")
        ):
            return False
        last = self.outline.item(block.last)
        mark.first, mark.last, mark.block = first, block.last, Span(mark.item.end, last.end)
        if closer := optional_closer(self.outline, self.marks, mark, block.last):
            self.join(mark, closer)
        else:
            mark.ends_at(last)
            self.implicit.setdefault(mark.directive.name, []).append(mark)
        return True

    def close(self, closer: Mark) -> None:
        guard, name = closer.item.guard, closer.directive.name
        # One that a branch has closed stays open only for the other branches.
        self.open = [mark for mark in self.open if not mark.closer or exclusive(mark.closer.item.guard, guard)]
        candidates = [
            mark
            for mark in reversed(self.open)
            if mark.directive.name == name and not exclusive(mark.item.guard, guard)
        ]
        candidates.sort(key=lambda mark: not (mark.item.guard <= guard or mark.item.guard >= guard))
        openers: list[Mark] = []
        for mark in candidates or self.implicit.pop(name, [])[-1:]:
            if all(exclusive(mark.item.guard, other.item.guard) for other in openers):
                openers.append(mark)
                self.join(mark, closer)
        if candidates:
            outermost = min(mark.index for mark in openers)
            self.open = [
                mark
                for mark in self.open
                if not (mark.item.guard >= guard if mark in openers else _is_cut_off(mark, outermost, closer))
            ]

    def join(self, mark: Mark, closer: Mark) -> None:
        mark.run_to(closer)
        here, there = self.outline.scopes[mark.index], self.outline.scopes[closer.index]
        if here and there and here.original is not there.original and not here.unit.is_unbalanced:
            reason = f"its 'end {closer.directive.name}' stands in another loop or block"
            mark.obstruct(Obstacle("unbalanced", reason))

    def separate(self, section: Mark) -> None:
        owner = next((mark for mark in reversed(self.open) if mark.directive.has_leaf("sections")), None)
        if owner:
            self.separators.setdefault(owner, []).append(section)
        else:
            section.obstruct(Obstacle("unbalanced", "it stands in no 'sections' construct"))


def _is_cut_off(mark: Mark, outermost: int, closer: Mark) -> bool:
    """It began inside a construct that has now ended."""
    return mark.index > outermost and mark.item.guard <= closer.item.guard


def _unclosed(mark: Mark) -> Obstacle:
    if Trait.VARIANTS in mark.directive.traits and not mark.directive.name.startswith("begin"):
        return Obstacle("unbalanced", "a variant needs a block, and no BLOCK construct follows")
    name = mark.directive.name.removeprefix("begin ")
    return Obstacle("unbalanced", f"it has no 'end {name}'; if a macro or #include holds that, {WRAP_CAN}")


def _divide(sections: Mark, separators: list[Mark]) -> None:
    for section, successor in zip(separators, (*separators[1:], sections.closer), strict=True):
        if successor is None:
            section.obstruct(Obstacle("unbalanced", "its 'sections' construct has no end"))
            continue
        section.first, section.last = section.index + 1, successor.index - 1
        section.block = Span(section.item.end, successor.item.start)
        if successor.item.guard != section.item.guard:
            section.obstruct(BRANCHED)
