"""Each kind of change is proved where it is planted, is not proved in its trap, and makes a patch that works."""

import subprocess

import pytest
from support import need, sh
from tuning.conftest import WorstProfile
from tuning.planted import COMPILERS, KINDS, text_of

from opari_py.analysis.causes import Cause
from opari_py.tuning.editing import patch_of, texts_of

# Sleeps and rounds are only there to be timed.
SHORTENED = {"usleep(": "(void)(", "ignored = usleep(microseconds)": "ignored = 0", "000000": "000", "30000": "300"}
SHORTENED |= {"100000": "100", "15000": "150", "fib(26)": "fib(18)"}


class AloneProfile(WorstProfile):
    def visits(self, place):
        return self.executions(place)


def own_changes(changes_of, kind, suffix, text):
    return changes_of(
        kind.removeprefix("array-"), f"app{suffix}", text, AloneProfile() if kind == "num_threads" else None
    )


def result_of(folder, suffix):
    need(COMPILERS[suffix])
    sh(COMPILERS[suffix], "-fopenmp", "-foffload=disable", f"app{suffix}", "-o", "app", cwd=folder)
    return sh("./app", cwd=folder).stdout.partition(" in ")[0]


@pytest.mark.parametrize("suffix", COMPILERS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_planted_change_is_proved_and_the_trap_is_not(changes_of, kind, suffix):
    _, planted = own_changes(changes_of, kind, suffix, text_of(kind, suffix))
    assert planted and [change.unproved for change in planted if change.unproved] == []
    _, trap = own_changes(changes_of, kind, suffix, text_of(kind, suffix, "trap"))
    assert all(change.unproved for change in trap)
    assert trap or kind == "merge"


@pytest.mark.parametrize("suffix", [".c", ".f90"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_patch_applies_builds_and_keeps_the_result(changes_of, tmp_path, kind, suffix):
    text = text_of(kind, suffix)
    for long, short in SHORTENED.items():
        text = text.replace(long, short) if suffix == ".c" or long != "usleep(" else text
    listings, (change, *_) = own_changes(changes_of, kind, suffix, text)
    before = result_of(tmp_path, suffix)
    subprocess.run(["patch", "-p1"], cwd=tmp_path, input=patch_of(listings, (change,)), check=True)
    assert {f"app{suffix}": (tmp_path / f"app{suffix}").read_bytes()} == texts_of(listings, (change,))
    assert result_of(tmp_path, suffix) == before


@pytest.mark.parametrize("kind", ["cut-off", "hoist", "reduction"])
def test_line_ends_are_kept_or_the_file_is_left_alone(changes_of, kind):
    text = text_of(kind, ".c")
    listings, (change, *_) = own_changes(changes_of, kind, ".c", text.replace("\n", "\r\n"))
    patched = texts_of(listings, (change,))["app.c"]
    assert patched.count(b"\n") == patched.count(b"\r\n")
    # `patch` would take such a file for one line.
    assert own_changes(changes_of, kind, ".c", text.replace("\n", "\r"))[1] == []


def test_fewer_threads_are_only_offered_beside_a_reduction_that_is_not_proved(changes_of):
    for version, is_offered in (("planted", False), ("trap", True)):
        (change,) = changes_of("num_threads", "app.c", text_of("reduction", ".c", version))[1]
        assert any("reduction at line 11" in each.condition for each in change.unproved) == is_offered


def test_short_teams_get_a_fixed_size_only_where_no_if_can_be_written(changes_of):
    class WithoutLocks(WorstProfile):
        def lost_within_s(self, place, *causes):
            return 0.5 * (Cause.FORK_JOIN in causes)

    text = text_of("if", ".c")
    assert changes_of("num_threads", "app.c", text, WithoutLocks())[1] == []
    assert changes_of("num_threads", "app.c", text.replace("i < n;", "i < 8;"), WithoutLocks())[1]
