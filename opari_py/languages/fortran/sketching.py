"""Cuts Fortran into steps. Letter case, blanks, labels, the names of constructs and END statements leave no trace."""

import re

from opari_py.languages.fortran import statements
from opari_py.languages.fortran.items import Item
from opari_py.languages.fortran.outline import Outline
from opari_py.languages.fortran.statements import NAME
from opari_py.languages.site import Span
from opari_py.languages.sketch import Definition, Sketch, Step

_WORD = re.compile(r"[\w$]+|\S")
_CONSTRUCT_NAME = re.compile(rf"{NAME}:(?!:)")
_DO = re.compile(r"do\d*,?")
_BRANCH = re.compile(r"(?:else|elseif\(\)then|case\(\)|casedefault|(?:type|class)is\(\)|classdefault)[\w$]*")
_END_OF_CHOICE = re.compile(r"end(?:if|select)[\w$]*")
_WITHOUT_EFFECT = re.compile(r"continue|contains|end[\w$]*")


def sketch(outline: Outline) -> Sketch:
    definitions = [
        Definition(each.unit.name, Span(outline.item(each.first).start, outline.item(each.lasts[-1]).end))
        for each in outline.units
        if each.lasts and each.unit.heading and not each.unit.is_interface_body
    ]
    steps: list[Step] = []
    # The place in `steps` of the current branch of each open IF and SELECT.
    branches: list[int] = []
    for index, item in outline.statements():
        if index in outline.headings:
            branches.clear()
            continue
        start = name.end() if (name := _CONSTRUCT_NAME.match(item.text)) else 0
        shape, span = statements.skeleton(item.text), Span(item.start, item.end)
        construct = outline.opened.get(index)
        if construct and construct.kind in statements.LOOPS and (keyword := _DO.match(item.text, start)):
            end = item.end if construct.last is None else outline.item(construct.last).end
            steps.append(Step(("do", *_words(outline, item, keyword.end())), Span(item.start, end), True, True))
        elif statements.is_if_then(item.text) or statements.is_select(item.text):
            branches.append(len(steps))
            steps.append(Step(_words(outline, item, start, item.text.rindex(")") + 1), span, has_body=True))
        elif branches and (_BRANCH.fullmatch(shape) or _END_OF_CHOICE.fullmatch(shape)):
            ended = steps[place := branches.pop()]
            steps[place] = ended._replace(span=Span(ended.span.start, item.start))
            if not shape.startswith("end"):
                # A bare ELSE is known by the condition before it.
                condition = _words(outline, item, item.text.find("("), item.text.rfind(")") + 1)
                branches.append(len(steps))
                steps.append(Step(("else", *(condition if "(" in shape else ended.words)), span, has_body=True))
        elif (action := statements.action_start(item.text)) and "=" not in statements.skeleton(item.text[:action]):
            steps.append(Step(_words(outline, item, 0, action), span, has_body=True))
            steps.append(Step(_words(outline, item, action), span))
        elif not _WITHOUT_EFFECT.fullmatch(shape):
            steps.append(Step(_words(outline, item, start), span))
    return Sketch(definitions, steps)


def _words(outline: Outline, item: Item, start: int, stop: int | None = None) -> tuple[str, ...]:
    return tuple(_WORD.findall(item.as_written(outline.source, start, stop).lower()))
