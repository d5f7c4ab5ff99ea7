"""What C and C++ code reads, writes and calls."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

from opari_py.advice.source.listing import SiteListing
from opari_py.languages.c.source_file import CSourceFile
from opari_py.languages.c.unit import Macro
from opari_py.languages.reaching import reachable
from opari_py.languages.site import Span
from opari_py.languages.source_file import names_in
from opari_py.tuning.code import c_tokens, libraries
from opari_py.tuning.code.c_declarations import STATEMENT_WORDS, CDeclarations, NumberTypes, is_type_word
from opari_py.tuning.code.c_tokens import Token, closing, expression_end, joined, listed_in
from opari_py.tuning.code.model import Access, Argument, Call, Code, Effects, Routine, Variable

_ASSIGNMENTS = frozenset(("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="))
_DECLARATOR = re.compile(r"[\w$]+\s*((?:\[[^]]*\]\s*)*)")
_ADDRESS = re.compile(r"&[\s(]*([\w$]+)\b(?!\s*\[)")
_LAMBDA = re.compile(r"(?:[=(,{]|\breturn)\s*(\[)[^][]*\]\s*(?:\([^{};]*)?\{")
_INITIALISED = re.compile(r"([\w$]+)\s*[={(](?!\s*(?:0|NULL|nullptr)\s*[;,])")
_NOT_CALLED = re.compile(r"\b(\w+)\b(?!\s*\()")
_STEPS = ("++", "--")
_JUMPS = ("return", "break", "continue", "goto", "throw")
_STREAMS = ("cout", "cerr", "clog", "cin")
_ASSEMBLER = ("asm", "__asm__", "__asm")
_NOT_READ = (*_ASSEMBLER, "new", "delete", "this")
# It only keeps the compiler from dropping a loop.
_IDLE_ASSEMBLER = re.compile(r'_*asm_*\s*(?:_*volatile_*\s*)?\(\s*"(?:nop|pause)?"\s*[:)]')
_ANYWHERE = Variable("what an expression points to")


@dataclass(slots=True)
class CProject:
    """What all the project's files declare, since any of them may be included."""

    macros: Mapping[str, Sequence[Macro]]
    types: NumberTypes
    globals: dict[str, list[Variable]] = field(default_factory=dict)
    functions: set[str] = field(default_factory=set)


