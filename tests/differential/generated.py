"""Chooses the cases for a compiler, and has them judged in batches."""

import random
from collections import defaultdict

from differential.factors import CLAUSES, HOSTS
from differential.judging import compilable
from differential.space import Case, cases_of, constructs
from differential.writing import LANGUAGES

_BATCH_SIZE = 300
# Flang stops at its first error, so it compiles a batch once more for each case that it refuses.
_FLANG_BATCH_SIZE, _FLANG_SCREENING_SIZE = 60, 8
# Longer chains came with OpenMP 6.0. A compiler is asked about one only if it takes the chain without its first leaf.
_ALWAYS_ASKED = 2


def known_constructs(compiler, suffix):
    """The constructs of the table that this compiler builds in their simplest form."""
    by_length = defaultdict(list)
    for leaves in constructs(LANGUAGES[suffix]):
        by_length[len(leaves)].append(leaves)
    known = []
    for length, chains in sorted(by_length.items()):
        asked = [
            Case(leaves, context=_usual_context(leaves))
            for leaves in chains
            if length <= _ALWAYS_ASKED or leaves[1:] in known
        ]
        known += (case.leaves for case in compilable(asked, compiler, suffix))
    return known


def _usual_context(leaves):
    return "team" if leaves[0] == "loop" else "serial"


def all_cases(compiler, suffix, known):
    """By construct, for those that are `known`."""
    return {
        leaves: [
            case
            for case in cases_of(leaves, LANGUAGES[suffix], reads_bounds_early=compiler.reads_bounds_early)
            if not (compiler.front_end == "flang" and (_corrupts_flang(case) or _is_undefined_with_flang(case)))
            if not (compiler.is_intel and _is_undefined_with_intel(case)) and not _depends_on_timing(case, compiler)
        ]
        for leaves in known
    }


def _corrupts_flang(case):
    """Flang 19 damages its own memory on these, and may crash later, at another case."""
    with_simd = case.has("simd") and case.clauses.startswith(("if ", "nontemporal"))
    return len(case.leaves) > 1 and (with_simd or case.clauses == "order")


def _is_undefined_with_flang(case):
    """Flang 19 takes a collapsed loop's bound before the outer counter has a value, and may then run for minutes."""
    return case.clauses == "triangle"


def _is_undefined_with_intel(case):
    """In icx 2025.3 a task reads its linear variable through an argument that nothing passes.

    A bound that is private it reads from the copy, which has no value.
    """
    return (case.has("taskloop") and case.clauses.startswith("linear")) or case.bound == "private"


def _depends_on_timing(case, compiler):
    """The plain build has two results, but one too seldom for repeated runs to show it."""
    if compiler.front_end == "gfortran":  # It leaves an inner loop's counter shared.
        return case.has("loop") and len(case.leaves) > 1 and case.clauses == "inner counter"
    if compiler.front_end == "flang":  # It takes the copy of the thread that made the task, whichever thread runs that.
        return case.context == "task" and case.bound == "threadprivate"
    # Clang's tasks race on a section of variable length. And if iterations are stolen, it may lose a counter's value.
    is_stolen = case.has("simd") and "dynamic" in CLAUSES[case.clauses].text
    return compiler.front_end == "clang" and (is_stolen or (case.has("taskloop") and case.clauses == "array section"))


def sample(cases, seed, size):
    """The simplest case of every construct, a case of every clause, and others at random up to `size`."""
    chooser = random.Random(seed)
    everything = [case for own in cases.values() for case in own]
    chosen = [Case(leaves, context=_usual_context(leaves)) for leaves in cases]
    for key in CLAUSES:
        candidates = [case for case in everything if case.clauses == key]
        shortest = min((len(case.leaves) for case in candidates), default=0)
        chosen += chooser.sample([case for case in candidates if len(case.leaves) == shortest], min(shortest, 1))
    return list(dict.fromkeys((*chosen, *chooser.sample(everything, max(size - len(chosen), 0)))))


def without_refused_clauses(cases, compiler, suffix, for_each=map):
    """For Flang, without the cases whose clause and variable it refuses on that construct, whatever else they hold."""
    if compiler.front_end != "flang":
        return cases

    def simplest(case):
        context = "serial" if case.leaves[0] == "teams" or HOSTS.get(case.leaves[0]) else "nested"
        return Case(case.leaves, case.clauses, context=context, variable=case.variable)

    asked = _in_pieces(list(dict.fromkeys(map(simplest, cases))), _FLANG_SCREENING_SIZE)
    taken = {case for own in for_each(lambda piece: compilable(piece, compiler, suffix), asked) for case in own}
    return [case for case in cases if simplest(case) in taken]


def batches(cases, compiler):
    return _in_pieces(cases, _FLANG_BATCH_SIZE if compiler.front_end == "flang" else _BATCH_SIZE)


def _in_pieces(cases, size):
    return [cases[start : start + size] for start in range(0, len(cases), size)]
