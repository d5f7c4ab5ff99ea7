"""Runs the lark grammar: a directive's text to its words and their arguments."""

import os
from functools import cache
from typing import Any

from opari_py.directives.model import Arguments
from opari_py.resources import cache_folder, shipped

Item = tuple[str, Arguments | None]


class DirectiveSyntaxError(ValueError):
    """The text is no directive. The message says why, and names no place."""


@cache
def _parser() -> Any:
    from lark import Lark

    folder = cache_folder("grammar")
    # lark checks the cached tables against the grammar and its own version.
    tables = os.path.join(folder, "directive.lalr") if folder else False
    grammar = shipped("grammar", "directive.lark")
    return Lark.open(grammar, start="directive", parser="lalr", lexer="basic", keep_all_tokens=True, cache=tables)


def items(text: str) -> list[Item]:
    from lark import Token, UnexpectedCharacters, UnexpectedToken

    try:
        tree = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise DirectiveSyntaxError(f"unexpected {error.char!r}") from None
    except UnexpectedToken as error:
        if error.token.type != "$END":
            raise DirectiveSyntaxError(f"unexpected {str(error.token)!r}") from None
        raise DirectiveSyntaxError("a bracket is not closed" if "RPAR" in error.expected else "it ends early") from None
    return [_item(text, *item.children) for item in tree.children if not isinstance(item, Token)]


def _item(text: str, word: Any, arguments: Any = None) -> Item:
    if arguments is None:
        return str(word), None
    groups = tuple(
        tuple(_source(text, expression.children) for expression in group.children[::2])
        for group in arguments.children[1::2]
    )
    return str(word), Arguments(_source(text, arguments.children)[1:-1].strip(), groups)


def _source(text: str, tokens: list[Any]) -> str:
    return text[tokens[0].start_pos : tokens[-1].end_pos] if tokens else ""
