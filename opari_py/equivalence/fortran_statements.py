"""Where a Fortran DO loop or BLOCK ends. A directive on either may leave its end directive out."""

import re
from functools import lru_cache

from opari_py.equivalence.reading import SourceForm

_NOISE = re.compile(r"""'[^'\n]*'|"[^"\n]*"|!(?!\$)[^\n]*""")
_FREE_CONTINUATION = re.compile(r"&\s*(?:!\$)?[ \t]*&?")
_FIXED_CONTINUATION = re.compile(r"\n\s*^(?:(?:  |[!cC*]\$)   [^\s0]|\t[1-9])", re.MULTILINE)
_STATEMENT = re.compile(r"\s*+(?:(?:!|(?<=\n)[cC*])\$)?([^\n;]*)[\n;]?")
_INNERMOST_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")
_PARTS = re.compile(
    r"0*(?P<label>\d*)(?:(?P<end>end(?:do|block)\w*$)"
    r"|(?:\w+:)?(?P<opens>block$|do0*(?P<target>\d*),?(?:$|while@|concurrent@|\w+=[^,]+,)))?"
)


class FortranStatements:
    def __init__(self, code: str, form: SourceForm) -> None:
        for pattern in (_NOISE, _FIXED_CONTINUATION if form.is_fixed else _FREE_CONTINUATION):
            code = pattern.sub(lambda match: " " * len(match[0]), code)
        self.code = code

    def end_of(self, position: int) -> int | None:
        """None unless one begins at `position`, and the text shows its end."""
        # For each that is open, the label of its last statement, if it has one.
        open_labels: list[str] = []
        while position < len(self.code):
            statement = _STATEMENT.match(self.code, position)
            assert statement
            position = statement.end()
            if "'" in statement[1] or '"' in statement[1]:  # a string goes on in the next line, and may hold anything
                return None
            parts = _parts_of(statement[1])
            if parts["opens"]:
                open_labels.append(parts["target"] or "")
            elif not open_labels:
                return None
            elif parts["label"] and parts["label"] == open_labels[-1]:
                open_labels = [label for label in open_labels if label != parts["label"]]
            elif parts["end"]:
                open_labels.pop()
            if not open_labels:
                return position
        return None


@lru_cache(maxsize=4096)  # most statements are read in both texts
def _parts_of(statement: str) -> re.Match[str]:
    parts = _PARTS.match(_without_arguments("".join(statement.lower().split())))
    assert parts
    return parts


def _without_arguments(text: str) -> str:
    """With `@` for each pair of brackets, so that only a DO statement's own commas are left."""
    emptied = text.count("do")
    while emptied:
        text, emptied = _INNERMOST_BRACKETS.subn("@", text)
    return text
