import pytest

from opari_py.tuning.trials.outputs import Expected


def difference(originals, variant, tolerance=0):
    return Expected([{"out": each} for each in originals]).difference({"out": variant}, tolerance)


TIMED = [b"sum 42 in 0.51 s\n", b"sum 42 in 0.53 s\n"]
ROUNDED = [b"pi 3.14159265358979\n", b"pi 3.14159265358981\n"]
THREADS = [b"hello 0\nhello 1\nend\n", b"hello 1\nhello 0\nend\n"]
DATED = [b"on Monday\nsum 1\n", b"on Tuesday\nsum 1\n"]


@pytest.mark.parametrize(
    ("originals", "variant"),
    [
        (TIMED, b"sum 42 in 12.5 s\n"),
        ([b"t =  9.9 n 1\n", b"t = 10.1 n 1\n"], b"t =  .3E-02 n 1\n"),
        ([b"at 0x7fa1 n 1\n", b"at 0x55c0 n 1\n"], b"at 0xdead n 1\n"),
        (ROUNDED, b"pi 3.14159265358990\n"),
        ([b"a\nb\nc\n", b"b\na\nc\n"], b"c\na\nb\n"),
        ([b"id 0\nid 1\nid 2\n", b"id 1\nid 0\nid 2\n"], b"id 2\nid 1\nid 0\n"),
        (DATED, b"on Friday\nsum 1\n"),
        ([b"\0one", b"\0two"], b"\0three"),
    ],
)
def test_what_varies_in_the_original_is_left_out(originals, variant):
    assert difference(originals, variant) is None


@pytest.mark.parametrize(
    ("originals", "variant", "words"),
    [
        (TIMED, b"sum 41 in 0.52 s\n", "where the original has 42"),
        (TIMED, b"sum -42 in 0.52 s\n", "where the original has 42"),
        (TIMED, b"sum nan in 0.52 s\n", "has the line 'sum nan in 0.52 s'"),
        (TIMED, b"", "has 0 lines like"),
        (TIMED, TIMED[0] * 2, "has 2 lines like"),
        (ROUNDED, b"pi 3.14159270000000\n", "where the original has 3.14159265358979"),
        (THREADS, b"hello 0\nhello 0\nend\n", "where the original has 1"),
        (THREADS, b"end\nhello 0\nhello 1\n", "another order"),
        (DATED, b"on Friday\nsum 2\n", "where the original has 1"),
        (DATED, b"on Friday\nsum 1\nFAILED\n", "has the line"),
        ([b"x 0.1D+01\n"], b"x 0.2D+01\n", "where the original has 0.1D+01"),
        ([b"hash 12ab\n"], b"hash 12ac\n", "has the line"),
        ([b"hash 1e5f\n"], b"hash 10e4f\n", "where the original has 1e5"),
        ([b"\0one"], b"\0two", "out differs"),
    ],
)
def test_any_other_difference_is_named(originals, variant, words):
    assert words in difference(originals, variant)


def test_a_tolerance_holds_for_floating_point_numbers_only():
    assert difference([b"1.0000000001 7\n"], b"1.0000000002 7\n")
    assert difference([b"1.0000000001 7\n"], b"1.0000000002 7\n", 1e-9) is None
    assert difference([b"1.0000000001 7\n"], b"1.00001 7\n", 1e-9)
    assert difference([b"10000000000001\n"], b"10000000000002\n", 1e-9)


def test_files_must_be_the_same_ones():
    expected = Expected([{"a": b"1", "b": b"2"}] * 2)
    assert expected.difference({"a": b"1"}, 0) == "it does not write b"
    assert expected.difference({"a": b"1", "b": b"2", "core": b""}, 0) == "it also writes core"


def test_it_says_what_is_compared():
    expected = Expected([{"standard output": each, "standard error": b""} for each in TIMED])
    assert str(expected) == "the original's exit status and standard output, less 1 number in which its own runs differ"


def test_another_order_is_told_from_another_result():
    expected = Expected([{"out": b"rank 0: 1.5\nrank 1: 2.5\n"}])
    assert expected.difference({"out": b"rank 1: 2.5\nrank 0: 1.5\n"}, 0)
    assert expected.in_any_order().difference({"out": b"rank 1: 2.5\nrank 0: 1.5\n"}, 0) is None
    assert "has 'rank 1: 1.5'" in expected.in_any_order().difference({"out": b"rank 1: 1.5\nrank 0: 1.5\n"}, 0)
