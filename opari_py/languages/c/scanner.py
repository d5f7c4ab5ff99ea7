"""Makes a site of each directive and lock call."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from opari_py.directives import Association, Trait, routine_call
from opari_py.directives.table import directive_rows
from opari_py.languages.c.blocks import find_block
from opari_py.languages.c.enclosures import device_code, macro_expansion_words, named_lambdas, restricted_functions
from opari_py.languages.c.functions import Function, Functions
from opari_py.languages.c.pragmas import Pragma
from opari_py.languages.c.statements import WRAP_CAN, Statements
from opari_py.languages.c.tokens import Token, Unclear
from opari_py.languages.c.unit import read_unit
from opari_py.languages.site import Form, Obstacle, Scan, Site, Span
from opari_py.languages.source_file import SourceFile

_LOCK_CALL = re.compile(r"omp_(?<![\w$]omp_)\w*lock\w*(?=\s*\()")
_CONTROL_KEYWORDS = ("if", "for", "while", "switch", "constexpr")
_SEALING_WORDS = frozenset(("target", "teams", "simd", "loop", "atomic", "distribute", "acc", "collapse", "tile"))


class Scanner:
    def __init__(self, text: str, *, preprocessed: bool, system_headers: frozenset[str] = frozenset()) -> None:
        self.text = text
        self.unit = unit = read_unit(text, preprocessed=preprocessed, system_headers=system_headers)
        routines = directive_rows("routine")
        self.calls = [match for match in _LOCK_CALL.finditer(unit.code) if match[0] in routines]
        self.starts = sorted((*unit.pragmas, *(call.start() for call in self.calls)))

    @cached_property
    def functions(self) -> Functions:
        return Functions(self.unit)

    def scan(self) -> Scan:
        sites = [site for pragma in self.unit.pragmas.values() for site in self.directive_sites(pragma)]
        sites += filter(None, map(self.call_site, self.calls))
        sites.sort(key=lambda site: site.span.start)
        if sites:
            self.mark_restricted(sites)

        def source_file() -> SourceFile:
            from opari_py.languages.c.source_file import CSourceFile

            return CSourceFile(self.text, self.unit, self.functions)

        return Scan(tuple(sites), self.unit.markers, self.branches(sites), self.unit.warnings, source_file)

    def holds_sites(self, span: Span) -> bool:
        return bisect_left(self.starts, span.end) > bisect_left(self.starts, span.start)

    def directive_sites(self, pragma: Pragma) -> Iterator[Site]:
        function = self.functions.around(pragma.span.start)
        for number, directive in enumerate(pragma.directives):
            if directive.is_end:
                continue
            name, overload = (function.name, self.functions.overload(function)) if function else ("", "")
            site = Site(directive, pragma.span, name, pragma.form, obstacle=pragma.obstacle, overload=overload)
            if number:
                site = replace(site, enclosure="no probe may stand inside an attribute")
            elif not pragma.is_alone:
                site = replace(site, opacity="its attribute holds more than this directive")
            if directive.is_executable and not function:
                site = replace(site, obstacle=Obstacle("needs-wrap", f"it stands outside any function{WRAP_CAN}"))
            elif not directive.leaves:
                with suppress(Unclear):  # it may have no statement at all
                    site = self.with_block(site) if function else site
            else:
                try:
                    site = self.place(site, pragma)
                except Unclear as error:
                    site = replace(site, obstacle=Obstacle(*error.args))
            yield site

    def place(self, site: Site, pragma: Pragma) -> Site:
        if pragma.takes_statement:
            return self.with_block(site)
        if not site.directive.is_executable or site.directive.leaves[0].probes == "none":
            return site
        walker = Statements.at(self.unit, site.span.start)
        following = walker.next_code(site.span.end)
        if site.form is Form.ATTRIBUTE and following.text == ";":
            return replace(site, span=Span(site.span.start, following.end))
        position = self.position_of(walker, site.span.start)
        if site.directive.api != "pomp":
            # After a macro, the compiler would refuse it if it were not in a list of statements.
            if position not in ("list", "after macro") or following.text == "else":
                raise Unclear("misplaced", "a stand-alone directive must stand in a compound statement")
        elif position == "expression" or self.continues_statement(walker, following):
            raise Unclear("misplaced", "it stands in the middle of a statement")
        elif position != "list" and following.text != "}":
            return self.with_block(site)
        return site

    def with_block(self, site: Site) -> Site:
        block = find_block(self.unit, site.directive, site.span, holds_sites=self.holds_sites)
        place = self.unit.conditionals.place
        opacity = "its statement is a macro, which may hold several" if block.ends_in_macro else None
        return replace(
            site,
            block=block.span,
            loop_bodies=block.loop_bodies,
            has_heavy_iterations=block.has_heavy_iterations,
            opacity=site.opacity or opacity,
            is_conditional=place(site.span.start) != place(block.span.end),
        )

    def position_of(self, walker: Statements, offset: int) -> str:
        """Whether `offset` is in a `list` of statements, the `body` of one, `after macro` or in an `expression`."""
        token = walker.previous_code(offset)
        if pragma := self.unit.pragmas.get(token.start):
            is_body = pragma.takes_statement and pragma.directives[-1].association is not Association.SEPARATOR
            return "body" if is_body else "list"
        if token.text == ":":
            label = walker.previous(walker.previous(token.start).start)
            return "body" if label.text in (")", "else", "do") else "list"
        if token.text in (";", "{", "}", "#"):
            return "list"
        if token.text in ("else", "do"):
            return "body"
        if token.text == ")":
            word = walker.previous(max(walker.open(token.start), 0))
            return "body" if word.text in _CONTROL_KEYWORDS else "after macro"
        return "after macro" if token.text.isupper() else "expression"

    def continues_statement(self, walker: Statements, token: Token) -> bool:
        if token.text == "while":  # of a do, if no body follows
            return walker.next(walker.bracketed(token.end, "(")).text == ";"
        return token.text in ("else", "catch")

    def call_site(self, call: re.Match[str]) -> Site | None:
        if not (function := self.functions.around(call.start())):
            return None
        walker = Statements.at(self.unit, call.start())
        start = call.start()
        before = walker.previous(start)
        if before.text == "::":
            start, before = before.start, walker.previous(before.start)
        is_member = before.text == "." or self.unit.code.endswith("->", 0, before.end)
        if is_member or (before.is_word and before.text not in ("return", "else", "do") and not before.text.isupper()):
            return None
        overload = self.functions.overload(function)
        site = Site(routine_call(call[0]), Span(start, call.end()), function.name, Form.CALL, overload=overload)
        try:
            end = walker.bracketed(call.end(), "(")
        except Unclear as error:
            return replace(site, obstacle=Obstacle(*error.args))
        following = walker.next(end)
        is_statement = (
            following.text == ";" and before.text != ":" and self.position_of(walker, start) in ("list", "body")
        )
        enclosing_call = self.enclosing_call(walker, start, function)
        if is_statement and enclosing_call is None:
            site = replace(site, span=Span(start, following.end))
        else:
            site = replace(site, span=Span(start, end), hints=frozenset({"expression"}))
        is_split = self.unit.conditionals.place(start) != self.unit.conditionals.place(site.span.end)
        if is_split or (self.unit.is_raw and enclosing_call and enclosing_call not in (*_CONTROL_KEYWORDS, "return")):
            return replace(site, obstacle=Obstacle("needs-wrap", f"it may be the argument of a macro{WRAP_CAN}"))
        return site

    def enclosing_call(self, walker: Statements, offset: int, function: Function) -> str | None:
        """The word before the outermost `(` that is open at `offset`, looking back to the last brace."""
        code = self.unit.code
        limit = max(offset - 2000, function.body.start)
        depth, word = 0, None
        for index in range(offset - 1, max(code.rfind("{", limit, offset), code.rfind("}", limit, offset), limit), -1):
            depth += (code[index] == ")") - (code[index] == "(")
            if depth < 0:
                token = walker.previous(index)
                if word is None or (token.is_word and token.text not in _CONTROL_KEYWORDS):
                    word = token.text if token.is_word else ""
                depth = 0
        return word

    def mark_restricted(self, sites: list[Site]) -> None:
        starts = [site.span.start for site in sites]

        def within(span: Span) -> range:
            return range(bisect_left(starts, span.start), bisect_left(starts, span.end))

        regions = [site.block for site in sites if site.block and Trait.DEVICE in site.directive.traits]
        for span, words in self.macro_directives():
            regions += [span] if {"target", "acc"} & words else []
            obstacle = Obstacle("needs-wrap", f"it stands inside a directive that a macro writes{WRAP_CAN}")
            for index in within(span):
                sites[index] = replace(sites[index], obstacle=obstacle)
        lambdas = list(self.lambdas()) if regions else []
        reason = "no probe may stand in a function that may run on a device"
        on_device = ((span, reason) for span in device_code(self.unit, self.functions, regions, lambdas))
        for span, reason in [*restricted_functions(self.unit, self.functions), *on_device]:
            for index in within(span):
                sites[index] = replace(sites[index], enclosure=sites[index].enclosure or reason)

    def lambdas(self) -> Iterator[Function]:
        for name, opening in named_lambdas(self.unit):
            with suppress(Unclear):
                body = Span(opening, Statements.at(self.unit, opening).close(opening))
                yield Function((), f"{name}()", body, body)

    def macro_directives(self) -> Iterator[tuple[Span, set[str]]]:
        """The statements after this file's macros that may write a directive with no room for probes."""
        if not any("_Pragma" in macro.body for macros in self.unit.macros.values() for macro in macros):
            return
        expansions = {name: macro_expansion_words(self.unit, {name}) for name in self.unit.macros}
        names = "|".join(name for name, words in expansions.items() if "_Pragma" in words)
        for use in re.finditer(rf"\b(?:{names})\b", self.unit.code):
            walker = Statements.at(self.unit, use.start())
            function = self.functions.at(use.start())
            end = function.body.end if function else use.end()
            words = set(expansions[use[0]])
            with suppress(Unclear):
                if self.unit.macros[use[0]][0].takes_arguments:
                    words |= set(re.findall(r"\w+", self.unit.code[use.end() : walker.bracketed(use.end(), "(")]))
                end = walker.statement(use.start())
            if words & _SEALING_WORDS:
                yield Span(use.end(), end), words

    def branches(self, sites: list[Site]) -> tuple[Span, ...]:
        offsets = {offset for site in sites for span in (site.span, *site.loop_bodies) for offset in span}
        edits = sorted(offsets | {site.end for site in sites})
        branches: list[Span] = []
        for conditional in self.unit.conditionals.all:
            span = conditional.span
            if bisect_left(edits, span.end) > bisect_right(edits, span.start):
                branches += conditional.to_branch_ends()
        return tuple(branches)
