"""Where a variable has surely been assigned."""

import re
from collections.abc import Iterator, Sequence

from opari_py.languages.site import Span
from opari_py.languages.sketch import Step
from opari_py.languages.source_file import names_in
from opari_py.tuning.code.model import Access, Code

_LAST_BRANCH = re.compile(r"[\s\d]*else\b(?!\s*if\b)")


def is_read_before_set(code: Code, accesses: Sequence[Access]) -> bool:
    """Whether one of these accesses to a variable may read what none of the others has assigned."""
    reads = [each for each in accesses if each.reads]
    for member in {each.member for each in reads}:
        reaches = list(_reaches(code, [each for each in accesses if not member or each.member in ("", member)]))
        offsets = (each.offset for each in reads if each.member == member)
        if not all(any(reach.holds(offset) for reach in reaches) for offset in offsets):
            return True
    return False


def is_always_set(code: Code, accesses: Sequence[Access], body: Span) -> bool:
    """Whether one of these accesses to a variable assigns it on every way through a function's or loop's body."""
    loop = code.loop_at(body.end - 1)
    jumps = code.effects(body).jumps
    leaving = (at for keyword, at in jumps if keyword in ("return", "goto") or code.loop_at(at) == loop)
    first_exit = min(leaving, default=body.end)
    return any(reach.start <= first_exit and reach.end >= body.end for reach in _reaches(code, accesses))


def _reaches(code: Code, accesses: Sequence[Access]) -> Iterator[Span]:
    """For each assignment, the code that can only run after it: the rest of the branch or loop that holds it."""
    whole = (each for each in accesses if each.writes and not each.reads and each.subscripts == () and not each.hops)
    assigning: list[Step] = []
    for assignment in sorted(whole, key=lambda each: each.offset):
        if assignment.name in names_in(assignment.value):
            continue
        start, around = assignment.offset + 1, [each for each in code.steps_around(assignment.offset) if each.has_body]
        # The head of a loop runs even if its body does not.
        if around and around[-1].is_loop and _is_counter(code, assignment, around[-1].span):
            around.pop()
        while around:
            branch = around.pop()
            assigning.append(branch)
            yield Span(start, _end_of_branch(code, branch, start))
            if not _ends_a_full_choice(code, branch, assigning):
                break
            start = branch.span.end
        else:
            yield Span(start, len(code.listing.text))


def _is_counter(code: Code, assignment: Access, span: Span) -> bool:
    loop = next(iter(code.file.loops_within(span)), None)
    is_in_head = loop is not None and (code.file.is_fortran or assignment.offset < loop.span.start + len(loop.header))
    return loop is not None and is_in_head and loop.variable == assignment.name


def _end_of_branch(code: Code, step: Step, offset: int) -> int:
    """All the cases of a `switch` are one step."""
    if step.words[0] != "switch":
        return step.span.end
    labels = (each.span.start for each in code.steps if each.words[0] in ("case", "default"))
    return next((start for start in labels if offset < start < step.span.end), step.span.end)


def _ends_a_full_choice(code: Code, branch: Step, assigning: Sequence[Step]) -> bool:
    """Whether it is a plain `else`, and the branches before it are all among the `assigning` ones."""
    if branch.words[0] != "else" or not _LAST_BRANCH.match(code.file.code(branch.span)):
        return False
    while branch.words[0] == "else":
        # Of the steps that have ended where this one begins, the branch before is the outermost.
        ended = [each for each in code.steps if each.span.end <= branch.span.start]
        branch = max(ended, key=lambda each: (each.span.end, -each.span.start))
        if branch not in assigning:
            return False
    return True
