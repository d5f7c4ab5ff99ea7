"""A parsed directive."""

from dataclasses import dataclass

from opari_py.directives.table import Association, DirectiveRow, Trait
from opari_py.model.roles import RegionRole, compound_role


@dataclass(frozen=True, slots=True)
class Arguments:
    """What stands between a pair of parentheses, whole and cut at its colons and commas."""

    text: str
    groups: tuple[tuple[str, ...], ...]

    @property
    def modifiers(self) -> tuple[str, ...]:
        """In lower case, what precedes the first colon, if there is one."""
        return tuple(word.lower() for word in self.groups[0]) if len(self.groups) > 1 else ()


@dataclass(frozen=True, slots=True)
class Clause:
    name: str
    arguments: Arguments | None = None

    def __str__(self) -> str:
        return f"{self.name}({self.arguments.text})" if self.arguments else self.name


@dataclass(frozen=True, slots=True)
class Directive:
    """`leaves` is empty if the table does not know the name; `argument` is the `(x)` of `critical (x)`."""

    api: str
    name: str
    leaves: tuple[DirectiveRow, ...]
    association: Association
    traits: frozenset[Trait]
    argument: Arguments | None = None
    clauses: tuple[Clause, ...] = ()
    is_end: bool = False

    def __str__(self) -> str:
        head = ("end " if self.is_end else "") + self.name + (f"({self.argument.text})" if self.argument else "")
        return " ".join((head, *map(str, self.clauses)))

    @property
    def is_executable(self) -> bool:
        return any(leaf.probes for leaf in self.leaves)

    @property
    def role(self) -> RegionRole:
        return compound_role([leaf.role for leaf in self.leaves])

    def has_leaf(self, *names: str) -> bool:
        return any(leaf.name in names for leaf in self.leaves)

    def has_clause(self, *names: str) -> bool:
        return any(clause.name in names for clause in self.clauses)

    def arguments_of(self, *names: str) -> list[Arguments]:
        """The arguments of every clause with one of these names."""
        return [clause.arguments for clause in self.clauses if clause.name in names and clause.arguments]

    @property
    def loop_depth(self) -> int | None:
        """How many nested loops it applies to; None if that takes evaluating an expression."""
        depths = [2 if self.has_leaf("interchange") else 1]
        for arguments in self.arguments_of("collapse", "ordered"):
            count = arguments.groups[-1][0]
            if not (count.isascii() and count.isdigit()):
                return None
            depths.append(int(count[:9]))
        depths += (len(arguments.groups[0]) for arguments in self.arguments_of("sizes", "permutation", "tile"))
        return max(depths)