class CCode(Code):
    file: CSourceFile

    def __init__(self, listing: SiteListing, project: CProject) -> None:
        super().__init__(listing)
        self.macros = {**project.macros, **self.file.unit.macros}
        self._project = project
        self.declarations = CDeclarations(self.name, self.file, project.types)
        self.globals = [each for each in self.declarations.at.values() if each.declared_at is None]

    @cached_property
    def routines(self) -> list[Routine]:
        declared = self.declarations.at
        return [
            Routine(
                each.short_name,
                each.span,
                each.body,
                tuple(variable for at, variable in declared.items() if each.span.start <= at < each.body.start),
            )
            for each in self.file.definitions.all
            if each.name and "(" in each.heading
        ]

    @cached_property
    def addressed(self) -> set[str]:
        """The names that a `&` may take the address of."""
        code = self.file.unit.code
        marks = (
            mark for mark in _ADDRESS.finditer(code) if not _is_operand(code[max(mark.start() - 40, 0) : mark.start()])
        )
        return {mark[1] for mark in marks}

    @cached_property
    def lambdas(self) -> list[Span]:
        """Each from its list of captures to the end of its body."""
        code, spans = self.file.unit.code, []
        for head in _LAMBDA.finditer(code):
            routine = self.routine_at(head.start())
            body = c_tokens.tokens_of(code, Span(head.end() - 1, routine.span.end if routine else len(code)))
            spans.append(Span(head.start(1), body[closing(body, 0)].offset + 1))
        return spans

    def has_other_name(self, variable: Variable, routine: Routine) -> bool:
        """Whether a reference or a lambda of the routine may reach its variable."""
        around = (each for each in self.lambdas if routine.body.holds(each.start))
        capturing = (each for each in around if not each.holds(variable.declared_at or 0))
        captured = (each for each in capturing if "&" in self.file.code(each).partition("]")[0])
        is_bound = re.search(rf"&\s*[\w$]+\s*[=({{]\s*{variable.name}\s*[;,)}}]", self.file.code(routine.body))
        return bool(is_bound) or any(variable.name in self.file.names_used(each) for each in captured)

    @cached_property
    def initialised_globals(self) -> set[str]:
        """Those that start with another value than a null pointer."""
        declared = (at for at, each in self.declarations.at.items() if each.declared_at is None)
        return {found[1] for at in declared if (found := _INITIALISED.match(self.file.unit.code, at))}

    @cached_property
    def indirect_names(self) -> set[str]:
        operators = {each.name for each in self.routines if each.name.startswith("operator")}
        return operators.union(_NOT_CALLED.findall(self.file.unit.code))

    def variable(self, name: str, offset: int) -> Variable:
        if local := self.declarations.local(name, offset):
            return local
        if name in self.macros and c_tokens.is_constant(self.macros[name], self.macros):
            is_integer = not any(re.search(r"\.|\d[eE]", each.body) for each in self.macros[name])
            return Variable(name, is_known=True, is_constant=True, is_number=True, is_integer=is_integer)
        if libraries.CONSTANTS.fullmatch(name):
            return Variable(name, is_known=True, is_constant=True)
        found = [each for each in self.globals if each.name == name] or self._project.globals.get(name, [])
        # A struct's members are among these, so namesakes may differ.
        shapes = {(each.rank, each.is_pointer, each.is_reference, each.is_number, each.is_integer) for each in found}
        return found[0] if len(shapes) == 1 else Variable(name)

    def names_behind(self, expression: str) -> set[str]:
        def in_macro(name: str) -> set[str]:
            return names_in(" ".join(each.body for each in self.macros.get(name, ())))

        return reachable(names_in(expression), in_macro)

    def spelt_out(self, statement: str) -> str:
        tokens = c_tokens.expanded(c_tokens.tokens_of(statement, Span(0, len(statement))), self.macros)
        return joined(tokens, range(len(tokens)))

    def extent(self, offset: int) -> str:
        """What stands in the brackets after the name that is declared there, with a `*` between dimensions."""
        declarator = _DECLARATOR.match(self.file.unit.code, offset)
        return "*".join(re.findall(r"\[\s*([^]]*?)\s*\]", declarator[1])) if declarator else ""

    def has_constant_size(self, array: Variable) -> bool:
        return array.declared_at is None or self.is_constant(self.extent(array.declared_at), array.declared_at)

    def has_constructor(self, type_name: str) -> bool:
        """Or a destructor, with a body in the project."""
        return not self._project.functions.isdisjoint((type_name, f"~{type_name}"))

    def returns_fraction(self, function: Routine) -> bool:
        return self._project.types.has_fraction(self._before_parameters(function))

    def returns_unsigned(self, function: Routine) -> bool:
        return self._project.types.is_unsigned(self._before_parameters(function))

    def _before_parameters(self, function: Routine) -> set[str]:
        return names_in(self.file.code(Span(function.span.start, function.body.start)).partition("(")[0])

    def is_named_constant(self, name: str, offset: int) -> bool:
        variable, enumerator = self.variable(name, offset), rf"\benum\b[^;{{]*\{{[^}}]*\b{name}\b"
        return variable.is_constant or (
            variable.declared_at is None and bool(re.search(enumerator, self.file.unit.code))
        )

    def _read(self, span: Span) -> Effects:
        tokens = c_tokens.expanded(c_tokens.tokens_of(self.file.unit.code, span), self.macros)
        effects = _Reader(self, tokens).read()
        if any(map(span.holds, self.file.unit.includes)):
            effects.unclear.append("it includes a file")
        return effects


def _is_operand(before: str) -> bool:
    """After a bracket, which may close a cast, one cannot tell."""
    return bool(re.search(r"(?:[\w\]]\s*|&)\Z", before)) and not re.search(r"\breturn\s*\Z", before)


