"""Steps through the listing as the compiler would."""

from collections.abc import Iterator

from opari_py.languages.fortran.items import ConditionalLine, exclusive
from opari_py.languages.fortran.marks import Mark
from opari_py.languages.fortran.outline import Outline
from opari_py.languages.site import MAX_NESTING


def following(outline: Outline, index: int) -> Iterator[int]:
    """The next few statements and directives that may be compiled together with the one at `index`."""
    guard = outline.item(index).guard
    depth = 0
    for _ in range(MAX_NESTING):
        index += 1
        if index >= len(outline.items):
            return
        item = outline.items[index]
        if not isinstance(item, ConditionalLine):
            if not exclusive(item.guard, guard):
                yield index
        elif item.keyword == "if":
            depth += 1
        elif item.keyword == "endif":
            depth = max(depth - 1, 0)
        elif depth == 0:
            index = outline.endifs.get(index, index)


def next_statement(outline: Outline, index: int) -> int | None:
    return next((later for later in following(outline, index) if outline.item(later).api is None), None)


def optional_closer(outline: Outline, marks: dict[int, Mark], mark: Mark, last: int) -> Mark | None:
    """The end directive for `mark` that stands right after the statement at `last`."""
    for index in following(outline, last):
        other = marks.get(index)
        if other is None:
            return None
        if other.directive.api != mark.directive.api or exclusive(other.item.guard, mark.item.guard):
            continue
        if not other.directive.is_end:
            return None
        if closes(other, mark) and not (other.is_claimed and _is_nested(outline, marks, mark, other)):
            return other
    return None


def closes(closer: Mark, mark: Mark) -> bool:
    name, closed = mark.directive.name, closer.directive.name
    # OpenACC compilers take `end parallel` for `end parallel loop`.
    return closed == name or (mark.directive.api == "acc" and not closer.is_claimed and name == f"{closed} loop")


def _is_nested(outline: Outline, marks: dict[int, Mark], mark: Mark, closer: Mark) -> bool:
    """The end directive belongs to a directive that follows `mark`, not to an alternative of it."""
    return any(index in marks and marks[index].closer is closer for index in following(outline, mark.index))
