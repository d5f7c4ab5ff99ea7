"""What goes into instrumenting one file, and what comes out."""

from dataclasses import dataclass
from enum import StrEnum

from opari_py.diagnostics import Diagnostic
from opari_py.languages.conditions import Macros
from opari_py.model.descriptor import Descriptor


@dataclass(frozen=True, slots=True)
class Compilation:
    """How a build compiles a file. `names_form`: a flag, and not the suffix, gives its Fortran form."""

    language: str
    names_form: bool
    line_length: int | None
    macros: Macros | None


@dataclass(frozen=True, slots=True)
class Source:
    """`name` is the path from the root of the project, which ids and reports use.

    `path` is how diagnostics name the file, and `compiled_as` how line markers do, if that differs.
    """

    name: str
    data: bytes
    language: str
    path: str | None = None
    # Fortran: the last column that the compiler reads, if a flag sets it; 0 for no limit.
    line_length: int | None = None
    compiled_as: str | None = None
    # Those of the one build that the probes are for; None for any build.
    macros: Macros | None = None
    # The compiler and its flags, if the probes are for this one compilation and so may say which text they are in.
    build: str | None = None

    @property
    def shown_path(self) -> str:
        return self.path or self.name


class Status(StrEnum):
    MEASURED = "measured"
    ENCLOSED = "enclosed"
    DECLARATIVE = "declarative"
    DISABLED = "disabled"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Entry:
    """A directive and what becomes of it. For a measured one, `reason` says why it is timed from outside."""

    id: str
    descriptor: Descriptor
    status: Status
    reason: str | None = None
    clauses: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Outcome:
    """`data` is the source itself if nothing in it is measured."""

    data: bytes
    entries: tuple[Entry, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    # Python has no line markers. If it has probes, this has an `Origin` for each line of `data`.
    origins: tuple[tuple[int, int | None], ...] = ()
