"""What the text shows of a loop and the runtime cannot see. Advice goes by it; no rewrite does."""

import re
import sys
from math import prod

from opari_py.languages.site import Site, Span
from opari_py.languages.source_file import SourceFile, names_in

_NUMBER = r"(\d{1,12})[uUlL]*"
_C_BOUNDS = re.compile(rf"{_NUMBER};<(=?){_NUMBER};\+\+")
_FORTRAN_BOUNDS = re.compile(rf"{_NUMBER},(){_NUMBER}")
_C_HEADER = re.compile(rf"for\([^=;]*={_NUMBER};\w+<(=?){_NUMBER};(?:\w+\+\+|\+\+\w+)\)")
_FORTRAN_HEADER = re.compile(rf"do\w+={_FORTRAN_BOUNDS.pattern}")
_TEAM_SIZE = "omp_get_(?:num|max)_threads"
_ASSIGNS_TEAM_SIZE = re.compile(rf"=\s*{_TEAM_SIZE}")
_LAST_NAME = re.compile(r"\b(\w+)\s*\Z")
_LONGEST_TARGET = 200
# A test, a read, a way out, and perhaps a pause, beside Fortran's `do` and `end do`.
_MOST_POLLING_STATEMENTS = 6
# In Fortran an array's element looks the same.
_CALLED = re.compile(r"\bcall\s+(\w+)|(\w+)\s*\(")
_DOES_NO_WORK = re.compile(
    r"if|while|for|flush|(__\w*_|_mm_|cpu_|sched_|pthread_|thrd_)?(pause|yield|relax)|(__)?asm(__)?"
)


def literal_trips(site: Site, file: SourceFile) -> int | None:
    """The iterations that a loop directive shares out, if its loops count up by one between literals.

    Under a static schedule, GCC's code makes no call that would tell.
    """
    pattern = _FORTRAN_BOUNDS if file.is_fortran else _C_BOUNDS
    heads = [pattern.fullmatch("".join(each.bounds.split())) for each in file.loop_controls(site) or ()]
    if not heads or site.directive.arguments_of("ordered"):
        return None
    trips = [max(int(head[3]) - int(head[1]) + (file.is_fortran or bool(head[2])), 0) for head in heads if head]
    return prod(trips) if len(trips) == len(heads) else None


def trips_of(header: str, file: SourceFile) -> int | None:
    """Of the loop with that header, if it counts up by one between literals."""
    head = (_FORTRAN_HEADER if file.is_fortran else _C_HEADER).fullmatch("".join(header.split()))
    return head and max(int(head[3]) - int(head[1]) + (file.is_fortran or bool(head[2])), 0)


def divides_by_threads(site: Site, file: SourceFile) -> bool:
    """Whether a team's code divides its work by hand: it divides by the number of threads, or steps by it."""
    if not site.block or "omp_get_thread_num" not in (reached := file.names_reached(site.block)):
        return False
    sizes = "|".join({_TEAM_SIZE, *_holders_of_team_size(file.code(Span(0, sys.maxsize)))})
    stepping = r"=[^=,\n]+,[^,\n]+," if file.is_fortran else r"\+="
    dividing = re.compile(rf"(?:/|%|{stepping}|mod\([^,\n]+,)\s*\(?\s*(?:{sizes})\b")
    bodies = (site.block, *(each.body for each in file.functions if each.name in reached))
    return any(dividing.search(file.code(body)) for body in bodies)


def _holders_of_team_size(code: str) -> list[str]:
    """From each assignment backwards: trying every name in a megabyte of preprocessed text takes far longer."""
    ends = (assignment.start() for assignment in _ASSIGNS_TEAM_SIZE.finditer(code))
    return [name[1] for end in ends if (name := _LAST_NAME.search(code, max(end - _LONGEST_TARGET, 0), end))]


def polls(site: Site, file: SourceFile) -> bool:
    """Whether it stands in a loop that counts nothing, and does no more than read one value until that changes."""
    loops = file.loops_around(site.span)
    if not loops or loops[-1].variable or len(file.loops_within(loops[-1].span)) > 1:
        return False
    span = loops[-1].span
    stores_element = re.search(r"[\])]\s*[-+*/]?=(?!=)", file.code(span))
    is_short = len(file.statements(span)) <= _MOST_POLLING_STATEMENTS and len(file.assigned(span)) <= 1
    return is_short and not stores_element and not _may_call_work(site, file, span)


def _may_call_work(site: Site, file: SourceFile, span: Span) -> bool:
    # What an atomic reads or a flush lists is a variable, wherever it is declared.
    variables = names_in(file.code(site.block or site.span)) | names_in(file.fold(str(site.directive)))
    return any(
        not _DOES_NO_WORK.fullmatch(subroutine or name)
        and not (file.is_fortran and name and (name in variables or file.is_whole_array(site, name)))
        for subroutine, name in _CALLED.findall(file.code(span))
    )