class _Reader:
    def __init__(self, code: CCode, tokens: list[Token]) -> None:
        self.code, self.tokens = code, tokens
        self.effects = Effects()
        # The assignments and steps whose target has been found.
        self.explained: set[int] = set()

    def text(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def read(self) -> Effects:
        effects = self.effects
        for index, token in enumerate(self.tokens):
            if self.follows_computed_address(index):
                effects.accesses.append(Access(_ANYWHERE, token.offset, subscripts=None, hops=2))
            if token.text == ">>" and self.names_stream(index - 1):
                effects.unclear.append("it reads from a stream")
            elif token.text == "=" and self.text(index - 2) == "." and self.text(index - 3) in ("{", ","):
                self.explained.add(index)  # It names a member in an initialiser.
            elif token.text in _ASSEMBLER and _IDLE_ASSEMBLER.match(self.code.listing.text, token.offset):
                continue
            elif token.text in _JUMPS:
                effects.jumps.append((token.text, token.offset))
            elif token.text in _STREAMS:
                effects.calls.append(Call("printf", token.offset))
            elif token.text in _NOT_READ:
                effects.unclear.append(f"it uses '{token.text}'")
            elif token.text == "(" and (self.text(index - 1) == "]" or self.is_call_through_pointer(index)):
                effects.unclear.append("it holds a lambda, or calls through a pointer")
            elif self.names_something(index):
                self.name(index)
        changing = (index for index, token in enumerate(self.tokens) if token.text in (*_ASSIGNMENTS, *_STEPS))
        if not self.explained.issuperset(changing):
            effects.unclear.append("it assigns to something that is no plain variable or element")
        return effects

    def follows_computed_address(self, index: int) -> bool:
        """As in `*(p + 1)`, `((float *)p)[i]` and `row(k)[i]`. `access` sees to a mere name in brackets."""
        text, before, after = self.text(index), self.text(index - 1), self.text(index + 1)
        if text == "*":
            is_call = self.text(index + 2) == "(" and self.tokens[index + 1].is_name
            return (after == "(" or is_call) and self.is_prefix(index)
        is_member = after == "->" or (after == "." and self.text(index + 3) != "(")
        if text != ")" or not (after == "[" or is_member) or before == "*":
            return False
        offset = self.tokens[index - 1].offset
        is_bracketed = self.text(index - 2) == "(" and self.is_prefix(index - 2)
        is_plain = is_bracketed and self.code.variable(before, offset).is_number
        return not (is_plain or offset in self.code.declarations.at)

    def names_stream(self, index: int) -> bool:
        token = self.tokens[index]
        return token.text in _STREAMS or (token.is_name and self.code.variable(token.text, token.offset).is_stream)

    def is_call_through_pointer(self, opening: int) -> bool:
        """As in `(*action)(i)`."""
        is_dereference = self.text(opening + 1) == "*" and self.text(opening - 1) not in ("if", "while")
        return is_dereference and self.text(closing(self.tokens, opening) + 1) == "("

    def names_something(self, index: int) -> bool:
        token = self.tokens[index]
        is_word = token.text in STATEMENT_WORDS or is_type_word(token)
        is_part = self.text(index - 1) in (".", "->", "goto", "struct", *_ASSEMBLER) or self.text(index + 1) == "::"
        return token.is_name and not (is_word or is_part or token.offset in self.code.declarations.type_words)

    def name(self, index: int) -> None:
        token, code = self.tokens[index], self.code
        if (declared := code.declarations.at.get(token.offset)) and declared.name == token.text:
            self.declaration(declared, index)
        elif token.text in code.macros and not code.variable(token.text, token.offset).is_constant:
            self.effects.unclear.append(f"the macro {token.text} cannot be expanded with certainty")
        elif self.text(index + 1) == "(":
            self.effects.calls.append(Call(token.text, token.offset, self.arguments(index + 1)))
        else:
            self.access(index)

    def declaration(self, variable: Variable, index: int) -> None:
        if self.code.has_constructor(self.text(index - 1)):
            self.effects.unclear.append(f"it runs the constructor of {self.text(index - 1)}")
        after = index + 1 + (variable.is_pointer and variable.rank > 0 and self.text(index + 1) == ")")
        while self.text(after) == "[":
            after = closing(self.tokens, after) + 1
        if self.text(after) in ("=", ":", "(", "{"):
            self.explained.add(after)
            is_list = self.text(after) in ("(", "{")
            end = closing(self.tokens, after) if is_list else expression_end(self.tokens, after + 1)
            value = joined(self.tokens, range(after + 1, end))
            self.effects.accesses.append(Access(variable, self.tokens[index].offset, False, True, value=value))

    def access(self, index: int) -> None:
        access, end = self.designator(index)
        if access.variable.is_constant:
            return
        if access.variable.is_stream:
            self.effects.accesses.append(replace(access, writes=True))
            if access.variable.is_reference:
                self.effects.calls.append(Call("printf", access.offset))
        if self.text(end) in (".", "->"):
            method = self.tokens[end + 1]
            self.effects.calls.append(Call(method.text, method.offset, self.arguments(end + 2), access))
            self.effects.accesses.append(replace(access, subscripts=None))
            if access.variable.is_container and method.text not in ("size", "empty"):
                self.effects.accesses.append(replace(access, subscripts=None, hops=1))
            return
        if self.reads_any_element(access, index, end):
            hops = access.hops or int(access.variable.is_pointer or access.variable.is_container)
            self.effects.accesses.append(replace(access, subscripts=None, hops=hops))
        first = index
        # Brackets that a macro has put around it.
        while self.text(first - 1) == "(" and self.text(end) == ")" and self.is_prefix(first - 1):
            first, end = first - 1, end + 1
        if self.text(end) in ("[", "->", ".") and first < index:
            self.effects.accesses.append(replace(access, subscripts=None, hops=access.hops + 1))
        is_stepped = self.text(end) in _STEPS
        if is_stepped:
            self.explained.add(end)
        if self.text(first - 1) in _STEPS and self.text(first - 2) == "*" and self.is_prefix(first - 2):
            is_stepped, first, end = True, first - 1, end - 1
            self.explained.add(first)
        while self.text(first - 1) == "*" and self.is_prefix(first - 1):
            # In `*p++`, the step is the pointer's.
            self.effects.accesses.append(replace(access, writes=is_stepped))
            end, is_stepped = end + is_stepped, False
            access, first = replace(access, subscripts=None, hops=access.hops + 1), first - 1
        if self.text(first - 1) == "(" and self.text(end) == ")" and self.text(end + 1) in (*_ASSIGNMENTS, *_STEPS):
            end += self.is_prefix(first - 1)
        if self.text(end) == "=":
            value = joined(self.tokens, range(end + 1, expression_end(self.tokens, end + 1)))
            access = replace(access, reads=self.may_be_skipped(first), writes=True, value=value)
        elif self.text(end) in (*_ASSIGNMENTS, *_STEPS) or self.text(first - 1) in _STEPS:
            access = replace(access, writes=True)
        self.explained.update((end, first - 1) if self.text(first - 1) in _STEPS else (end,))
        self.effects.accesses.append(access)
        if access.hops:
            self.effects.accesses.append(Access(access.variable, access.offset))

    def reads_any_element(self, access: Access, index: int, end: int) -> bool:
        """A whole container is copied or walked, a stream prints a string, and an address leads to the neighbours."""
        if not access.subscripts:
            return access.variable.is_container or (access.variable.is_pointer and self.text(index - 1) == "<<")
        is_moved = self.text(end) in ("+", "-") or (self.text(end), self.text(end + 1)) == (")", "[")
        return is_moved and self.text(index - 1) == "&" and self.is_prefix(index - 1)

    def may_be_skipped(self, index: int) -> bool:
        """Whether the assignment there is in a macro's branch, or follows a `&&`, `||` or `?` of its expression."""
        offset = self.tokens[index].offset
        of_same_macro = takewhile(
            lambda token: token.offset == offset, map(self.tokens.__getitem__, range(index, -1, -1))
        )
        if any(token.text in ("if", "for", "while", "switch") for token in of_same_macro):
            return True
        if self.text(index - 1) not in ("(", "?"):
            return False
        statement = takewhile(lambda text: text not in (";", "{", "}"), map(self.text, range(index, -1, -1)))
        return any(text in ("&&", "||", "?") for text in statement)

    def designator(self, index: int) -> tuple[Access, int]:
        """The variable with its subscripts and members, and the index after them. It stops before a method."""
        token, index = self.tokens[index], index + 1
        variable = self.code.variable(token.text, token.offset)
        subscripts: list[str] = []
        member = ""
        hops, dimensions = 0, variable.rank + (variable.is_pointer and variable.rank > 0)
        while self.text(index) in ("[", ".", "->"):
            if self.text(index) == "[":
                end = closing(self.tokens, index)
                subscripts.append(joined(self.tokens, range(index + 1, end)))
                is_first_of_pointer = variable.is_pointer and len(subscripts) == 1
                if variable.is_container and len(subscripts) > variable.rank and not member:
                    hops = 1
                elif variable.is_pointer or variable.rank:
                    hops += is_first_of_pointer or len(subscripts) > dimensions
                else:  # Another class's subscript may lead anywhere.
                    hops += 2
                index = end + 1
            elif self.text(index + 2) == "(":
                break
            else:
                member += self.text(index) + self.text(index + 1)
                hops, dimensions, index = hops + (self.text(index) == "->"), 0, index + 2
        return Access(variable, token.offset, subscripts=tuple(subscripts), hops=hops, member=member), index

    def arguments(self, opening: int) -> tuple[Argument, ...]:
        arguments = []
        for part in listed_in(self.tokens, opening):
            is_address = self.text(part.start) == "&"
            first, target = part.start + is_address, None
            if first < part.stop and self.names_something(first) and self.text(first + 1) != "(":
                access, end = self.designator(first)
                is_offset = self.text(end) in ("+", "-") and not access.variable.is_scalar
                target = access if end == part.stop or is_offset else None
            arguments.append(Argument(joined(self.tokens, part), target, is_address))
        return tuple(arguments)

    def is_prefix(self, index: int) -> bool:
        """Whether no operand stands before this token."""
        if self.text(index - 1) == ")":
            depth, before = 1, index - 1
            while depth and before > 0:
                before -= 1
                depth += (self.text(before) == ")") - (self.text(before) == "(")
            is_cast = is_type_word(self.tokens[index - 2]) or self.code.declarations.is_number_type(
                self.text(index - 2)
            )
            return is_cast or self.text(before - 1) in ("if", "for", "while")
        before_text = self.text(index - 1)
        is_operand = before_text[-1:].isalnum() or before_text[-1:] in ("_", "]", '"')
        return not is_operand or before_text in ("return", "else", "do", "case")
