"""One planner decides for every language and for POMP2, so the same user regions fare the same in each."""

import re

import pytest

from opari_py.instrument.model import Source
from opari_py.instrument.pipeline import instrument
from opari_py.instrument.pomp2.options import Opari2Options
from opari_py.instrument.pomp2.translation import translate_file
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import language_of

# A function's first line and its last, and a directive in a branch of its own. Each language takes as many lines.
SPELLINGS = {
    "a.c": ("void {}(int x) {{\n", "}\n", "if (x) {{\n#pragma pomp {}\nx = 1; }}\n"),
    "a.f90": ("subroutine {}(x)\n", "end\n", "if (x > 0) then\n!$pomp {}\nend if\n"),
    "a.py": ("def {}(x):\n", "\n", "    if x:\n        #pomp {}\n        x = 1\n"),
}
# The directives, with `|` between functions; each region's status, with a letter for its id; the calls that enter and
# leave; and the warnings.
CASES = {
    "begin in both branches": ("begin(r) begin(r) end(r)", "measured:a measured:a", (2, 1), []),
    "end in both branches": ("begin(r) end(r) end(r)", "measured:a", (1, 2), []),
    "early end": ("begin(r) altend(r) begin(r) end(r)", "measured:a measured:a", (2, 2), []),
    "one after another": ("begin(r) end(r) begin(r) end(r)", "measured:a measured:b", (2, 2), []),
    "across functions": ("begin(r) | end(r)", "measured:a", (1, 1), []),
    "begun in two functions": ("begin(r) | begin(r) end(r)", "skipped:a measured:b", (1, 1), ["unbalanced"]),
    "only an early end": ("begin(r) altend(r)", "skipped:a", (0, 0), ["unbalanced"]),
    "end first": ("end(r) begin(r)", "skipped:a", (0, 0), ["unbalanced"] * 2),
    "no name": ("begin end", "skipped:a", (0, 0), ["bad-directive"] * 2),
    "end switched off": ("begin(r) noinstrument end(r)", "measured:a", (1, 1), []),
    "begin switched off": ("noinstrument begin(r) instrument end(r)", "disabled:a", (0, 0), []),
    "one begin switched off": ("noinstrument begin(r) instrument begin(r) end(r)", "disabled:a measured:a", (1, 1), []),
}


def source_text(name, directives):
    opening, closing, branch = SPELLINGS[name]
    return "".join(
        opening.format(f"f{number}")
        + "".join(branch.format(word if "instrument" in word else f"inst {word}") for word in function.split())
        + closing
        for number, function in enumerate(directives.split("|"))
    )


def planned(name, directives):
    outcome = instrument(Source(name, source_text(name, directives).encode(), language_of(name)), Selection())
    return outcome, [entry for entry in outcome.entries if entry.descriptor.construct == "user"]


def calls_to(pattern, text):
    return len(re.findall(rf"{pattern}\(", text))


@pytest.mark.parametrize("name", SPELLINGS)
@pytest.mark.parametrize("case", CASES)
def test_user_regions(case, name):
    directives, regions, calls, codes = CASES[case]
    outcome, entries = planned(name, directives)
    letters = dict(zip(dict.fromkeys(entry.id for entry in entries), "ab", strict=False))
    assert " ".join(f"{entry.status}:{letters[entry.id]}" for entry in entries) == regions
    assert tuple(calls_to(rf"opari_py\W?\w*{probe}", outcome.data.decode()) for probe in ("enter", "exit")) == calls
    assert [diagnostic.code for diagnostic in outcome.diagnostics] == codes
    lines = [(entry.descriptor.line, entry.descriptor.end_line) for entry in entries]
    assert lines == [(entry.descriptor.line, entry.descriptor.end_line) for entry in planned("a.c", directives)[1]]


@pytest.mark.parametrize("name", ["a.c", "a.f90"])
@pytest.mark.parametrize("case", CASES)
def test_user_regions_with_pomp2(case, name, tmp_path):
    directives, _, calls, codes = CASES[case]
    (tmp_path / name).write_text(source_text(name, directives))
    diagnostics = translate_file(str(tmp_path / name), str(tmp_path / "out"), Opari2Options(language_of(name)))
    assert tuple(calls_to(f"POMP2_{event}", (tmp_path / "out").read_text()) for event in ("Begin", "End")) == calls
    assert [diagnostic.code for diagnostic in diagnostics] == codes
