"""The variables that a C or C++ file declares, each with its scope."""

import re
from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

from opari_py.languages.c.source_file import CSourceFile
from opari_py.languages.site import Span
from opari_py.tuning.code.c_tokens import Token, closing, expression_end, tokens_of
from opari_py.tuning.code.model import Variable

INTEGER = re.compile(r"char|short|int|long|signed|unsigned|s?size_t|ptrdiff_t|u?int(?:_\w+?)?\d+_t|u?intptr_t")
FLOATING = re.compile(r"float|double")
UNSIGNED = re.compile(r"unsigned|size_t|uint(?:_\w+?)?(?:32|64)_t|uintptr_t")
STATEMENT_WORDS = frozenset(
    [
        "if",
        "else",
        "for",
        "while",
        "do",
        "switch",
        "case",
        "default",
        "return",
        "break",
        "continue",
        "goto",
        "throw",
        "new",
        "delete",
        "sizeof",
        "using",
        "namespace",
        "typedef",
        "template",
        "operator",
        "public",
        "private",
        "protected",
        "try",
        "catch",
        "co_return",
        "co_yield",
        "co_await",
    ]
)
_LITERAL_VALUE = re.compile(r"[\w$]+\s*=[\d\s<*+]+[;,]")
_RESTRICT = frozenset(("restrict", "__restrict", "__restrict__"))
_DECORATION = _RESTRICT | {"*", "&", "&&", "const", "volatile"}
_LASTING = frozenset(("static", "extern", "thread_local", "_Thread_local", "__thread"))
_CONTAINERS = frozenset(("vector", "array", "valarray"))
# With these, two elements may be in the same place.
_SHARING = frozenset(("bool", "*", "shared_ptr", "span", "reference_wrapper", "map", "unordered_map"))
_TAGS = ("struct", "class", "union", "enum")


class Declaration(NamedTuple):
    variable: Variable
    offset: int
    scope: Span


class NumberTypes(NamedTuple):
    """The names that the project's typedefs give to numbers."""

    integers: Set[str] = frozenset()
    floating: Set[str] = frozenset()
    unsigned: Set[str] = frozenset()

    def has_fraction(self, words: Set[str]) -> bool:
        return any(FLOATING.fullmatch(word) or word in self.floating for word in words)

    def is_unsigned(self, words: Set[str]) -> bool:
        """Those narrower than an `int` are compared as one."""
        is_narrow = "char" in words or "short" in words
        return not is_narrow and any(UNSIGNED.fullmatch(word) or word in self.unsigned for word in words)


