"""Pairing generated directives with written ones. A letter is a construct, and brackets hold what is inside it."""

import pytest

from opari_py.instrument.python.alignment import Extent, align


def items(text):
    found, opened = [], []
    for position, letter in enumerate(text):
        if letter == "(":
            opened.append(len(found) - 1)
        elif letter == ")":
            index = opened.pop()
            found[index] = found[index]._replace(end=position)
        else:
            found.append(Extent(len(found), letter, position, position + 1))
    return found


@pytest.mark.parametrize(
    ("generated", "written", "expected"),
    [
        ("p(ff)p(f)", "p(ff)p(f)", [0, 1, 2, 3, 4]),
        ("p(tttwttt)", "p(twt)", [0, 1, 1, 1, 2, 3, 3, 3]),  # unrolled
        ("abab", "ab", [0, 1, 0, 1]),
        ("p(s)", "p(f)p(s)", [2, 3]),  # dead code
        ("fbf", "ffbf", [None, 2, None]),
        ("p(tttt)", "p(tt)", [0, None, None, None, None]),  # no telling which
        ("p", "", [None]),
    ],
)
def test_only_certain_pairs_are_made(generated, written, expected):
    pairs = dict(align(items(generated), items(written)))
    assert [pairs.get(item.key) for item in items(generated)] == expected
