"""Finds where a statement ends."""

import re

from opari_py.languages.c.conditionals import Conditionals
from opari_py.languages.c.lexer import lex
from opari_py.languages.c.tokens import Token, Tokens, Unclear
from opari_py.languages.c.unit import Macro, Unit
from opari_py.languages.site import MAX_NESTING

WRAP_CAN = "; `opari-py wrap` can measure it"

_STRUCTURE = re.compile(r"[;(){}\[\]#]")
_CAPITALS = re.compile(r"[A-Z_][A-Z0-9_]+")
# After a name or a call, these more likely begin a statement than go on with an expression that is used for its effect.
_NEW_STATEMENT = re.compile(r"\s*(?:\{|(?:\+\+|--)\s*[\w(*]|\*(?!=)|::(?<=\s::))|[^\S\n]*\n\s*\(")
_PREFIX_KEYWORDS = frozenset(
    [
        "return",
        "throw",
        "goto",
        "delete",
        "new",
        "sizeof",
        "typename",
        "not",
        "compl",
        "co_await",
        "co_yield",
        "co_return",
        "asm",
        "__asm",
        "__asm__",
        "__extension__",
        "__real__",
        "__imag__",
    ]
)
_INFIX_KEYWORDS = frozenset(["and", "or", "xor", "bitand", "bitor", "and_eq", "or_eq", "xor_eq", "not_eq"])
# What a macro's expansion is: part of a statement, a whole one, or a heading that the next statement completes.
_PART, _WHOLE, _HEADING = "part", "whole", "heading"