class CDeclarations:
    def __init__(self, name: str, file: CSourceFile, types: NumberTypes) -> None:
        self._name, self._file, self._types = name, file, types
        self._whole = Span(0, len(file.unit.code))
        self._tokens = tokens_of(file.unit.code, self._whole)
        self.by_name: dict[str, list[Declaration]] = defaultdict(list)
        # By the offset of the name, and of each token of its type.
        self.at: dict[int, Variable] = {}
        self.type_words: set[int] = set()
        for declaration in self._all():
            self.by_name[declaration.variable.name].append(declaration)
            self.at[declaration.offset] = declaration.variable

    def local(self, name: str, offset: int) -> Variable | None:
        seen = (each for each in self.by_name.get(name, ()) if each.scope.holds(offset) and each.offset <= offset)
        own = [each.variable for each in seen if each.variable.declared_at is not None]
        return own[-1] if own else None

    def _all(self) -> Iterator[Declaration]:
        tokens, blocks = self._tokens, [self._whole]
        loops = {loop.span.start: loop.span for loop in self._file.loops}
        for index, token in enumerate(tokens):
            before = tokens[index - 1].text if index else ";"
            if token.text == "{":
                blocks.append(Span(token.offset, tokens[closing(tokens, index)].offset))
            elif token.text == "}" and len(blocks) > 1:
                blocks.pop()
            if not token.is_name or before not in (";", "{", "}", ":", "(", ","):
                continue
            function = self._file.definitions.at(token.offset)
            if before == "(" and (scope := loops.get(tokens[index - 2].offset)):
                yield from self._declared(index, scope, is_local=True)
            elif before in ("(", ",") and function and token.offset < function.body.start:
                yield from self._declared(index, function.span, is_local=True, is_parameter=True)
            elif before not in ("(", ","):
                is_local = function is not None and function.body.holds(token.offset)
                yield from self._declared(index, blocks[-1], is_local=is_local)

    def _declared(
        self, first: int, scope: Span, *, is_local: bool, is_parameter: bool = False
    ) -> Iterator[Declaration]:
        tokens, index = self._tokens, self._type_end(first)
        words = {token.text for token in tokens[first:index]}
        if not words or words & STATEMENT_WORDS:
            return
        is_plain = not words & {"<", *_TAGS}
        is_floating = is_plain and self._types.has_fraction(words)
        is_integer = is_plain and any(INTEGER.fullmatch(word) or word in self._types.integers for word in words)
        type_end = index
        while True:
            marks = []
            is_bracketed = self._points_to_rows(index)
            index += is_bracketed
            while self._text(index) in _DECORATION:
                marks.append(self._text(index))
                index += 1
            if not self._text(index) or not tokens[index].is_name or self._text(index) in STATEMENT_WORDS:
                return
            name, rank, index = tokens[index], 0, index + 1 + is_bracketed
            while self._text(index) == "[":
                rank, index = rank + 1, closing(tokens, index) + 1
            is_function = self._text(index) == "(" and not is_local
            if is_function or tokens[type_end - 1].text in _TAGS or self._text(index) not in tuple("=,;):({"):
                return
            self.type_words.update(token.offset for token in tokens[first:type_end])
            is_decayed = bool(is_parameter and rank and not is_bracketed)
            pointers = marks.count("*") + is_decayed
            is_reference = "&" in marks or "&&" in marks
            is_read_only = bool(words & {"const", "constexpr"}) and not pointers
            is_literal = bool(_LITERAL_VALUE.match(self._file.unit.code, name.offset)) and not is_parameter
            is_fixed = "constexpr" in words or ((is_floating or is_integer) and (is_literal or not is_local))
            variable = Variable(
                name.text,
                self._name if is_local else "",
                name.offset if is_local else None,
                is_known=True,
                rank=rank - is_decayed,
                is_pointer=pointers > 0 or "auto" in words,
                is_reference=is_reference,
                is_restricted=bool(_RESTRICT.intersection(marks)),
                is_container=bool(words & _CONTAINERS) and not words & _SHARING and not pointers,
                is_packed={"vector", "bool"} <= words and not pointers,
                is_static=bool(words & _LASTING),
                is_constant=is_read_only and is_fixed and not is_reference,
                is_read_only=is_read_only,
                is_stream=any(word.endswith("stream") and word != "stream" for word in words),
                is_volatile=any(word.startswith(("volatile", "atomic", "_Atomic")) for word in words),
                has_fraction=self._types.has_fraction(words),
                is_unsigned=self._types.is_unsigned(words),
                is_number=(is_floating or is_integer) and pointers < 2,
                is_integer=is_integer and not is_floating and pointers < 2,
            )
            yield Declaration(variable, name.offset, scope)
            index = expression_end(tokens, index) + 1
            if is_parameter or self._text(index - 1) != ",":
                return

    def _type_end(self, first: int) -> int:
        """Where the first declarator begins, if a declaration starts here; else `first`."""
        index = first
        while self._text(index):
            token = self._tokens[index]
            if token.text == "<" and index > first and (end := self._template_end(index)):
                index = end
            elif token.is_name or token.text == "::":
                index += 1
            else:
                break
        is_number = index > first and self.is_number_type(self._text(index - 1))
        if self._text(index) in ("*", "&", "&&") or (is_number and self._points_to_rows(index)):
            return index
        return index - 1 if index - first > 1 and self._text(index - 2) != "::" else first

    def is_number_type(self, word: str) -> bool:
        is_named = word in self._types.integers or word in self._types.floating
        return is_named or bool(INTEGER.fullmatch(word) or FLOATING.fullmatch(word))

    def _points_to_rows(self, index: int) -> bool:
        """Whether a declarator such as `(*grid)[64]` begins here."""
        name = index + 2 + (self._text(index + 2) in _DECORATION - {"*"})
        return [self._text(each) for each in (index, index + 1, name + 1, name + 2)] == ["(", "*", ")", "["]

    def _template_end(self, index: int) -> int | None:
        depth = 0
        while (text := self._text(index)) and (text in ("<", ">", ">>", ",", "::", "*") or text[0].isalnum()):
            depth, index = depth + text.count("<") - text.count(">"), index + 1
            if depth <= 0:
                return index
        return None

    def _text(self, index: int) -> str:
        return self._tokens[index].text if index < len(self._tokens) else ""


def is_type_word(token: Token) -> bool:
    is_number = bool(INTEGER.fullmatch(token.text) or FLOATING.fullmatch(token.text))
    return is_number or token.text in _DECORATION or token.text in ("void", "bool", "auto", *_TAGS)
