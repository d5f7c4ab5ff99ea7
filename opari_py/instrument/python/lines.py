"""The three edits that Python source gets, all by whole lines, and their inverse.

A probe is a line that ends in MARK. A line that a probe replaces is kept behind HIDDEN. A probe that opens a block puts
one unit of indentation in front of each line in it, save blank lines and the inside of strings.
"""

import codecs
import contextlib
import io
import tokenize
import warnings
from collections.abc import Sequence

from opari_py.model import mirror_lines

MARK = mirror_lines.MARK.encode()
HIDDEN = b"#opari-py: "
IMPORT = b"from opari_py.python import probes as _opari_py"


def split_lines(data: bytes) -> tuple[bytes, list[bytes]]:
    """The byte order mark, and the lines with their ends. Unlike in a `str`, a form feed ends none."""
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    return mark, data.removeprefix(mark).splitlines(keepends=True)


def content(line: bytes) -> bytes:
    return line.rstrip(b"\r\n")


def indent_of(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def encoding_of(data: bytes) -> str:
    """Raises SyntaxError for an unknown one."""
    encoding = tokenize.detect_encoding(iter(split_lines(data)[1]).__next__)[0]
    return encoding.removesuffix("-sig")


def decode(lines: Sequence[bytes], encoding: str) -> list[str]:
    return [content(line).decode(encoding) + "\n" for line in lines]


def compile_error(source: bytes | str) -> SyntaxError | None:
    """What the tool's own Python says against it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<source>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error) or "it is nested too deeply")
    return None


def string_lines(lines: Sequence[str]) -> set[int]:
    """The numbers of the lines that begin inside a string."""
    if compile_error("".join(lines)):  # This Python's tokenizer may misread a later one's strings.
        from libcst import ParserSyntaxError

        from opari_py.languages.python.newer_syntax import lines_in_strings

        with contextlib.suppress(ParserSyntaxError, RecursionError):
            return lines_in_strings("".join(lines))
    inside: set[int] = set()
    starts = []
    for token in tokenize.generate_tokens(io.StringIO("".join(lines)).readline):
        kind = tokenize.tok_name[token.type]
        if kind.endswith("STRING_START"):
            starts.append(token.start[0])
        elif kind == "STRING" or kind.endswith("STRING_END"):
            start = token.start[0] if kind == "STRING" else starts.pop()
            inside.update(range(start + 1, token.end[0] + 1))
    return inside


def strip_python(data: bytes) -> bytes:
    """The bytes that were instrumented; any other file as it is."""
    if IMPORT + MARK not in data:
        return data
    mark, lines = split_lines(data)
    try:
        in_string = string_lines(decode(lines, encoding_of(data)))
    except (SyntaxError, ValueError, tokenize.TokenError):
        return data
    # A line that ends inside a string is no probe either.
    probes = {
        number
        for number, line in enumerate(lines, 1)
        if content(line).endswith(MARK) and number not in in_string and number + 1 not in in_string
    }
    if not any(content(lines[number - 1]) == IMPORT + MARK for number in probes):
        return data
    kept = _without_probes(lines, probes, in_string)
    if kept and len(lines) in probes and lines[-1] == content(lines[-1]):
        kept[-1] = content(kept[-1])
    return mark + b"".join(kept)


def _without_probes(lines: list[bytes], probes: set[int], in_string: set[int]) -> list[bytes]:
    unit = _unit(lines, probes)
    kept = []
    blocks: list[int] = []  # the indentation of each probe whose block is open
    replaces = False
    for number, line in enumerate(lines, 1):
        if number in probes:
            width, code = len(indent_of(line)), content(line).removesuffix(MARK).lstrip()
            blocks = [outer for outer in blocks if outer < width]
            if code.endswith(b":") and code != b"finally:" and not replaces:
                blocks.append(width)
            replaces = False
        elif number in in_string:
            kept.append(line)
        elif line.lstrip(b" \t").startswith(HIDDEN):
            kept.append(line.partition(HIDDEN)[2])
            replaces = True
        else:
            kept.append(line.removeprefix(unit * len(blocks)) if line.strip() else line)
    return kept


def _unit(lines: list[bytes], probes: set[int]) -> bytes:
    for number in sorted(probes):
        if content(lines[number - 1]).lstrip() == b"finally:" + MARK and number + 1 in probes:
            inner = indent_of(lines[number])
            return inner[: len(inner) - len(indent_of(lines[number - 1]))]
    return b""
