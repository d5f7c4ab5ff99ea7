"""C and C++ as tokens, with the project's macros expanded."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from opari_py.languages.c.unit import Macro
from opari_py.languages.site import Span

_TOKEN = re.compile(r"\.?\d(?:[eEpP][-+]|[\w.])*|[\w$]+|->|\+\+|--|&&|\|\||::|(?:<<|>>|[-+*/%&|^<>=!])=?|[^\s#]")
_CONSTANT = re.compile(r'(?:\.?\d[\w.]*|[A-Z_][A-Z\d_]*(?!\w)(?!\s*\()|[-+*/%()<>\s"])*')
_CLOSES = {"(": ")", "[": "]", "{": "}"}
_DEEPEST = 8


class Token(NamedTuple):
    """All that a macro writes has the offset of its name."""

    text: str
    offset: int

    @property
    def is_name(self) -> bool:
        return self.text[0].isalpha() or self.text[0] in "_$"


def tokens_of(code: str, span: Span) -> list[Token]:
    return [Token(match[0], match.start()) for match in _TOKEN.finditer(code, *span)]


def closing(tokens: Sequence[Token], opening: int) -> int:
    """The index of the bracket that closes this one, or of the last token."""
    first, last, depth = tokens[opening].text, _CLOSES[tokens[opening].text], 0
    for index in range(opening, len(tokens)):
        depth += (tokens[index].text == first) - (tokens[index].text == last)
        if not depth:
            return index
    return len(tokens) - 1


def expression_end(tokens: Sequence[Token], index: int) -> int:
    """The index of the first comma, semicolon or closing bracket that belongs to the code around."""
    while index < len(tokens) and tokens[index].text not in (",", ";", ")", "]", "}"):
        index = closing(tokens, index) + 1 if tokens[index].text in _CLOSES else index + 1
    return index


def listed_in(tokens: Sequence[Token], opening: int) -> Iterator[range]:
    """The items between a bracket and its partner."""
    start, last = opening + 1, closing(tokens, opening)
    while start < last:
        end = expression_end(tokens, start)
        yield range(start, end)
        start = end + 1


def joined(tokens: Sequence[Token], part: range) -> str:
    return re.sub(r"(?<!\w) | (?!\w)", "", " ".join(token.text for token in tokens[part.start : part.stop]))


def is_constant(definitions: Sequence[Macro], macros: Mapping[str, Sequence[Macro]], depth: int = 0) -> bool:
    """Whether a macro stands for a number, whichever of its definitions holds."""
    return depth < _DEEPEST and all(
        not each.takes_arguments
        and bool(each.body)
        and bool(_CONSTANT.fullmatch(each.body))
        and all(
            name in macros and is_constant(macros[name], macros, depth + 1)
            for name in re.findall(r"\b[A-Z_]\w*", each.body)
        )
        for each in definitions
    )


def expanded(tokens: Sequence[Token], macros: Mapping[str, Sequence[Macro]], depth: int = 0) -> list[Token]:
    """A constant keeps its name. So does a macro with several definitions, which the reader then reports."""
    result, index = [], 0
    while index < len(tokens):
        token, index = tokens[index], index + 1
        definitions = macros.get(token.text, ())
        has_arguments = index < len(tokens) and tokens[index].text == "("
        is_plain = len(set(definitions)) == 1 and "#" not in definitions[0].body and depth < _DEEPEST
        if not is_plain or is_constant(definitions, macros) or (definitions[0].takes_arguments and not has_arguments):
            result.append(token)
            continue
        macro, given = definitions[0], {}
        if macro.takes_arguments:
            arguments = [tokens[part.start : part.stop] for part in listed_in(tokens, index)]
            if len(arguments) != len(macro.parameters):
                result.append(token)
                continue
            given, index = dict(zip(macro.parameters, arguments, strict=True)), closing(tokens, index) + 1
        body = tokens_of(macro.body, Span(0, len(macro.body)))
        written = [Token(each.text, token.offset) for word in body for each in given.get(word.text, (word,))]
        result += expanded(written, macros, depth + 1)
    return result
