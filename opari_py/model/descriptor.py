"""What a probe says about its region: the one thing that instrumenting and reporting share."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from urllib.parse import quote, unquote

from opari_py.model.roles import RegionRole

# Safe inside a string literal of every language, and under any preprocessor.
_PLAIN = " /:.,+-=()<>[]~@"
CYTHON, IMPLIED = "cython", "implied"
_NAMED = ("clauses", "trips", "source", "build")
_ROLE_WORDS = {f"role={role}": role for role in RegionRole}


def region_id(file: str, function: str, construct: str, ordinal: int | str) -> str:
    """Twelve hex digits that survive any edit outside the function."""
    key = "\0".join((file, function, construct, str(ordinal)))
    return blake2b(key.encode(errors="surrogateescape"), digest_size=6).hexdigest()


def source_hash(data: bytes) -> str:
    return blake2b(data, digest_size=6).hexdigest()


@lru_cache(maxsize=256)
def _quoted(field: str) -> str:
    return quote(field, safe=_PLAIN, errors="surrogateescape")


@dataclass(frozen=True, slots=True)
class Descriptor:
    """A region as written in the source.

    `flags` are words that qualify the figures:

    - `outside`: timed only on the encountering thread, or with its closing barrier inside the time, so its waiting
      is not known;
    - `count`: visits are counted, and there is no duration;
    - `nowait`, `untied`: the directive has that clause;
    - `taskloop`: a team that is combined with one;
    - `polls`: it stands in a loop that waits for another thread;
    - `spmd`: a team whose own code divides its work by the number of threads;
    - `iterations`: a loop with a probe in each iteration, or a team or task that was built with `wrap --iterations`;
    - `cython`: it was written as a `prange` or `parallel` statement of Cython's;
    - `implied`, which no probe carries: a directive that Cython adds to those;
    - `unhooked`, which the reader adds with `outside`: a combined construct whose team the runtime did not see;
    - `by-task`, which the reader puts in place of `outside`: a taskloop whose tasks a hook has timed;
    - `by-address`, which the reader adds: no probe named it, so its line is from debug information;
    - `by-call`: it was seen through a call to GCC's OpenMP library, which may have the line of a neighbour;
    - `nearby`, which the reader adds to such a region: other constructs may have been given the same line.

    `role` travels as one more flag, such as `role=team`. Release 0.1.0 wrote none.

    The rest travel as named fields, and are None where they are not known. `clauses` are those that advice might
    propose, and `trips` a loop's iterations if its bounds are literals. `source` is the file's `source_hash` and
    `build` its compiler and flags. A mirror has neither, so that it changes only with its directives.
    """

    group: str
    construct: str
    name: str
    function: str
    file: str
    line: int
    end_line: int
    flags: tuple[str, ...] = ()
    role: RegionRole | None = None
    clauses: str | None = None
    trips: str | None = None
    source: str | None = None
    build: str | None = None

    @property
    def place(self) -> tuple[str, int, str]:
        """What a directive has in common in raw and in preprocessed text."""
        return self.file, self.line, self.construct

    def probe_id(self, id: str) -> str:
        """What its probes pass, so that namesakes in two projects stay apart. Applied to that, it gives the id back."""
        return f"{int(id, 16) ^ int(self.source, 16):012x}" if self.source else id

    def encode(self, lines: str | None = None) -> str:
        """Percent-encoded fields joined by `|`; plain ASCII. `lines` takes the place of the two numbers."""
        fields = (self.group, self.construct, self.name, self.function, self.file)
        words = (*self.flags, f"role={self.role}") if self.role else self.flags
        named = (f"{name}={_quoted(value)}" for name in _NAMED if (value := getattr(self, name)) is not None)
        return "|".join((*map(_quoted, fields), lines or f"{self.line}|{self.end_line}", ",".join(words), *named))

    @classmethod
    def decode(cls, text: str) -> "Descriptor":
        """The inverse of `encode`. Fields that a later release appends are ignored. Raises ValueError."""
        fields = [unquote(field, errors="replace") for field in text.split("|")]
        group, construct, name, function, file, line, end_line, flags = fields[:8]
        words = flags.split(",")
        role = next(filter(None, map(_ROLE_WORDS.get, words)), None)
        others = tuple(word for word in words if word and word not in _ROLE_WORDS)
        named = {key: value for key, _, value in (field.partition("=") for field in fields[8:]) if key in _NAMED}
        # In a mirror, `+2` is two lines after the first.
        last = int(end_line) + (int(line) if end_line.startswith("+") else 0)
        return cls(group, construct, name, function, file, int(line), last, others, role, **named)
