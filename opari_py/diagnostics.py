"""Warnings and errors, in the form compilers print them."""

import sys
from collections import namedtuple


# A plain named tuple: `dataclasses` and `typing` would slow the wrapper's start.
class Diagnostic(namedtuple("Diagnostic", "severity message code file line column", defaults=(None, None, None))):
    """One message. `code` is stable, so that scripts may match it."""

    __slots__ = ()
    severity: str
    message: str
    code: str
    file: str | None
    line: int | None
    column: int | None

    def __str__(self) -> str:
        place = self.file or "opari-py"
        if self.line is not None:
            place += f":{self.line}:{self.column or 1}"
        return f"{place}: {self.severity}: {self.message} [{self.code}]"

    @classmethod
    def of_os_error(cls, error: OSError, path: str | None = None) -> "Diagnostic":
        """`path` is named if the error names no file."""
        return cls("error", error.strerror or str(error), "io", error.filename or path)

    def show(self) -> None:
        print(self, file=sys.stderr)


class OpariError(Exception):
    """Bad input. The command line prints it as one line and exits with 2."""

    def __init__(
        self, message: str, code: str, file: str | None = None, line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(message, code, file, line, column)
        self.diagnostic = Diagnostic("error", message, code, file, line, column)

    def __str__(self) -> str:
        return str(self.diagnostic)


def did_you_mean(word: str, known: "list[str] | tuple[str, ...]", cutoff: float = 0.7) -> str:
    """A suffix for a message that names the nearest known word; empty if none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, known, n=1, cutoff=cutoff)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""
