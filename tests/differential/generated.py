"""Chooses the cases for a compiler, and has them judged in batches."""

import random
from collections import defaultdict

from differential.factors import CLAUSES
from differential.judging import compilable
from differential.space import Case, cases_of, constructs
from differential.writing import LANGUAGES

# A compiler that stops at its first error compiles a batch once for each case that it refuses.
_BATCH_SIZES = defaultdict(lambda: 150, {"flang-new-19": 40})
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


def all_cases(compiler, suffix):
    """By construct."""
    language, is_early = LANGUAGES[suffix], compiler == "gfortran"
    return {
        leaves: cases_of(leaves, language, reads_bounds_early=is_early) for leaves in known_constructs(compiler, suffix)
    }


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


def batches(cases, compiler):
    size = _BATCH_SIZES[compiler]
    return [cases[start : start + size] for start in range(0, len(cases), size)]
