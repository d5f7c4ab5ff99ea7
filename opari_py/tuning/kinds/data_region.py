"""A data region around a loop whose kernels copy the same arrays in every round."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opari_py.advice.source.listing import Unproved
from opari_py.directives import Trait
from opari_py.directives.splitting import base_of
from opari_py.equivalence import Replacement
from opari_py.instrument.nesting import Node
from opari_py.languages.source_file import Loop, names_in
from opari_py.tuning.code.model import Access, Effects
from opari_py.tuning.construct import Construct
from opari_py.tuning.model import Change, Claim
from opari_py.tuning.profile import Profile
from opari_py.wording import counted, duration

_LEAST_ROUNDS = 3
_ACC_WAYS = {"copy": "tofrom", "copyin": "to", "copyout": "from"}
# With these a kernel may run elsewhere, or later than the host's code after it.
_UNSETTLING = ("if", "self", "device", "nowait", "async", "depend")


class _Mapping(NamedTuple):
    kernel: Construct
    item: str
    way: str


def find(first: Construct, profile: Profile) -> Iterator[Change]:
    loops = first.listing.serial_loops(first.node) if _is_kernel(first.node) else []
    if not loops or profile.executions(first.place) < _LEAST_ROUNDS:
        return
    for loop in dict.fromkeys((loops[0], loops[-1])):
        kernels = [first.beside(node) for node in first.listing.within(loop.span) if _is_kernel(node)]
        is_editable = all(each.is_editable for each in kernels) and first.code.has_own_lines(loop.span)
        if kernels[0].node is not first.node or not is_editable or not (arrays := _arrays(loop, kernels)):
            continue
        doubts = {name: list(_about_array(loop, kernels, name, own)) for name, own in arrays.items()}
        names = [name for name in arrays if not doubts[name]] or list(arrays)
        places = [each.place for each in kernels]
        yield Change(
            "data-region",
            first.place,
            f"a data region for {', '.join(names)} around the loop at line {first.line(loop.span.start)}",
            f"{counted(sum(map(profile.executions, places)), 'kernel')} copy them anew, and take "
            f"{duration(profile.time_s(*places))} with their copies.",
            profile.time_s(*places),
            (Claim(loop.span),),
            replacements=tuple(_edits(loop, first, [arrays[name] for name in names])),
            adds=("target",),
            unproved=(*_about_loop(loop, kernels), *(each for name in names for each in doubts[name])),
        )


def _is_kernel(node: Node) -> bool:
    on_device = [Trait.DEVICE in each.site.directive.traits for each in (node, *node.around)]
    return on_device[0] and not any(on_device[1:])


def _arrays(loop: Loop, kernels: Sequence[Construct]) -> dict[str, list[_Mapping]]:
    """Those that are declared outside the loop, and that no data region around it holds."""
    first, arrays = kernels[0], defaultdict(list)
    around = (clause for node in first.node.around for clause in node.site.directive.clauses)
    held = names_in(first.file.fold(" ".join(map(str, around))))
    for kernel in kernels:
        for clause in (each for each in kernel.directive.clauses if each.name in ("map", "create", *_ACC_WAYS)):
            assert clause.arguments
            is_map = clause.name == "map"
            way = " ".join(clause.arguments.modifiers) or "tofrom" if is_map else _ACC_WAYS.get(clause.name, "alloc")
            for item in clause.arguments.groups[-1]:
                variable = kernel.code.variable(first.file.fold(base_of(item)), kernel.site.span.start)
                if not (variable.is_scalar or loop.span.holds(variable.declared_at or 0) or variable.name in held):
                    arrays[variable.name].append(_Mapping(kernel, item, way))
    return {name: own for name, own in arrays.items() if all(each.way in _ACC_WAYS.values() for each in own)}


def _host_effects(loop: Loop, kernels: Sequence[Construct]) -> Effects:
    spans = loop.span.without([each.span for each in kernels])
    return sum((kernels[0].program.effects(kernels[0].code, span) for span in spans), Effects())


def _about_loop(loop: Loop, kernels: Sequence[Construct]) -> Iterator[Unproved]:
    first, condition = kernels[0], "only these kernels use the arrays while the loop runs, and all on one device"
    host = _host_effects(loop, kernels)
    yield from first.unclear(host, condition)
    if any(keyword not in ("break", "continue") for keyword, _ in host.jumps):
        yield Unproved("a jump may leave the loop", "the loop always ends at its end")
    starts = (node.site.span.start for node in first.listing.within(loop.span))
    holds_others = any(not any(each.span.holds(start) for each in kernels) for start in starts)
    if holds_others or any(first.program.directives_reached(first.code, loop.span)):
        yield Unproved("the loop holds or calls other directives", condition)
    for kernel in kernels:
        if kernel.directive.has_clause(*_UNSETTLING) or kernel.directive.api != first.directive.api:
            yield Unproved(f"the kernel at line {kernel.place.line} may run elsewhere, or later", condition)
    routine = first.code.routine_at(loop.span.start)
    if first.node.nearest("parallel", "task") or any(first.program.calling_teams(routine)):
        yield Unproved("several threads may run the loop", condition)


def _about_array(loop: Loop, kernels: Sequence[Construct], name: str, mappings: list[_Mapping]) -> Iterator[Unproved]:
    first, item, program = kernels[0], mappings[0].item, kernels[0].program
    variable = first.code.variable(name, mappings[0].kernel.site.span.start)
    elements = Access(variable, 0, subscripts=None, hops=int(variable.is_pointer))
    for access in _host_effects(loop, kernels).accesses:
        if access.variable == variable or program.memory.may_overlap(elements, access):
            reason = f"line {first.line(access.offset)} may use {name} on the host"
            yield Unproved(reason, f"the host neither reads nor writes {name} while the loop runs")
            break
    changing = {each.name for each in program.effects(first.code, loop.span).writes} - {name}
    if (
        len({"".join(each.item.split()) for each in mappings}) > 1
        or first.code.names_behind(first.file.fold(item)) & changing
    ):
        yield Unproved(f"the kernels may copy different parts of {name}", f"{item} holds all that they use")
    for kernel in kernels:
        touched = [each for each in kernel.effects.accesses if program.memory.may_overlap(elements, each)]
        ways = {each.way for each in mappings if each.kernel is kernel} or {each.way for each in mappings}
        where = f"the kernel at line {kernel.place.line}"
        if other := next((each.name for each in touched if each.variable != variable and each.subscripts != ()), None):
            yield Unproved(f"{other} in {where} may overlap {name}", f"{other} and {name} never overlap")
        if ways == {"to"} and (kernel.effects.unclear or any(each.writes for each in touched)):
            yield Unproved(f"{where} may change its copy of {name}", "that change may last until the next round")


def _edits(loop: Loop, first: Construct, arrays: Sequence[Sequence[_Mapping]]) -> Iterator[Replacement]:
    """What comes back is copied in as well, so that a loop of no rounds leaves it as it was."""
    items = defaultdict(list)
    for own in arrays:
        items["to" if all(each.way == "to" for each in own) else "tofrom"].append(own[0].item)
    api, layout, like = first.directive.api, first.listing.layout, first.site.span
    spelt = {way: f"{clause}(" if api == "acc" else f"map({way}: " for clause, way in _ACC_WAYS.items()}
    name = "data" if api == "acc" else "target data"
    clauses = (f"{spelt[way]}{', '.join(own)})" for way, own in sorted(items.items()))
    start, indent = layout.line_start(loop.span.start), first.code.indent_for(loop.span.start, like)
    yield Replacement(start, start, layout.directive(" ".join((name, *clauses)), like, indent, api))
    if first.file.is_fortran:
        yield Replacement(loop.span.end, loop.span.end, layout.directive(f"end {name}", like, indent, api))
