"""Finds function definitions and their qualified names."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from opari_py.languages.c.tokens import Tokens, Unclear
from opari_py.languages.c.unit import Unit
from opari_py.languages.site import MAX_NESTING, Span

_MAX_HEADING = 4000
_BOUNDARY = re.compile(r"[{};]")
# Braces up to six deep with nothing of the preprocessor's between them: most bodies, matched in one step.
_SIMPLE_BODY = re.compile(r"\{(?>(?:[^{}#]++|" * 5 + r"\{[^{}#]*+\}" + r")*)\}" * 5)
_MAY_OPEN_SCOPE = re.compile(r'namespace|class|struct|union|[":]')
_MAY_BE_NAME = re.compile(r"(?<!\w)(?:operator\b|\w++(?=\s*+[(<=\[]))")
_HANDLER = re.compile(r"catch\b")
_PARENTHESES = re.compile(r"\([^()]*\)")
_ANGLES = re.compile(r"<[^<>;]*>")
_OPERATOR = re.compile(r"\boperator\b\s*(\(\s*\)|[^(]*)")
_NOISE = re.compile(
    r"\b(?:__attribute__|__declspec|alignas|_Alignas|decltype|__typeof__|typeof|noexcept|throw|requires|explicit"
    r"|__launch_bounds__|_Pragma)\s*@|\[\[.*?\]\]|\b(?:public|private|protected)\s*:(?!:)|#"
)
_SCOPE = re.compile(r"\b(?:namespace|class|struct|union)\b([\w\s:@]*?)(?:\bfinal\s*)?(?:(?<!:):(?!:)[^=]*)?$")
_DECLARATOR = re.compile(r"((?>(?:[\w$\x80-\xff]++\s*::\s*)*)~?\s*[\w$\x80-\xff]++)\s*@")
_INITIALISER_LIST = re.compile(r"@[\w\s]*:(?!:).*\w\s*$", re.S)
_VARIABLE = re.compile(r"(\w+)\s*(?:\[[^=]*\]\s*)?=")


@dataclass(frozen=True)
class Function:
    """`span` takes in the heading. The name is worked out only when asked for: most functions hold no directive."""

    scopes: tuple[str, ...]
    heading: str
    span: Span
    body: Span

    @cached_property
    def name(self) -> str:
        own_name = _function_name(_outline(self.heading))
        return own_name and "::".join(filter(None, (*self.scopes, own_name)))

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]


class Functions:
    """Every pair of braces outside a function that is no class or namespace; some are initialisers, without a name."""

    def __init__(self, unit: Unit) -> None:
        self.all = list(_definitions(unit))
        self._starts = [function.span.start for function in self.all]

    def at(self, offset: int) -> Function | None:
        index = bisect_right(self._starts, offset) - 1
        return self.all[index] if index >= 0 and self.all[index].span.holds(offset) and self.all[index].name else None

    def around(self, offset: int) -> Function | None:
        """The one whose body holds `offset`."""
        function = self.at(offset)
        return function if function and function.body.holds(offset) else None

    def overload(self, function: Function) -> str:
        """The parameter list, if an earlier function has the same name."""
        word = "operator" if function.short_name.startswith("operator") else function.short_name.lstrip("~")
        first = next((each for each in self._by_word.get(word, ()) if each.name == function.name), function)
        return "" if first is function else "".join(function.heading[function.heading.find("(") :].split())

    @cached_property
    def _by_word(self) -> dict[str, list[Function]]:
        index = defaultdict(list)
        for function in self.all:
            for word in _MAY_BE_NAME.findall(function.heading):
                index[word].append(function)
        return index


def _definitions(unit: Unit) -> Iterator[Function]:
    code = unit.code
    scopes: tuple[str, ...] = ()
    last_heading = ""
    start = position = previous_start = 0
    while boundary := _BOUNDARY.search(code, position):
        at, position = boundary.span()
        if boundary[0] == "{":
            # An old-style definition declares its parameters between the heading and the body.
            heading = code[start:at].strip()[-_MAX_HEADING:] or code[previous_start:at].strip()[:_MAX_HEADING]
            outline = _outline(heading) if _MAY_OPEN_SCOPE.search(heading) else ""
            scope = _scope_name(outline) if outline else None
            if scope is not None and len(scopes) < MAX_NESTING:
                scopes += (scope,)
            else:
                position = _body_end(unit, at)
                if outline and _INITIALISER_LIST.search(outline):  # the braces of `member{1}`
                    continue
                last_heading = last_heading if _HANDLER.match(heading) else heading
                yield Function(scopes, last_heading, Span(start, position), Span(at, position))
        elif boundary[0] == "}":
            scopes = scopes[:-1]
        if boundary[0] != ";" or code.find("(", start, at) >= 0:
            previous_start = start if boundary[0] == ";" else position
        start = position


def _body_end(unit: Unit, opening: int) -> int:
    if body := _SIMPLE_BODY.match(unit.code, opening):
        return body.end()
    try:
        return Tokens.at(unit, opening).close(opening)
    except Unclear:
        return len(unit.code)


def _outline(heading: str) -> str:
    """The heading with `@` for each parenthesised part, and without template arguments or attributes."""
    operator = _OPERATOR.search(heading) if "operator" in heading else None
    if operator:  # spelt as a word for now, since its symbols look like brackets
        spelling = " ".join(operator[1].split()).encode("latin-1").hex()
        heading = f"{heading[: operator.start()]}operator_{spelling}{heading[operator.end() :]}"
    for pattern, replacement in ((_PARENTHESES, "@"), (_ANGLES, "")):
        for _ in range(32):
            heading, count = pattern.subn(replacement, heading)
            if not count:
                break
    return _NOISE.sub(" ", heading).strip()


def _scope_name(outline: str) -> str | None:
    if outline.endswith('"'):  # extern "C"
        return ""
    scope = _SCOPE.search(outline)
    if not scope or scope[1].rstrip().endswith("@") or re.search(r"\w\s+\w+\s*@", scope[1]):
        return None
    words = re.sub(r"\s*::\s*", "::", scope[1]).split()
    return words[-1] if words else ""


def _function_name(outline: str) -> str:
    """For an initialiser, which may hold a lambda, the name of the variable."""
    if variable := _VARIABLE.search(outline):
        return variable[1]
    names = ["".join(name.split()) for name in _DECLARATOR.findall(re.split(r"(?<!:):(?!:)|;", outline)[0])]
    # Macros before and after the name look like calls too.
    name = next((name for name in reversed(names) if not name.isupper()), names[-1] if names else "")
    return re.sub(r"operator_((?:[0-9a-f]{2})+)$", _operator_name, name)


def _operator_name(match: re.Match[str]) -> str:
    symbol = bytes.fromhex(match[1]).decode("latin-1")
    return f"operator {symbol}" if symbol[0].isalpha() else f"operator{symbol.replace(' ', '')}"
