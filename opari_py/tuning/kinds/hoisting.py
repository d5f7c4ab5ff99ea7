"""One team around a serial loop, in place of one for each region in each of its rounds.

Every thread counts the rounds for itself. The regions become worksharing, and the code between goes under `single`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from opari_py.advice.source.listing import Unproved
from opari_py.advice.source.merge_conditions import doubts_about_region, inner_name
from opari_py.directives import Association
from opari_py.equivalence import Replacement
from opari_py.languages.site import Span
from opari_py.languages.source_file import Loop
from opari_py.tuning.code import libraries
from opari_py.tuning.code.assignments import is_read_before_set
from opari_py.tuning.code.c import CCode
from opari_py.tuning.code.model import Variable
from opari_py.tuning.conditions.barriers import reads_clock
from opari_py.tuning.conditions.counting import counting
from opari_py.tuning.conditions.flow import is_read_after
from opari_py.tuning.construct import Construct
from opari_py.tuning.editing import indented
from opari_py.tuning.model import Change, Claim
from opari_py.tuning.profile import Profile
from opari_py.wording import counted, duration

_LEAST_FORKS = 100
_FOR_THE_TEAM = ("num_threads", "proc_bind")
_ROUNDS = "every thread can count the rounds for itself"
_ANY_THREAD = "any one thread may run the code between the regions"
_INNER_NAMES = ("", "for", "do", "for simd", "do simd", "sections", "workshare")


def find(first: Construct, profile: Profile) -> Iterator[Change]:
    loops = first.listing.serial_loops(first.node)
    if first.directive.leaves[0].name != "parallel" or first.node.around or not loops:
        return
    regions = [first.beside(node) for node in first.listing.within(loops[-1].span) if not node.around]
    places, rounds = [each.place for each in regions], _Rounds(loops[-1], regions)
    forks = sum(map(profile.executions, places))
    if regions[0].node is first.node and forks >= _LEAST_FORKS and rounds.has_plain_shape:
        lost_s = profile.forking_s(*places)
        yield Change(
            "hoist",
            first.place,
            f"one team around the loop at line {first.line(rounds.loop.span.start)}",
            f"The loop starts {counted(forks, 'team')}; forks and joins cost up to {duration(lost_s)} there.",
            lost_s,
            (Claim(rounds.loop.span),),
            replacements=tuple(rounds.edits()),
            unproved=(*rounds.about_regions(), *rounds.about_counting(), *rounds.about_serial_parts()),
        )


@dataclass(frozen=True)
class _Rounds:
    loop: Loop
    regions: list[Construct]

    @property
    def first(self) -> Construct:
        return self.regions[0]

    @property
    def has_plain_shape(self) -> bool:
        """The loop counts, each region runs once in every round, and each part has lines of its own."""
        code = self.first.code
        for region in self.regions:
            level = code.level_of(region.site.span.start, self.loop.span)
            is_team = region.directive.name.startswith("parallel") and inner_name(region.site) in _INNER_NAMES
            is_listed = level and level.span == self.loop.span and code.file.begins_statement(region.site.span.start)
            if not (is_team and region.is_editable and (is_listed or self._is_whole_body(region))):
                return False
        spans = (self.loop.span, *self.serial_parts, *(each.span for each in self.regions))
        return counting(self.loop, code.file.is_fortran) is not None and all(map(code.has_own_lines, spans))

    @property
    def serial_parts(self) -> list[Span]:
        """The runs of statements between the regions."""
        code, whole, parts = self.first.code, self.loop.span, []
        for gap in Span(whole.start + 1, whole.end).without([each.span for each in self.regions]):
            if steps := [step for step in code.steps if gap.holds(step.span.start)]:
                parts.append(Span(steps[0].span.start, max(map(code.end_of_construct, steps))))
        return parts

    @property
    def made_private(self) -> set[str]:
        """What the new team must list."""
        is_declared_inside = self.loop.span.holds(self.first.code.counter_of(self.loop).declared_at or 0)
        listed = (each.listed("private") for each in self.regions if not inner_name(each.site))
        return (set() if is_declared_inside else {self.loop.variable}).union(*listed)

    def about_regions(self) -> Iterator[Unproved]:
        for region in self.regions:
            is_steady = _has_steady_bounds(region)
            yield from doubts_about_region(region.listing, region.node, ("private",), has_steady_bounds=is_steady)
            if region.listed("firstprivate") - {self.loop.variable} and not inner_name(region.site):
                yield Unproved("a region copies variables anew in each round", "one copy serves all rounds")
        for clause in _FOR_THE_TEAM:
            if len({region.argument(clause) for region in self.regions}) > 1:
                yield Unproved(f"their {clause} clauses differ", f"one {clause} clause suits all the regions")

    def about_counting(self) -> Iterator[Unproved]:
        first, loop, parts = self.first, self.loop, self.serial_parts
        code, program, head = first.code, first.program, first.code.head_of(loop)
        in_head, in_body = program.effects(code, head), program.effects(code, Span(head.end, loop.span.end))
        yield from first.unclear(in_head, _ROUNDS)
        if told := program.telling_threads_apart(program.names_reached(code, head)):
            yield Unproved(f"its head uses {told}", _ROUNDS)
        if reads_clock(first, [head]):
            yield Unproved("its head reads a clock", _ROUNDS)
        routine = code.routine_at(loop.span.start)
        if not all(routine and program.memory.is_confined(each.variable, code, routine) for each in in_head.accesses):
            yield from first.unclear(in_body, _ROUNDS)
        written_back = set().union(*(each.listed("reduction", "lastprivate") for each in self.regions))
        for access in in_head.accesses:
            is_changed = access.name in written_back or any(
                program.memory.may_overlap(access, each) for each in in_body.writes
            )
            if is_changed or (access.writes and access.name != loop.variable):
                yield Unproved(f"the loop may change {access.name}, which its head uses", _ROUNDS)
        for keyword, offset in code.effects(loop.span).jumps:
            is_inner = keyword in ("break", "continue") and code.loop_at(offset) != loop
            if any(part.holds(offset) for part in parts) and not is_inner:
                yield Unproved(f"line {first.line(offset)} may leave the round", _ROUNDS)
        for name in sorted(self.made_private | self._fortran_counters):
            variable = code.variable(name, head.end)
            uses = (code.effects(span).of(variable) for span in (*parts, *(each.block for each in self.regions)))
            if name != loop.variable and any(is_read_before_set(code, each) for each in uses):
                yield Unproved(f"{name} would become private, and may bring a value into a region", _ROUNDS)
            if name != loop.variable and any(_writes_shared(each, variable) for each in self.regions):
                yield Unproved(f"{name} would become private, where a region shares it now", _ROUNDS)
            if is_read_after(program, code, variable, loop.span) or name in written_back:
                yield Unproved(f"{name} would become private, and may be read after the loop", _ROUNDS)

    def about_serial_parts(self) -> Iterator[Unproved]:
        code, program = self.first.code, self.first.program
        for part in self.serial_parts:
            yield from self.first.unclear(program.effects(code, part), _ANY_THREAD)
            if own := program.telling_threads_apart(program.names_reached(code, part)):
                yield Unproved(f"the code between the regions uses {own}", _ANY_THREAD)
            if "throw" in program.names_reached(code, part):
                yield Unproved("an exception could not leave the team", "the code between the regions throws none")
            if reached := next(program.directives_reached(code, part), None):
                yield Unproved(f"{reached[0].name} holds '{reached[1]}', which would run inside the team", _ANY_THREAD)
            if local := next(self._declared_for_later(part), None):
                yield Unproved(f"{local} is declared between the regions", f"you declare {local} before the loop")
            if lasting := next(self._objects_of_round(part), None):
                yield Unproved(f"{lasting} would end before its round does", f"nothing needs {lasting} to last")

    def _declared_for_later(self, part: Span) -> Iterator[str]:
        """The braces of `single` would hide them."""
        code = self.first.code
        if not isinstance(code, CCode):
            return
        names = code.file.names_used(Span(part.end, self.loop.span.end))
        names = names.union(*(each.read_by_clauses for region in self.regions for each in (region, *region.inner)))
        yield from (name for name in sorted(names) if part.holds(code.variable(name, part.end).declared_at or 0))

    def _objects_of_round(self, part: Span) -> Iterator[str]:
        """Those that are declared there, and may have a destructor or be reached through a pointer later."""
        code = self.first.code
        if not isinstance(code, CCode):
            return
        stored = [
            each
            for each in self.first.program.effects(code, part).writes
            if not part.holds(each.variable.declared_at or 0)
        ]
        keeps_address = any(
            not each.variable.is_number or (each.variable.is_pointer and not each.hops) for each in stored
        )
        for offset, variable in code.declarations.at.items():
            is_object = not (variable.is_number or variable.is_pointer or variable.is_container)
            is_lent = keeps_address and bool(variable.rank or variable.is_container or variable.name in code.addressed)
            if (is_object or is_lent) and part.holds(offset) and not _is_in_inner_block(code, offset, part):
                yield variable.name

    def edits(self) -> Iterator[Replacement]:
        first, whole = self.first, self.loop.span
        clauses = [str(each) for each in first.directive.clauses if each.name in _FOR_THE_TEAM]
        clauses += [f"private({', '.join(sorted(self.made_private))})"] if self.made_private else []
        yield self._before(whole, self._directive(" ".join(("parallel", *clauses)), whole))
        regions = {each.span: each for each in self.regions}
        for span in sorted((*self.serial_parts, *regions)):
            yield from self._as_worksharing(regions[span]) if span in regions else self._as_single(span)
        if first.file.is_fortran:
            yield self._after(whole, self._directive("end parallel", whole))

    @property
    def _fortran_counters(self) -> set[str]:
        """Fortran makes that of every sequential loop private in the whole team."""
        first, whole = self.first, self.loop.span
        if not first.file.is_fortran:
            return set()
        inside = (
            first.beside(node)
            for node in first.listing.within(whole)
            if node.site.directive.association is Association.LOOP
        )
        shared_out = {loop for each in inside for loop in each.loops}
        counters = {each.variable for each in first.file.loops_within(whole) if each not in shared_out}
        return counters - {""} | first.file.implied_counters(whole)

    def _is_whole_body(self, region: Construct) -> bool:
        """Of a C loop without braces."""
        gap = Span(self.first.code.head_of(self.loop).end, region.site.span.start)
        return not region.file.is_fortran and bool(inner_name(region.site)) and region.file.is_empty(gap)

    def _as_single(self, part: Span) -> Iterator[Replacement]:
        code, layout = self.first.code, self.first.listing.layout
        yield self._before(part, self._directive("single", part))
        declares = any(each.variable.declared_at == each.offset for each in code.effects(part).accesses)
        if code.file.is_fortran:
            yield self._after(part, self._directive("end single", part))
        elif code.steps_around(part.start)[-1].span != part or declares:
            indent = layout.indent(part.start)
            unit = indent.removeprefix(layout.indent(self.loop.span.start))
            yield self._before(part, indent + "{" + layout.newline)
            yield from indented(code.listing, layout.line_start(part.start), layout.next_line(part.end), unit)
            yield self._after(part, indent + "}" + layout.newline)

    def _as_worksharing(self, region: Construct) -> Iterator[Replacement]:
        site, layout, inner = region.site, region.listing.layout, inner_name(region.site)
        if inner:
            moved = (*_FOR_THE_TEAM, "shared", "default", "firstprivate")
            clauses = [str(each) for each in site.directive.clauses if each.name not in moved]
            copied = sorted(region.listed("firstprivate") - {self.loop.variable})
            clauses += [f"firstprivate({', '.join(copied)})"] if copied else []
            opening, closing = [" ".join((inner, *clauses))], [f"end {inner}"] if site.closer else []
        else:
            opening, closing = [], [] if _has_closing_barrier(region) else ["barrier"]
        yield layout.rewritten(site.span, *opening)
        if site.closer:
            yield layout.rewritten(site.closer.span, *closing)
        elif closing:
            yield self._after(region.span, layout.directive("barrier", site.span))

    def _directive(self, text: str, code: Span) -> str:
        like = self.first.site.span
        return self.first.listing.layout.directive(text, like, self.first.code.indent_for(code.start, like))

    def _before(self, span: Span, text: str) -> Replacement:
        start = self.first.listing.layout.line_start(span.start)
        return Replacement(start, start, text)

    def _after(self, span: Span, text: str) -> Replacement:
        end = self.first.listing.layout.next_line(span.end)
        return Replacement(end, end, text)


def _is_in_inner_block(code: CCode, offset: int, part: Span) -> bool:
    """The braces of an initialiser make a step with a body too."""
    around = (each for each in code.steps_around(offset) if part.holds(each.span.start))
    return any(each.is_loop or each.words[0] in ("if", "else", "switch") for each in around)


def _writes_shared(region: Construct, variable: Variable) -> bool:
    for write in (each for each in region.code.effects(region.block).of(variable) if each.writes):
        holders = (each for each in (region, *region.inner) if each.span.holds(write.offset))
        if not any(each.has_own_copy(variable) for each in holders):
            return True
    return False


def _has_steady_bounds(region: Construct) -> bool:
    """Whether each thread may work them out for itself, while the others have begun."""
    if region.directive.association is not Association.LOOP or region.effects.unclear:
        return False
    program, counters = region.program, {loop.variable for loop in region.loops}
    heads = [region.code.effects(region.code.head_of(loop)) for loop in region.loops]
    reads = [each for head in heads for each in head.accesses if each.name not in counters]
    is_known = all(each.variable.is_known and each.name not in program.threadprivate for each in reads)
    is_changed = any(program.memory.may_overlap(each, write) for each in reads for write in region.effects.writes)
    is_pure = all(libraries.WITHOUT_EFFECT.fullmatch(call.name) for head in heads for call in head.calls)
    return is_known and is_pure and not is_changed


def _has_closing_barrier(region: Construct) -> bool:
    """Whether the last thing that it always does is to wait for the team."""
    last = next((each for each in reversed(region.inner) if each.node.around[-1] is region.node), None)
    if last is None or region.code.level_of(last.site.span.start, region.block):
        return False
    return last.ends_in_barrier and region.file.is_empty(Span(last.site.end, region.block.end), "}")
