"""A file's code without its layout, comments and directives, in a form that two versions can be compared in."""

from typing import NamedTuple

from opari_py.languages.site import Span


class Step(NamedTuple):
    """A statement. One that has a body, such as a loop or a branch, has only its head in `words`, and all in `span`."""

    words: tuple[str, ...]
    span: Span
    has_body: bool = False
    is_loop: bool = False


class Definition(NamedTuple):
    """A function, with its name as descriptors give it."""

    name: str
    span: Span


class Sketch(NamedTuple):
    """Both are in the order of their starts."""

    definitions: list[Definition]
    steps: list[Step]
