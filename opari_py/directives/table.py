"""The rows of grammar/directives.toml and grammar/clauses.toml."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any

from opari_py.model.roles import RegionRole
from opari_py.precompiled import remembered
from opari_py.resources import shipped


class Association(StrEnum):
    NONE = "none"
    BLOCK = "block"
    LOOP = "loop"
    STATEMENT = "statement"
    SEPARATOR = "separator"
    CALL = "call"


class Trait(StrEnum):
    SEALED = "sealed"
    DEVICE = "device"
    WAITS = "waits"
    SCHEDULES = "schedules"
    TRANSFORMS = "transforms"
    VARIANTS = "variants"


@dataclass(frozen=True, slots=True)
class DirectiveRow:
    """A leaf directive. The table's header explains the columns."""

    name: str
    role: RegionRole
    since: str | None
    association: Association
    probes: str | None
    then: tuple[str, ...]
    only: str | None
    group: str | None
    traits: frozenset[Trait]
    formerly: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ClauseRow:
    since: str
    split: str | None = None


@cache
def _load(name: str) -> dict[str, Any]:
    def parsed() -> dict[str, Any]:
        import tomllib

        return tomllib.loads(text)

    with open(shipped("grammar", name), encoding="utf-8") as file:
        text = file.read()
    table: dict[str, Any] = remembered(("toml", text), parsed)
    return table


@cache
def directive_rows(api: str) -> dict[str, DirectiveRow]:
    """The directives of `omp`, `acc` or `pomp`, or the library calls of `routine`."""
    return {
        name: DirectiveRow(
            name,
            RegionRole(row["role"]),
            row.get("since"),
            Association(row["association"]),
            row.get("probes"),
            tuple(row.get("then", ())),
            row.get("only"),
            row.get("group"),
            frozenset(map(Trait, row.get("traits", ()))),
            tuple(row.get("formerly", ())),
        )
        for name, row in _load("directives.toml")[api].items()
    }


@cache
def clause_rows(api: str) -> dict[str, ClauseRow]:
    return {name: ClauseRow(**row) for name, row in _load("clauses.toml").get(api, {}).items()}
