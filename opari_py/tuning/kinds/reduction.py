"""A reduction in place of the `critical` and `atomic` constructs that only accumulate into a variable or an array."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from opari_py.advice.source.criticals import Update, update_in
from opari_py.advice.source.listing import Unproved
from opari_py.analysis.causes import Cause
from opari_py.equivalence import Replacement
from opari_py.languages.fortran.statements import skeleton
from opari_py.languages.lexing import after_brackets
from opari_py.languages.site import Span
from opari_py.tuning.code import libraries
from opari_py.tuning.code.model import Access, Variable
from opari_py.tuning.code.number_types import may_be_unsigned, may_have_fraction
from opari_py.tuning.conditions import barriers
from opari_py.tuning.construct import COPYING_CLAUSES, LOOPS, Construct
from opari_py.tuning.model import Change, Claim, ClauseEdit
from opari_py.tuning.profile import Profile
from opari_py.wording import counted, duration

# What a guarded update may cost beyond the waiting that the probes see.
_UNSEEN_UPDATE_S = 5e-8
_FORTRAN_BITWISE = ("iand", "ior", "ieor")
_FORTRAN_OPERATORS = ("+", "*", "max", "min", *_FORTRAN_BITWISE)
# Inside these, several tasks or lanes would still update a thread's copy at once.
_CONCURRENT = ("parallel", "task", "taskloop", "target", "teams", "simd", "loop")
_BITWISE = (
    re.compile(r"(?P<x>[^=]+)=(?P<op>iand|ior|ieor)\((?P=x),(?P<e>.+)\)"),
    re.compile(r"(?P<x>[^=]+)=(?P=x)(?P<op>[&|^])(?P<e>[^&|^?=]+)"),
)
_CONJUNCTION = re.compile(r"& ?&|\. ?and ?\.")
_ELEMENT = re.compile(r"[\w$]+(?:\[.*\]|\(.*\))?")


class _Guard(NamedTuple):
    construct: Construct
    updates: list[Update]


def find(holder: Construct, profile: Profile) -> Iterator[Change]:
    if not (holder.directive.leaves[0].name in ("parallel", *LOOPS) and holder.is_on_host and holder.is_editable):
        return
    for group in _sharing_variables([guard for each in holder.inner if (guard := _guard(holder, each))]):
        operators = sorted({(each.variable, _operator(each)) for guard in group for each in guard.updates})
        variables = {name: holder.code.variable(name, group[0].construct.block.start) for name, _ in operators}
        items = {name: _item(holder, variable, group) for name, variable in variables.items()}
        places = [guard.construct.place for guard in group]
        visits, time_s = sum(map(profile.visits, places)), profile.time_s(holder.place)
        if len(operators) > len(variables) or not all(items.values()) or 0 < visits <= profile.visits(holder.place):
            continue
        clauses = tuple(
            f"reduction({operator}: {', '.join(str(items[name]) for name, each in operators if each == operator)})"
            for operator in sorted({operator for _, operator in operators})
        )
        lost_s = profile.lost_s(places, Cause.LOCK, Cause.BEHIND_LOCK) + visits * _UNSEEN_UPDATE_S
        guards = " and ".join(dict.fromkeys(guard.construct.directive.name for guard in group))
        yield Change(
            "reduction",
            holder.place,
            f"{' '.join(clauses)} in place of {guards}",
            f"In its {duration(time_s)}, the threads take turns for "
            f"{counted(visits, 'update') if visits else 'the updates'} of {', '.join(variables)}.",
            min(time_s, lost_s) if visits else time_s,
            (holder.claim(f"reduction of {min(variables)}"), *(Claim(guard.construct.span) for guard in group)),
            (ClauseEdit(holder.site, clauses, unshared=frozenset(variables)),),
            tuple(edit for guard in group for edit in _unguarded(guard.construct)),
            alters=("reduction", "shared", "critical", "atomic"),
            timed_at=holder.team.site if holder.team else holder.site,
            unproved=tuple(doubt for each in variables.values() for doubt in _doubts(holder, each, group)),
            reorders_sum=any(not variables[name].is_integer and each in "+*" for name, each in operators),
        )


def _operator(update: Update) -> str:
    return update.operator.replace("-", "+")


def _guard(holder: Construct, construct: Construct) -> _Guard | None:
    directive, around = construct.directive, construct.node.around
    if directive.name not in ("critical", "atomic") or not construct.is_editable or holder.node not in around:
        return None
    between = (each.site.directive for each in around[around.index(holder.node) + 1 :])
    if directive.has_clause("read", "write", "capture") or any(each.has_leaf(*_CONCURRENT) for each in between):
        return None
    statements = holder.file.statements(construct.block)
    found = (update_in(each) or update_in(holder.code.spelt_out(each)) or _bitwise(each) for each in statements)
    updates = [update for update in found if update and update.operator != "/"]
    if holder.file.is_fortran:
        updates = [each for each in updates if _operator(each) in _FORTRAN_OPERATORS]
    else:
        updates = [each for each in updates if each.operator not in _FORTRAN_BITWISE]
    return _Guard(construct, updates) if updates and len(updates) == len(statements) else None


def _bitwise(statement: str) -> Update | None:
    """As `x = x ^ e` and `x = ieor(x, e)`."""
    match = next(filter(None, (pattern.fullmatch(statement) for pattern in _BITWISE)), None)
    if match is None or "," in skeleton(match["e"]) or after_brackets(f"({match['e']})", 0) != len(match["e"]) + 2:
        return None
    return Update(match["x"], match["op"], match["e"])


def _sharing_variables(guards: list[_Guard]) -> list[list[_Guard]]:
    """Those that update the same variable must go together."""

    def names(group: list[_Guard]) -> set[str]:
        return {update.variable for guard in group for update in guard.updates}

    groups: list[list[_Guard]] = []
    for guard in guards:
        joined = [each for group in groups if names(group) & names([guard]) for each in group]
        groups = [*(group for group in groups if not names(group) & names([guard])), [*joined, guard]]
    return groups


def _item(holder: Construct, variable: Variable, group: list[_Guard]) -> str | None:
    """What the clause lists; None if a reduction cannot take it."""
    places = [update.place for guard in group for update in guard.updates if update.variable == variable.name]
    if not variable.is_number or holder.has_own_copy(variable) or not all(map(_ELEMENT.fullmatch, places)):
        return None
    starts = (holder.site.span.start, *(guard.construct.block.start for guard in group))
    if any(holder.code.variable(variable.name, start) != variable for start in starts):
        return None
    if holder.file.is_fortran or not variable.is_pointer:
        return variable.name
    length = holder.program.memory.constant_length(variable)
    is_visible = length is not None and holder.code.is_constant(length, holder.site.span.start)
    return f"{variable.name}[:{length}]" if is_visible and variable.name not in places else None


def _doubts(holder: Construct, variable: Variable, group: list[_Guard]) -> Iterator[Unproved]:
    condition = f"nothing else reads or writes {variable.name} while the construct runs"
    reasons = (*_other_uses(holder, variable, group), *_uses_by_other_threads(holder, variable))
    yield from (Unproved(reason, condition) for reason in reasons)
    if any(each.directive.has_leaf("cancel") for each in (holder.team or holder).inner):
        yield Unproved("a reduction that is cancelled has no defined result", "it is never cancelled")
    if variable.rank and not variable.is_pointer and not holder.code.has_constant_size(variable):
        reason = f"the size of {variable.name} may depend on the input"
        yield Unproved(reason, f"a copy of {variable.name} always fits on a thread's stack")
    may_be_absent = variable.may_be_absent or (variable.is_pointer and not holder.file.is_fortran)
    if may_be_absent and all(_may_be_switched_off(holder, guard) for guard in group):
        yield Unproved(f"some runs may never use {variable.name}", f"{variable.name} exists in those runs too")
    for guard in group if variable.is_integer else ():
        yield from _about_conversions(guard, variable)
    for guard in (each for each in group if each.construct.directive.name == "critical"):
        yield from _about_the_rest_of_the_section(holder, guard)


def _may_be_switched_off(holder: Construct, guard: _Guard) -> bool:
    """Whether a test that is the same in every iteration, as that of an option, decides if it runs."""
    code, start = holder.code, guard.construct.site.span.start
    changing = {each.name for each in holder.effects.writes}
    places = (start, *(offset for _, offset in code.effects(holder.block).jumps if offset < start))
    for step in (each for place in places for each in code.steps_around(place) if holder.block.holds(each.span.start)):
        tests = _CONJUNCTION.split(" ".join(step.words[1:])) if step.words[0] == "if" else ()
        if any(not code.names_behind(test) & changing for test in tests):
            return True
    return False


def _about_conversions(guard: _Guard, integer: Variable) -> Iterator[Unproved]:
    construct = guard.construct
    program, code, start, line = construct.program, construct.code, construct.block.start, construct.place.line
    for update in (each for each in guard.updates if each.variable == integer.name):
        if _operator(update) in ("+", "*") and may_have_fraction(program, code, update.operand, start):
            reason = f"the integer {integer.name} may lose a fraction at line {line}"
            yield Unproved(reason, "the values are whole numbers")
        if (
            update.operator == "max"
            and not integer.is_unsigned
            and may_be_unsigned(program, code, update.operand, start)
        ):
            reason = f"the signed {integer.name} may be compared with an unsigned value at line {line}"
            yield Unproved(reason, "the comparison is signed")


def _other_uses(holder: Construct, variable: Variable, group: list[_Guard]) -> Iterator[str]:
    program, name, blocks = holder.program, variable.name, [guard.construct.block for guard in group]
    for access in holder.shared(holder.effects):
        is_update = access.variable == variable and any(block.holds(access.offset) for block in blocks)
        if not is_update and (access.variable == variable or program.memory.may_overlap(_whole(variable), access)):
            yield f"line {holder.line(access.offset)} may use {name} too"
            break
    for guard in group:
        if any(
            name in holder.code.names_behind(f"{each.operand} {each.place[len(each.variable) :]}")
            for each in guard.updates
        ):
            yield f"line {guard.construct.place.line} uses the value of {name}"
    # A function sees the original, and not the thread's copy.
    if not _is_confined(holder, variable) and name in program.names_in_calls(holder.code, holder.block):
        yield f"a function that it calls may use {name}"
    if not (variable.is_scalar and _is_confined(holder, variable)):
        yield from holder.effects.unclear[:1]
    elif holder.effects.unclear:
        mentions = re.findall(rf"(?<![\w$.]){name}(?![\w$])", holder.file.code(holder.block))
        in_guards = re.findall(rf"(?<![\w$.]){name}(?![\w$])", " ".join(map(holder.file.code, blocks)))
        if len(mentions) > len(in_guards) or any(name in used for used in holder.file.abbreviations.values()):
            yield holder.effects.unclear[0]
    if any(name in each.listed(*COPYING_CLAUSES) | each.read_by_clauses for each in holder.inner):
        yield f"a construct inside lists {name}"


def _whole(variable: Variable) -> Access:
    return Access(variable, 0, subscripts=None, hops=int(variable.is_pointer))


def _is_confined(holder: Construct, variable: Variable) -> bool:
    routine = holder.code.routine_at(holder.site.span.start)
    return routine is not None and holder.program.memory.is_confined(variable, holder.code, routine)


def _uses_by_other_threads(holder: Construct, variable: Variable) -> Iterator[str]:
    """The threads' parts are added up without the lock, so nobody else may be using the variable then."""
    if holder.team is not holder:
        spans = barriers.until_barrier(holder, forwards=False)
        spans += [] if holder.ends_in_barrier else barriers.until_barrier(holder, forwards=True)
        beside = barriers.team_effects(holder, spans)
        is_used = any(holder.program.memory.may_overlap(_whole(variable), each) for each in beside.accesses)
        if holder.team is None or is_used or (beside.unclear and not _is_confined(holder, variable)):
            yield f"other threads may use {variable.name} beside the loop"
    is_own = _is_confined(holder, variable) and not variable.is_pointer
    is_called = not is_own and any(holder.program.calling_teams(holder.code.routine_at(holder.site.span.start)))
    if holder.team and (holder.team.node.nearest("parallel") or is_called):
        yield f"several teams may update {variable.name} at once"


