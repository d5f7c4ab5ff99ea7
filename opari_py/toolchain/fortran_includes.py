"""Follows the `include` and `#include` lines of Fortran, so that copies with probes can take the files' places."""

import os

from opari_py.files import contents_or_nothing
from opari_py.languages import kinds
from opari_py.precompiled import pattern
from opari_py.toolchain.families import Family

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from collections.abc import Iterator
    from re import Match

# Fixed form allows blanks inside the word.
_INCLUDE = (
    rb"(?im)^((?:[!c*]\$)?[ \t]*(?:!\$|#)?[ \t]*i *n *c *l *u *d *e[ \t]*)"
    rb"""(['"<])([^'">\r\n]+)['">][^\r\n]*"""
)


class Includes:
    """`texts` has each file that was found, by its path, and `with_directives` those that may hold one.

    A name is looked for in `beside_source` and then in `folders`. Where the compiler may choose another file of that
    name, the file is `uncertain`, as is all that it includes.
    """

    def __init__(
        self, text: bytes, language: str, beside_source: str, folders: list[str], family: type[Family]
    ) -> None:
        self.beside_source = beside_source
        self.folders = folders
        self.family = family
        self.uncertain: set[str] = set()
        self.texts: dict[str, bytes] = {}
        self._included_by: dict[str, set[str]] = {}
        pending = [("", text)]
        while pending:
            includer, content = pending.pop()
            for path in self._named_in(content, includer):
                self._included_by.setdefault(path, set()).add(includer)
                if path not in self.texts:
                    self.texts[path] = contents_or_nothing(path)
                    pending.append((path, self.texts[path]))
        while more := {path for path in self.texts if self._included_by[path] & self.uncertain} - self.uncertain:
            self.uncertain |= more
        self.with_directives = [path for path, each in self.texts.items() if kinds.may_hold_directives(each, language)]

    def to_copy(self, changed: set[str], source_number: int) -> dict[str, str]:
        """A short name for the copy of each changed file, of those that lead to one, and of those found beside one.

        The lines must name the copies: a compiler may look in the original's folder before any that we can add.
        It may also look in the folders of all the command's sources, so no two of those use the same name.
        """
        copied = set(changed)
        while more := {includer for path in copied for includer in self._included_by[path]} - copied - {""}:
            copied |= more
        while more := {path for path in self.texts if self._is_found_beside(path, copied)} - copied:
            copied |= more
        return {path: f"_{source_number}_{number}" for number, path in enumerate(sorted(copied))}

    def naming_copies(self, text: bytes, includer: str, names: dict[str, str]) -> bytes:
        """`includer` is the text's path, and empty for the source."""

        def renamed(line: "Match[bytes]") -> bytes:
            name = names.get(self._find(line, includer) or "")
            return b'%b"%b"' % (line[1], name.encode()) if name else line[0]

        return pattern(_INCLUDE).sub(renamed, text) if names else text

    def _is_found_beside(self, path: str, includers: set[str]) -> bool:
        folders = {os.path.dirname(each) for each in includers & self._included_by[path]} - {self.beside_source}
        return self.family.includes_from_includer and any(
            path.startswith(os.path.join(folder, "")) for folder in folders
        )

    def _named_in(self, text: bytes, includer: str) -> "Iterator[str]":
        return filter(None, (self._find(line, includer) for line in pattern(_INCLUDE).finditer(text)))

    def _find(self, line: "Match[bytes]", includer: str) -> str | None:
        near = [os.path.dirname(includer)] if includer and self.family.includes_from_includer else []
        folders = self.folders if line[2] == b"<" else [*near, self.beside_source, *self.folders]
        folders = folders if self.family.has_usual_include_order else [*folders, ""]
        found = list(filter(os.path.isfile, (os.path.join(each, os.fsdecode(line[3])) for each in folders)))
        if not found:
            return None
        # A file that includes itself through `..` would get a longer path each time.
        path = next((path for path in self.texts if os.path.samefile(path, found[0])), found[0])
        if not self.family.has_usual_include_order and not all(os.path.samefile(path, other) for other in found):
            self.uncertain.add(path)
        return path
