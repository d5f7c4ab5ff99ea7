"""Instruments one Python module: scan, plan, render, and check the result."""

import tokenize
from dataclasses import replace

from opari_py.diagnostics import Diagnostic
from opari_py.instrument.model import Entry, Outcome, Source, Status
from opari_py.instrument.plan import make_plan
from opari_py.instrument.python.back_end import PythonBackEnd
from opari_py.instrument.python.lines import compile_error, decode, encoding_of, split_lines, string_lines, strip_python
from opari_py.instrument.python.render import ModuleText, render
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import has_pythran_exports
from opari_py.languages.python.spelling import holds_directives
from opari_py.model.descriptor import source_hash


def instrument_python(source: Source, selection: Selection, *, is_interpreted: bool = False) -> Outcome:
    """A file for Pythran or Pyccel gets no probes, which they could not compile, unless CPython is about to run it.

    That CPython may know more syntax than this one, so it is left to judge a file that `is_interpreted`.
    """
    data = strip_python(source.data)
    if not holds_directives(data.decode(errors="replace").replace("\r", "\n")):
        return Outcome(data, (), () if is_interpreted else _syntax_warning(data, source))
    fault = _syntax_warning(data, source)
    if fault and not is_interpreted:
        return Outcome(source.data, (), fault)

    from libcst import ParserSyntaxError

    from opari_py.languages.python.scanner import scan

    byte_order_mark, lines = split_lines(data)
    try:
        encoding = encoding_of(data)
        decoded = decode(lines, encoding)
        found = scan(decoded)
        text = ModuleText(lines, encoding, string_lines(decoded))
    except ParserSyntaxError as error:
        cause = "the installed libcst cannot read the syntax here; a later one may"
        return Outcome(source.data, (), (_warning(cause, "newer-syntax", source, error.raw_line),))
    except (RecursionError, SyntaxError, UnicodeError, tokenize.TokenError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error).partition("\n")[0]
        warning = _warning(cause, "unreadable", source, 1)
        return Outcome(source.data, (), (warning,))

    sites, placeless = [], []
    for site in found.sites:
        # The scanner has paired Pyccel's end directives, and passes on only those that end nothing.
        if site.directive.is_end and site.obstacle:
            message = f"'{site.directive}' is left as it is: {site.obstacle.reason}"
            placeless.append((site, Diagnostic("warning", message, site.obstacle.code)))
        else:
            sites.append(site)
    plan = make_plan(PythonBackEnd(sites, source.name, source_hash(data) if is_interpreted else None), selection)
    diagnostics = tuple(
        diagnostic._replace(file=source.shown_path, line=site.line, column=site.column)
        for site, diagnostic in sorted((*placeless, *plan.diagnostics), key=lambda pair: pair[0].line)
    )
    is_for_a_compiler = found.is_for_a_compiler or has_pythran_exports(source.shown_path)
    if not plan.probes or (is_for_a_compiler and not is_interpreted):
        return Outcome(data, plan.entries, diagnostics)
    rendered, origins = render(text, found, plan.probes, is_mirror=not is_interpreted)
    rendered = byte_order_mark + rendered
    if refusal := _refusal(rendered, data, is_checkable=not fault):
        entries = tuple(_skipped(entry, refusal) for entry in plan.entries)
        warning = _warning(refusal, "cannot-instrument", source, plan.probes[0].site.line)
        return Outcome(data, entries, (*diagnostics, warning))
    return Outcome(rendered, plan.entries, diagnostics, origins)


def _compile_error(data: bytes) -> SyntaxError | None:
    """Syntax that is only too new for the tool's own Python is no error."""
    if not (error := compile_error(data)) or b"\0" in data:
        return error

    from libcst import ParserSyntaxError

    from opari_py.languages.python.newer_syntax import in_known_syntax

    try:
        return compile_error(in_known_syntax("".join(decode(split_lines(data)[1], encoding_of(data)))))
    except (ParserSyntaxError, SyntaxError, ValueError, RecursionError, MemoryError):
        return error


def _syntax_warning(data: bytes, source: Source) -> tuple[Diagnostic, ...]:
    error = _compile_error(data)
    return (_warning(error.msg, "syntax-error", source, error.lineno, error.offset),) if error else ()


def _warning(cause: str, code: str, source: Source, line: int | None, column: int | None = None) -> Diagnostic:
    return Diagnostic("warning", f"left as it is: {cause}", code, source.shown_path, line or 1, max(column or 1, 1))


def _refusal(rendered: bytes, original: bytes, is_checkable: bool) -> str | None:
    """Why the result will not do. CPython allows twenty nested blocks, for one, and each `try` is another."""
    if is_checkable and (error := _compile_error(rendered)):
        return f"it would not compile with probes: {error.msg}"
    if encoding_of(rendered) != encoding_of(original):
        return "a probe would displace its encoding declaration"
    if strip_python(rendered) != original:
        return "it has comments that could not be told from probes"
    return None


def _skipped(entry: Entry, reason: str) -> Entry:
    is_affected = entry.status in (Status.MEASURED, Status.ENCLOSED)
    return replace(entry, status=Status.SKIPPED, reason=reason) if is_affected else entry
