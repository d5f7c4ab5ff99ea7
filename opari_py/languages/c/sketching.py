"""Cuts C and C++ functions into steps. It accepts anything, since raw text need not be balanced."""

import re

from opari_py.languages.c.functions import Functions
from opari_py.languages.site import Span
from opari_py.languages.sketch import Definition, Sketch, Step

_TOKEN = re.compile(r"[\w$\x80-\xff]+|::|[^\s#]")
_LITERAL = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
_LOOPS = ("for", "while", "do")
_CONTROL = (*_LOOPS, "if", "switch", "else")
# Anything deeper is read as a flat list, to stay within Python's stack.
_DEEPEST = 100


def sketch(text: str, code: str, functions: Functions) -> Sketch:
    named = [function for function in functions.all if function.name]
    steps = [step for function in named for step in _Reader(text, code, function.body).read()]
    return Sketch([Definition(function.name, function.body) for function in named], steps)


class _Reader:
    def __init__(self, text: str, code: str, body: Span) -> None:
        self.tokens = list(_TOKEN.finditer(code, *body))
        # `code` has only a quote for a literal, but two calls may differ in nothing else.
        literals = (_LITERAL.match(text, token.start()) if token[0] == '"' else None for token in self.tokens)
        self.words = [(literal or token)[0] for literal, token in zip(literals, self.tokens, strict=True)]
        self.at = 0
        self.steps: list[Step] = []

    def read(self) -> list[Step]:
        while self.peek():
            self.statement(0)
            self.at += self.peek() == "}"
        return sorted(self.steps, key=lambda step: step.span.start)

    def peek(self, ahead: int = 0) -> str:
        return self.words[self.at + ahead] if self.at + ahead < len(self.words) else ""

    def statement(self, depth: int) -> None:
        word = self.peek()
        if word in ("}", ""):
            return
        if depth > _DEEPEST:
            self.at += 1
        elif word == "{":
            self.at += 1
            while self.peek() not in ("}", ""):
                self.statement(depth + 1)
            self.at += self.peek() == "}"
        elif word in _CONTROL:
            condition = self.controlled(depth, ())
            while word == "if" and self.peek() == "else":
                condition = self.controlled(depth, condition)
        else:
            self.simple(depth)

    def controlled(self, depth: int, condition: tuple[str, ...]) -> tuple[str, ...]:
        """Reads a loop or one branch, and returns its head. A bare `else` is known by the condition before it."""
        first, keyword = self.at, self.peek()
        self.at += 2 if (keyword, self.peek(1)) == ("else", "if") else 1
        if self.words[self.at - 1] not in ("do", "else"):
            self.at += self.peek() == "constexpr"
            self.skip_parentheses()
        head = tuple(self.words[first : self.at])
        self.statement(depth + 1)
        if keyword == "do" and self.peek() == "while":
            start, self.at = self.at, self.at + 1
            self.skip_parentheses()
            head += tuple(self.words[start : self.at])
            self.at += self.peek() == ";"
        self.add(head + condition if head == ("else",) else head, first, has_body=True)
        return head

    def skip_parentheses(self) -> None:
        unclosed = 0
        while self.peek() and (unclosed or self.peek() == "("):
            unclosed += (self.peek() == "(") - (self.peek() == ")")
            self.at += 1
            if not unclosed:
                return

    def simple(self, depth: int) -> None:
        """Braces in it, as of a lambda, a `try` or a loop that a macro writes, are its body."""
        first = self.at
        is_label = self.peek() == "case" or self.peek(1) == ":"
        while self.peek() not in ("", "{", "}", ";", *_CONTROL):
            self.at += 1
            if is_label and self.words[self.at - 1] == ":":
                self.add(tuple(self.words[first : self.at]), first)
                return
        words, has_body = tuple(self.words[first : self.at]), self.peek() == "{"
        if has_body:
            self.statement(depth + 1)
        else:
            self.at += self.peek() == ";"
        if any(word[0].isalnum() or word[0] == "_" for word in words):
            self.add(words, first, has_body=has_body)

    def add(self, words: tuple[str, ...], first: int, has_body: bool = False) -> None:
        span = Span(self.tokens[first].start(), self.tokens[self.at - 1].end())
        self.steps.append(Step(words, span, has_body, words[0] in _LOOPS))
