"""How generated lines are spelt in each source form."""

from abc import ABC, abstractmethod

from opari_py.equivalence import SourceForm
from opari_py.languages.lexing import first_offset
from opari_py.languages.site import Scan


class Dialect(ABC):
    family: str
    template: str
    form = SourceForm()
    # OpenACC is on and no macro is left, so a probe may name what an OpenACC clause names.
    may_name_variables = False
    # OPARI2 has an option to go without line markers.
    marks_lines = True

    @abstractmethod
    def scan(self, text: str) -> Scan: ...

    @abstractmethod
    def comment(self, text: str) -> str: ...

    @abstractmethod
    def lay_out(self, line: str, indent: str) -> list[str]:
        """One line of a template as lines of source."""

    def line_marker(self, line: int, file: str) -> str:
        return self.spell_marker(line, quoted_file(file)) if self.marks_lines else ""

    def spell_marker(self, line: int, quoted: str) -> str:
        return f"# {line} {quoted}"

    def prelude(self, text: str) -> tuple[int, list[str]]:
        """What the probes need ahead of all code, and where it goes."""
        return first_offset(text), []

    def is_blank(self, rest_of_line: str) -> bool:
        """Whether probes may as well follow this as precede it."""
        return not rest_of_line.strip()

    def padding(self, start_of_line: str) -> int:
        """The blanks that put the rest of a broken line back in its column."""
        return len(start_of_line)


def quoted_file(file: str) -> str:
    escaped = file.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    return f'"{escaped}"'
