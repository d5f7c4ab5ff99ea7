"""Where a C or C++ statement ends, as far as plain text tells."""

import re

from opari_py.equivalence.reading import Reading

_TOKEN = re.compile(r"\s*+(\w++|::|.|\Z)")
_BRACKET = re.compile(r"[(\[{}\])]")
_BRACKET_OR_END = re.compile(r"[(\[{}\]);]")
_MAX_DEPTH = 200


class _Unknown(Exception):
    """A macro, or code that does not parse, stands in the way."""


class CStatements:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.code = reading.code
        self.closings: dict[int, int] = {}

    def end_of(self, start: int) -> int | None:
        """None if that depends on a macro."""
        try:
            return self._statement(start, 0)
        except _Unknown:
            return None

    def _token(self, position: int) -> tuple[str, int]:
        match = _TOKEN.match(self.code, position)
        assert match
        return match[1], match.end()

    def _statement(self, position: int, depth: int) -> int:
        word, after = self._token(position)
        if depth > _MAX_DEPTH or word in self.reading.macros:
            raise _Unknown
        if word == "{":
            return self._group(position)
        if word in ("for", "while", "switch"):
            return self._statement(self._group(after), depth + 1)
        if word == "if":
            keyword, after_keyword = self._token(after)
            end = self._statement(self._group(after_keyword if keyword == "constexpr" else after), depth + 1)
            following, after_else = self._token(end)
            return self._statement(after_else, depth + 1) if following == "else" else end
        if word == "do":
            return self._expression(self._statement(after, depth + 1))
        if word == "try":
            end = self._group(after)
            while (handler := self._token(end))[0] == "catch":
                end = self._group(self._group(handler[1]))
            return end
        following, after_following = self._token(after)
        if word == following == "[":  # an attribute
            return self._statement(self._group(position), depth + 1)
        if following == ":":
            return self._statement(after_following, depth + 1)
        if following == "(":
            following = self._token(self._group(after))[0]
        # No expression goes on like this, so the word is a macro that ends a statement or begins one.
        if word.isidentifier() and (following.isidentifier() or following == "{"):
            raise _Unknown
        return self._expression(position)

    def _expression(self, position: int) -> int:
        while (match := _BRACKET_OR_END.search(self.code, position)) and match[0] in "([{":
            position = self._group(match.start())
        if not match or match[0] != ";":
            raise _Unknown
        return match.end()

    def _group(self, position: int) -> int:
        """Past the brackets that open next."""
        bracket, position = self._token(position)
        first = position - 1
        if bracket not in ("(", "[", "{"):
            raise _Unknown
        open_at = [first]
        while first not in self.closings:
            if not (match := _BRACKET.search(self.code, position)):
                raise _Unknown
            position = match.end()
            if match[0] in "([{":
                open_at.append(match.start())
            else:
                self.closings[open_at.pop()] = position
        return self.closings[first]
