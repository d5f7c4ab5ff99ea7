"""What a probe says about its region: the one thing that instrumenting and reporting share."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from urllib.parse import quote, unquote

from opari_py.model.roles import RegionRole

# Safe inside a string literal of every language, and under any preprocessor.
_PLAIN = " /:.,+-=()<>[]~@"
_ROLE_WORDS = {f"role={role}": role for role in RegionRole}


def region_id(file: str, function: str, construct: str, ordinal: int | str) -> str:
    """Twelve hex digits that survive any edit outside the function."""
    key = "\0".join((file, function, construct, str(ordinal)))
    return blake2b(key.encode(errors="surrogateescape"), digest_size=6).hexdigest()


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
    - `unhooked`, which the reader adds with `outside`: a combined construct whose team the runtime did not see;
    - `by-address`, which the reader adds: no probe named it, so its line is from debug information.

    `role` travels as one more flag, such as `role=team`. Release 0.1.0 wrote none.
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

    def encode(self) -> str:
        """Percent-encoded fields joined by `|`; plain ASCII."""
        fields = (self.group, self.construct, self.name, self.function, self.file)
        words = (*self.flags, f"role={self.role}") if self.role else self.flags
        return "|".join((*map(_quoted, fields), str(self.line), str(self.end_line), ",".join(words)))

    @classmethod
    def decode(cls, text: str) -> "Descriptor":
        """The inverse of `encode`. Fields that a later release appends are ignored. Raises ValueError."""
        fields = [unquote(field, errors="replace") for field in text.split("|")]
        group, construct, name, function, file, line, end_line, flags = fields[:8]
        words = flags.split(",")
        role = next(filter(None, map(_ROLE_WORDS.get, words)), None)
        others = tuple(word for word in words if word and word not in _ROLE_WORDS)
        return cls(group, construct, name, function, file, int(line), int(end_line), others, role)