def _about_the_rest_of_the_section(holder: Construct, guard: _Guard) -> Iterator[Unproved]:
    """A critical section also protects what works out the values."""
    condition = "several threads may work out the values that are added at once"
    effects, updated = guard.construct.effects, {update.variable for update in guard.updates}
    yield from holder.unclear(effects, condition)
    if any(call.name in libraries.PRINTS for call in effects.calls):
        yield Unproved("the critical section prints", condition)
    everything = holder.team or holder
    sections = [each.block for each in everything.inner if each.directive.name == "critical" and each.site.block]
    calls_one = any(name == "critical" for _, name in holder.program.directives_reached(holder.code, everything.block))
    guarded = [
        each
        for each in holder.shared(everything.effects)
        if each.writes and each.name not in updated and (calls_one or any(span.holds(each.offset) for span in sections))
    ]
    of_c = (code for code in holder.program.codes.values() if not code.file.is_fortran)
    has_maps = any(code.file.names & {"map", "unordered_map"} for code in of_c)
    for access in (each for each in holder.shared(effects) if each.name not in updated):
        # A map's subscript adds the key that it does not find.
        may_insert = (
            access.hops > 1 and access.variable.is_scalar and not (access.member or access.variable.is_container)
        )
        may_insert &= has_maps
        if may_insert or any(holder.program.memory.may_overlap(access, each) for each in guarded):
            yield Unproved(f"the critical section also protects {access.name}", condition)


def _unguarded(guard: Construct) -> Iterator[Replacement]:
    """Takes the directive away, and the braces that were only there for it."""
    layout, text, block = guard.listing.layout, guard.listing.text, guard.block
    yield layout.rewritten(guard.site.span)
    if guard.site.closer:
        yield layout.rewritten(guard.site.closer.span)
    opening = Span(layout.line_start(block.start), layout.next_line(block.start + 1))
    closing = Span(layout.line_start(block.end - 1), layout.next_line(block.end))
    has_brace_lines = [text[slice(*each)].strip() for each in (opening, closing)] == ["{", "}"]
    outer, inner = layout.indent(block.start), layout.indent(opening.end)
    if has_brace_lines and guard.file.begins_statement(guard.site.span.start) and inner.startswith(outer):
        yield Replacement(*opening, "")
        for line in re.compile(rf"(?m)^{inner}").finditer(text, opening.end, closing.start - 1):
            yield Replacement(line.start() + len(outer), line.end(), "")
        yield Replacement(*closing, "")
