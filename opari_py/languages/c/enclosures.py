"""Code in which no probe may stand, though no directive around it says so."""

import re
from collections import defaultdict
from collections.abc import Iterator

from opari_py.directives import Directive
from opari_py.languages.c.functions import Function, Functions
from opari_py.languages.c.unit import Unit
from opari_py.languages.reaching import reachable
from opari_py.languages.site import Span

_RESTRICTED = (re.compile(r"(const(?<!\wconst)(?:expr|eval))\b"), re.compile(r"(__(?<!\w__)(?:device|global)__)\b"))
_CALLED = re.compile(r"(?<!\w)(\w++)\s*+[(<]")
_WORD = re.compile(r"\w+")
_NAMED_LAMBDA = re.compile(r"(?<!\w)(\w++)\s*+=\s*+\[[^;{}]{0,400}\{")


def restricted_functions(unit: Unit, functions: Functions) -> Iterator[tuple[Span, str]]:
    for word in (word for pattern in _RESTRICTED for word in pattern.finditer(unit.code)):
        function = functions.at(word.start())
        if function and word.start() < function.body.start:
            yield function.body, f"no probe may stand in a {word[1]} function"
    names = {
        name for start, each in _directives(unit) if each.name == "declare simd" for name in _declared(unit, start)
    }
    for function in functions.all if names else ():
        if function.short_name in names:
            yield function.body, "no probe may stand in a 'declare simd' function"


def device_code(unit: Unit, functions: Functions, regions: list[Span], lambdas: list[Function]) -> list[Span]:
    """The bodies of functions that may run on a device: those declared so, and all that `regions` or they call."""
    declared_spans, names = _declared_for_device(unit)
    if not (regions or declared_spans or names):
        return []
    names |= {each.argument.text for _, each in _directives(unit) if each.name == "declare variant" and each.argument}
    by_name = defaultdict(list)
    implicit = set()
    for function in (*functions.all, *lambdas):
        name = function.short_name.lstrip("~")
        by_name[name].append(function.body)
        if name.startswith("operator"):  # called without being named
            names.add(name)
        elif function.name.replace("~", "").endswith(f"{name}::{name}"):
            implicit.add(name)

    def called_in(*spans: Span) -> Iterator[str]:
        for span in spans:
            words = set(_WORD.findall(unit.code, *span))
            yield from (*_CALLED.findall(unit.code, *span), *(implicit & words), *macro_expansion_words(unit, words))

    names = reachable((*names, *called_in(*regions, *declared_spans)), lambda name: called_in(*by_name[name]))
    return [*declared_spans, *(body for name in names for body in by_name[name])]


def named_lambdas(unit: Unit) -> Iterator[tuple[str, int]]:
    """The variable and the opening brace of each `name = [...] {`."""
    return ((match[1], match.end() - 1) for match in _NAMED_LAMBDA.finditer(unit.code))


def macro_expansion_words(unit: Unit, names: set[str]) -> set[str]:
    """Every word that the file's own macros among `names` may expand to."""

    def words_of(name: str) -> list[str]:
        return [word for macro in unit.macros.get(name, ()) for word in _WORD.findall(macro.body)]

    return reachable((word for name in names for word in words_of(name)), words_of)


def _directives(unit: Unit) -> Iterator[tuple[int, Directive]]:
    return ((start, directive) for start, pragma in unit.pragmas.items() for directive in pragma.directives)


def _declared(unit: Unit, start: int) -> list[str]:
    """The names that may be that of the function declared after `start`."""
    heading = re.compile(r"[^;{]{0,4000}").match(unit.code, start)
    return _CALLED.findall(heading[0]) if heading else []


def _declared_for_device(unit: Unit) -> tuple[list[Span], set[str]]:
    spans: list[Span] = []
    names: set[str] = set()
    open_at: list[int] = []
    for start, directive in _directives(unit):
        if not directive.name.endswith("declare target") and (directive.api, directive.name) != ("acc", "routine"):
            continue
        lists = [*filter(None, [directive.argument]), *directive.arguments_of("to", "enter")]
        if directive.is_end:
            spans += [Span(open_at.pop(), start)] if open_at else []
        elif lists:
            names |= {item.rpartition("::")[2] for arguments in lists for item in arguments.groups[-1]}
        elif directive.api == "acc" or unit.pragmas[start].form.name == "ATTRIBUTE":
            names.update(_declared(unit, start))
        elif not directive.has_clause("link", "local"):
            open_at.append(start)
    return [*spans, *(Span(start, len(unit.code)) for start in open_at)], names
