"""Tells a directive's name from its clauses, by the table."""

import re
from enum import Enum, auto
from functools import cache, lru_cache

from opari_py.directives.model import Clause, Directive
from opari_py.directives.syntax import DirectiveSyntaxError as DirectiveSyntaxError
from opari_py.directives.syntax import Item, items
from opari_py.directives.table import Association, DirectiveRow, Trait, clause_rows, directive_rows

MAX_DIRECTIVE_LENGTH = 200_000
_MAX_JOINED_LENGTH = 200
_BLANK_OR_STRING = re.compile(r"""("[^"]*"|'[^']*')|\s+""")


class Blanks(Enum):
    """How a source form spells keywords."""

    REQUIRED = auto()  # case matters, and words stand apart
    OPTIONAL = auto()  # any case, and keywords may be joined: ENDPARALLEL DO
    IGNORED = auto()  # any case, and blanks mean nothing: END PARAL LELDO


@lru_cache(maxsize=8192)
def parse(api: str, text: str, blanks: Blanks = Blanks.REQUIRED) -> Directive:
    """Parse what follows the sentinel of `omp`, `acc` or `pomp`. Raises DirectiveSyntaxError."""
    if len(text) > MAX_DIRECTIVE_LENGTH:
        raise DirectiveSyntaxError(f"it is longer than {MAX_DIRECTIVE_LENGTH} characters")
    if blanks is Blanks.IGNORED:
        text = _BLANK_OR_STRING.sub(lambda match: match[1] or "", text)
    words = items(text)
    if blanks is not Blanks.REQUIRED:
        words = [part for word in words for part in _separate(api, word, blanks)]
    is_end = words[0] == ("end", None) and len(words) > 1
    leaves, length = _leaves(api, words[is_end:], is_end)
    name = " ".join(leaf.name for leaf in leaves) or words[is_end][0]
    rest = is_end + max(length, 1)
    clauses = tuple(Clause(*word) for word in words[rest:])
    association, traits = _meaning(leaves, clauses, blanks)
    return Directive(api, name, leaves, association, traits, words[rest - 1][1], clauses, is_end)


@cache
def routine_call(name: str) -> Directive:
    """A call to one of the table's library routines, as a directive."""
    row = directive_rows("routine")[name]
    return Directive("routine", name, (row,), row.association, row.traits)


def _leaves(api: str, words: list[Item], is_end: bool) -> tuple[tuple[DirectiveRow, ...], int]:
    """The leaves that the leading words name, and how many words they take."""
    leaves: list[DirectiveRow] = []
    taken = 0
    spellings = _spellings(api, is_end)
    while taken < len(words):
        for length in range(min(3, len(words) - taken), 0, -1):
            span = words[taken : taken + length]
            row = spellings.get(" ".join(word for word, _ in span))
            if row and not any(arguments for _, arguments in span[:-1]):
                break
        else:
            break
        if leaves and (row.name not in leaves[-1].then or row in leaves):
            break
        leaves.append(row)
        taken += length
        if span[-1][1]:
            break
    return tuple(leaves), taken


@cache
def _spellings(api: str, is_end: bool) -> dict[str, DirectiveRow]:
    rows = dict(directive_rows(api))
    rows |= {name: row for row in rows.values() for name in row.formerly}
    if is_end:  # `end declare variant` closes `begin declare variant`
        rows |= {name.removeprefix("begin "): row for name, row in rows.items()}
    # OpenMP 6.0 allows underscores for the blanks in a name.
    return {
        spelling: row
        for name, row in rows.items()
        for spelling in (name, name.replace(" ", "_"), name.replace(" ", "_").replace("begin_", "begin "))
    }


@cache
def _keywords(api: str, initial: str) -> tuple[str, ...]:
    words = {word for name in _spellings(api, False) for word in name.split()} | {"end", *clause_rows(api)}
    return tuple(sorted((word for word in words if word[0] == initial), key=lambda word: (-len(word), word)))


def _separate(api: str, item: Item, blanks: Blanks) -> list[Item]:
    word, arguments = item[0].lower(), item[1]
    parts, rest = _segment(api, word) if len(word) <= _MAX_JOINED_LENGTH else ((), word)
    if rest:
        parts = (*parts, rest) if blanks is Blanks.IGNORED else (word,)
    return [*((part, None) for part in parts[:-1]), (parts[-1], arguments)]


@lru_cache(maxsize=4096)
def _segment(api: str, word: str) -> tuple[tuple[str, ...], str]:
    """The keywords that `word` is joined from, longest first, and the least that is left over."""
    best: tuple[tuple[str, ...], str] = ((), word)
    for keyword in _keywords(api, word[:1]):
        if best[1] and word.startswith(keyword):
            parts, rest = _segment(api, word[len(keyword) :])
            if len(rest) < len(best[1]):
                best = ((keyword, *parts), rest)
    return best


def _meaning(
    leaves: tuple[DirectiveRow, ...], clauses: tuple[Clause, ...], blanks: Blanks
) -> tuple[Association, frozenset[Trait]]:
    """The association and traits of the directive as a whole."""
    if not leaves:
        return Association.NONE, frozenset()
    association = leaves[-1].association
    traits = frozenset(trait for leaf in leaves for trait in leaf.traits)
    names = {clause.name for clause in clauses}
    if leaves[0].name == "ordered" and names & {"depend", "doacross"}:
        association = Association.NONE
    # A team's probes ask the OpenMP library for thread numbers.
    assumes_no_calls = leaves[0].name == "assume" and names & {"no_openmp", "no_openmp_routines"}
    if "order" in names or assumes_no_calls or any(_is_scan(clause) for clause in clauses):
        traits |= {Trait.SEALED}
    if Trait.VARIANTS in traits:
        variants = _variants(clauses, blanks)
        traits = traits.union(*(variant.traits for variant in variants))
        if association is Association.NONE:
            found = {variant.association for variant in variants}
            order = (Association.LOOP, Association.BLOCK, Association.STATEMENT)
            association = next((kind for kind in order if kind in found), association)
    return association, traits


def _is_scan(clause: Clause) -> bool:
    return clause.name == "reduction" and clause.arguments is not None and "inscan" in clause.arguments.modifiers


def _variants(clauses: tuple[Clause, ...], blanks: Blanks) -> list[Directive]:
    """The directives that a metadirective chooses among."""
    texts = []
    for clause in clauses:
        if clause.arguments and clause.name == "when":
            texts += [",".join(group) for group in clause.arguments.groups[1:2]]
        elif clause.arguments and clause.name in ("default", "otherwise"):
            texts.append(clause.arguments.text)
    if any("metadirective" in text.lower() for text in texts):
        raise DirectiveSyntaxError("a metadirective is no directive variant")
    return [parse("omp", text, blanks) for text in texts if text.strip()]
