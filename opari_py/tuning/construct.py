"""One directive with its code: what every kind of change asks about it."""

from collections.abc import Iterator
from functools import cached_property

from opari_py.advice.source.criticals import update_in
from opari_py.advice.source.listing import Unproved, block_of
from opari_py.directives import Association
from opari_py.directives.splitting import default_of
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Site, Span
from opari_py.languages.source_file import Loop
from opari_py.tuning.code.model import Access, Code, Effects, Variable
from opari_py.tuning.code.program import Program
from opari_py.tuning.model import Claim

LOOPS = ("for", "do")
WORKSHARING = (*LOOPS, "sections", "single", "workshare")
COPYING_CLAUSES = ("private", "firstprivate", "lastprivate", "reduction", "linear")
_WITH_EXPRESSION = ("schedule", "if", "final", "filter", "num_threads", "grainsize", "num_tasks", "priority")
_GUARDS = ("atomic", "critical", "ordered")
_ALTERING_TEAM = ("target", "teams")


class Construct:
    def __init__(self, program: Program, code: Code, node: Node) -> None:
        self.program, self.code, self.node = program, code, node
        self.listing, self.file = code.listing, code.file
        self.site, self.directive = node.site, node.site.directive
        self.place = code.listing.place(node.site)

    def beside(self, node: Node) -> "Construct":
        return Construct(self.program, self.code, node)

    @property
    def block(self) -> Span:
        return block_of(self.site)

    @property
    def span(self) -> Span:
        return Span(self.site.span.start, self.site.end)

    @cached_property
    def effects(self) -> Effects:
        return self.program.effects(self.code, self.block)

    @cached_property
    def names(self) -> set[str]:
        """In its code, and in all that it may call."""
        return self.program.names_reached(self.code, self.block)

    @cached_property
    def team(self) -> "Construct | None":
        """The parallel region that it is or stands in; None for an orphan."""
        if self.directive.has_leaf("parallel"):
            return self
        node = self.node.nearest("parallel")
        return self.beside(node) if node else None

    @property
    def surroundings(self) -> Span:
        """The code that the same threads run with the same private variables."""
        routine = self.code.routine_at(self.site.span.start)
        return self.team.block if self.team else routine.body if routine else self.block

    @cached_property
    def inner(self) -> list["Construct"]:
        return list(map(self.beside, self.listing.within(self.block)))

    @property
    def loops(self) -> list[Loop]:
        """Those that a loop directive applies to."""
        return self.file.loops_within(self.block)[: self.directive.loop_depth or 1]

    @property
    def is_on_host(self) -> bool:
        return self.directive.api == "omp" and not (
            self.directive.has_leaf(*_ALTERING_TEAM) or self.node.nearest(*_ALTERING_TEAM)
        )

    @property
    def is_editable(self) -> bool:
        return bool(self.site.block) and not self.listing.doubt(self.site)

    @property
    def ends_in_barrier(self) -> bool:
        is_waiting = self.directive.leaves[0].name in (*WORKSHARING, "barrier")
        return is_waiting and not any(part.has_clause("nowait") for part in self.site.directives)

    @property
    def timed_site(self) -> Site:
        """The construct whose time has all that its threads do and wait for."""
        return self.site if self.ends_in_barrier or not self.team else self.team.site

    def claim(self, aspect: str) -> Claim:
        return Claim(self.site.span, aspect)

    def argument(self, clause: str) -> str:
        """In lower case and without blanks; empty if there is no such clause."""
        return "".join("".join(each.text for each in self.directive.arguments_of(clause)).lower().split())

    def listed(self, *clauses: str) -> set[str]:
        return self.listing.variables(self.directive, *clauses)

    @property
    def read_by_clauses(self) -> set[str]:
        """The names in the expressions of its clauses, as a chunk size or a condition."""
        texts = (each.text for clause in _WITH_EXPRESSION for each in self.directive.arguments_of(clause))
        return self.code.names_behind(self.file.fold(" ".join(texts)))

    def line(self, offset: int) -> int:
        return self.listing.line(offset)

    def has_own_copy(self, variable: Variable) -> bool:
        """Whether each thread or task that runs its code has one."""
        if variable.name in self._privatised and self._can_name(variable):
            return True
        if variable.is_automatic and variable.file == self.code.name:
            if self.team is None:
                routine = self.code.routine_at(self.site.span.start)
                return not variable.is_reference and bool(routine and routine.span.holds(variable.declared_at or 0))
            if self.team.block.holds(variable.declared_at or 0):
                return not variable.is_reference
        is_private_by_default = self.team and default_of(self.team.directive) in ("private", "firstprivate")
        if not (self.team and is_private_by_default) or variable.name in self.team.listed("shared"):
            return False
        # A function that it calls sees the original.
        is_named = self._can_name(variable) and variable.name in self.file.names_used(self.team.block)
        return is_named and variable.name not in self.program.names_in_calls(self.code, self.team.block)

    def is_private(self, access: Access) -> bool:
        variable = access.variable
        if not self.has_own_copy(variable):
            return False
        if not access.hops:
            return True
        is_element = access.hops == 1 and (variable.is_pointer or variable.is_container)
        return self.is_scratch(variable) and (is_element or not self.program.memory.may_hold_address(variable))

    def is_scratch(self, variable: Variable) -> bool:
        """Whether it leads only to memory that the thread has allocated for itself."""
        is_inside = self.surroundings.holds(variable.declared_at or 0) or variable.name in self._privatised
        is_inside &= not (variable.is_scalar and variable.is_number)
        return is_inside and variable.file == self.code.name and self.program.memory.owns_its_memory(variable)

    def shared(self, effects: Effects) -> list[Access]:
        return [access for access in effects.accesses if not self.is_private(access)]

    def is_guarded(self, offset: int) -> bool:
        """Whether the threads run that part of its code one at a time."""
        return any(each.directive.has_leaf(*_GUARDS) and each.span.holds(offset) for each in self.inner)

    def calling_teams(self) -> Iterator["Construct"]:
        """For an orphan, the parallel regions that it may run in."""
        teams = () if self.team else self.program.calling_teams(self.code.routine_at(self.site.span.start))
        return (Construct(self.program, code, node) for code, node in teams)

    @property
    def chunk(self) -> str:
        """Empty unless a clause says which iterations stay together."""
        return self.argument("schedule").rpartition(":")[2].partition(",")[2] or self.argument("grainsize")

    @cached_property
    def summed(self) -> set[str]:
        """The variables of its reductions and of its team's, but for maxima and minima."""
        return {name for name, operator in self.reductions.items() if operator not in ("max", "min")}

    @cached_property
    def reductions(self) -> dict[str, str]:
        """The operator of each variable that it or its team reduces."""
        around = [*filter(None, [self.team]), self]
        clauses = (each for part in around for each in part.directive.arguments_of("reduction"))
        return {
            self.file.fold(item.partition("[")[0].strip()): "".join(each.modifiers[-1:]).replace("-", "+")
            for each in clauses
            for item in each.groups[-1]
        }

    @property
    def sums_floating_point(self) -> bool:
        """In a reduction, one thread at a time, or in a part that each thread keeps for itself."""
        routines = (found for name in self.names for found in self.program.routines_named(name))
        called = (
            Construct(self.program, code, node) for code, each in routines for node in code.listing.within(each.body)
        )
        others = (*called, *map(self.beside, self.listing.within(self.surroundings)))
        guarded = {access.variable for each in others if each._guards_a_sum for access in each.effects.accesses}
        changed = (each.variable for each in self.effects.writes)
        return any(not each.is_integer and (each.name in self.summed or each in guarded) for each in changed)

    def unclear(self, effects: Effects, condition: str) -> Iterator[Unproved]:
        yield from (Unproved(reason, condition) for reason in effects.unclear[:1])

    @property
    def _guards_a_sum(self) -> bool:
        """Whether it is an `atomic` or `critical` that adds to a floating-point number, or multiplies one."""
        if not (self.directive.has_leaf("atomic", "critical") and self.site.block):
            return False
        writes = (each for each in self.code.effects(self.block).writes if not each.variable.is_integer)
        updates = (update_in(self.code.statement_at(each.offset)) for each in writes)
        return any(update and update.operator not in ("max", "min") for update in updates)

    def _can_name(self, variable: Variable) -> bool:
        """It cannot if that is a namesake, which only a function that it calls sees."""
        return variable.is_automatic or not self.code.variable(variable.name, self.site.span.start).is_automatic

    @cached_property
    def _privatised(self) -> set[str]:
        around = [node for node in self.node.around if self.team and self.team.span.holds(node.site.span.start)]
        names = self.listed(*COPYING_CLAUSES).union(*(self.beside(node).listed(*COPYING_CLAUSES) for node in around))
        if self.site.block and self.directive.association is Association.LOOP:
            names |= {loop.variable for loop in self.loops}
        if self.file.is_fortran and self.team:
            names |= {loop.variable for loop in self.file.loops_within(self.team.block)} - self.team.listed("shared")
        return names


def constructs_of(program: Program) -> Iterator[Construct]:
    for code in program.codes.values():
        yield from (Construct(program, code, node) for node in code.listing.nodes)