class Statements(Tokens):
    # The last statement read ends in a macro from another file, which might hold several.
    ends_in_macro = False

    def next_code(self, position: int) -> Token:
        token = self.next(position)
        while token.text == "#" and (pragma := self.unit.pragmas.get(token.start)) and pragma.is_transparent:
            token = self.next(token.end)
        return token

    def previous_code(self, position: int) -> Token:
        token = self.previous(position)
        while (pragma := self.unit.pragmas.get(token.start)) and pragma.is_transparent:
            token = self.previous(token.start)
        return token

    def skip_directives(self, position: int) -> Token:
        token = self.next(position)
        while token.start in self.unit.pragmas:
            token = self.next(token.end)
        return token

    def bracketed(self, position: int, bracket: str) -> int:
        token = self.next_code(position)
        if token.text != bracket:
            raise self.unexpected(token)
        return self.close(token.start)

    def statement(self, position: int, depth: int = 0, *, is_loop: bool = False) -> int:
        """The end of the statement that begins at `position`."""
        if depth > MAX_NESTING:
            raise Unclear("too-deep", f"statements are nested more than {MAX_NESTING} deep")
        # What merely leads to another statement is looped over, so that long else-if chains need no stack.
        while True:
            token = self.next_code(position)
            position = token.end
            self.ends_in_macro = False
            match token.text:
                case "{":
                    return self.close(token.start)
                case ";":
                    return position
                case "#" if token.start in self.unit.pragmas:
                    if not self.unit.pragmas[token.start].takes_statement:
                        return position
                case "for" | "while" | "switch" | "_Pragma":
                    position, is_loop = self.bracketed(position, "("), is_loop and token.text == "_Pragma"
                case "if":
                    position = self.statement(self._condition(position), depth + 1)
                    following = self.next_code(position)
                    if following.text != "else":
                        return position
                    position = following.end
                case "do":
                    position = self._expect("while", self.statement(position, depth + 1))
                    return self._expect(";", self.bracketed(position, "("))
                case "try" if self.next(position).text == "{":
                    return self._handlers(self.bracketed(position, "{"))
                case "case":
                    position = self._case_label(position)
                case "[" if self.next(position).text == "[":
                    position = self.close(token.start)
                case "" | "#" | "}" | ")" | "]" | "else":
                    raise self.unexpected(token)
                case _ if token.is_word and (colon := self.next(position)).text == ":":
                    position = colon.end
                case _:
                    position, is_complete = self._simple(token, is_loop)
                    if is_complete:
                        return position
                    is_loop = False

    def unexpected(self, token: Token) -> Unclear:
        if token.start in self.unit.includes:
            return Unclear("needs-wrap", f"part of its statement is in an included file{WRAP_CAN}")
        found = {"": "the end of the file", "#": "a directive"}.get(token.text, f"'{token.text}'")
        return Unclear("unbalanced", f"its statement is missing or cut short by {found}")

    def _expect(self, text: str, position: int) -> int:
        token = self.next_code(position)
        if token.text != text:
            raise self.unexpected(token)
        return token.end

    def _condition(self, position: int) -> int:
        while (token := self.next(position)).is_word or token.text == "!":  # constexpr, consteval
            position = token.end
        return position if token.text == "{" else self.bracketed(position, "(")

    def _handlers(self, position: int) -> int:
        while (token := self.next_code(position)).text == "catch":
            position = self.bracketed(self.bracketed(token.end, "("), "{")
        return position

    def _case_label(self, position: int) -> int:
        while (token := self.next(position)).text != ":":
            if token.text in ("", ";"):
                raise self.unexpected(token)
            position = self.close(token.start) if token.text == "(" else token.end
        return token.end

    def _simple(self, head: Token, is_loop: bool) -> tuple[int, bool]:
        """Reads an expression statement or a macro. Returns its end, and whether that ends the statement."""
        if not head.is_word or head.text in _PREFIX_KEYWORDS:
            return self._expression(head.start), True
        following = self.next(head.end)
        has_arguments = following.text == "("
        end = self.close(following.start) if has_arguments else head.end
        after = self.next(end)
        hidden = Unclear("needs-wrap", f"the macro {head.text} hides where its statement ends{WRAP_CAN}")
        if macros := self.unit.macros.get(head.text):
            shape = self._shape(head.text)
            if shape is None or ";" in self.code[head.end : end]:
                raise hidden
            if shape != _PART:
                return (end if macros[0].takes_arguments else head.end), shape == _WHOLE
        elif self.unit.is_raw and is_loop:
            if after.text != "{":
                raise hidden
            return end, False
        is_suspect = has_arguments or bool(_CAPITALS.fullmatch(head.text))
        runs_on = (after.is_word and after.text not in _INFIX_KEYWORDS) or after.text in ("#", "}")
        if self.unit.is_raw and is_suspect and (runs_on or _NEW_STATEMENT.match(self.code, end)):
            raise hidden
        if runs_on and not has_arguments and after.is_word:
            raise Unclear("unbalanced", "a declaration stands where its statement should")
        end = self._expression(end)
        is_foreign_macro = self.unit.is_raw and not macros and bool(_CAPITALS.fullmatch(head.text))
        self.ends_in_macro = is_foreign_macro and after.text == ";"
        return end, True

    def _expression(self, position: int) -> int:
        while match := _STRUCTURE.search(self.code, position):
            start = match.start()
            if match[0] == ";":
                return match.end()
            if match[0] in "([{":
                position = self.close(start)
                if match[0] == "{" and (after := self.next(position)).is_word and after.text not in _INFIX_KEYWORDS:
                    raise Unclear("needs-wrap", f"a macro hides where its statement ends{WRAP_CAN}")
            elif start in self.unit.conditionals.owners:
                position = self.cross(start)
            else:
                raise self.unexpected(Token(match[0], start, match.end()))
        raise self.unexpected(Token("", position, position))

    def _shape(self, name: str) -> str | None:
        """What a macro of this file expands to; None if that is not one of the plain shapes, or depends on `#if`."""
        shapes = self.unit.shapes
        if name not in shapes:
            shapes[name] = _PART  # a macro does not expand inside itself
            try:
                found = {self._shape_of(macro) for macro in self.unit.macros[name]}
            except RecursionError:
                found = {None}
            shapes[name] = found.pop() if len(found) == 1 else None
        return shapes[name]

    def _shape_of(self, macro: Macro) -> str | None:
        body = lex(" " + macro.body.replace("#", " ")).code.rstrip()
        if not body:
            return _PART if macro.takes_arguments else _HEADING
        for shape, text in ((_WHOLE, body), (_HEADING, body + " {}"), (_PART, body + ";")):
            unit = Unit(text, True, Conditionals((), len(text)), macros=self.unit.macros, shapes=self.unit.shapes)
            walker = Statements(unit, {})
            try:
                # An open `if` would take an `else` from the text that follows.
                if walker.statement(0) == len(text) and not walker._takes_else(text):
                    return shape
            except Unclear:
                continue
        return None

    def _takes_else(self, text: str) -> bool:
        unit = Unit(f"{text} else;", True, self.unit.conditionals, macros=self.unit.macros, shapes=self.unit.shapes)
        return Statements(unit, {}).statement(0) > len(text)
