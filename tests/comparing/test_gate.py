"""What `compare` makes of versions whose times are known."""

import json
import re

import pytest
from comparing.versions import STEADY, Part, loop, series, user
from junitparser import Failure, JUnitXml
from pytest import approx
from report.generated import LOOP, Profile
from support import opari_py, sh, write

from opari_py.analysis.comparison import compare
from opari_py.analysis.verdicts import Limits
from opari_py.output.comparison_words import label, summary


@pytest.fixture
def compared(tmp_path):
    """Options whose names begin with `new_` are for the new side, and the others for the base."""

    def of(base, new, **options):
        for_new = {name.removeprefix("new_"): options.pop(name) for name in list(options) if name.startswith("new_")}
        return compare(series(tmp_path / "base", base, **options), series(tmp_path / "new", new, **for_new), Limits(10))

    return of


def changes(result):
    """All verdicts but `same`."""
    return {label(row.scope, row.match): row.change.verdict for row in result.rows if row.change.verdict != "same"}


def merged(*seconds, **options):
    return Part("parallel", 0, tuple(Part("for", each, **options) for each in seconds), **options)


def test_serial_code_that_got_slower_fails(compared):
    assert changes(compared([loop(1)], [loop(1)], new_outside=5)) == {
        "wall time": "slower",
        "outside any region": "slower",
    }


def test_serial_code_fails_where_the_wall_time_hides_it(compared):
    assert changes(compared([loop(10)], [loop(10)], new_outside=1.5)) == {"outside any region": "slower"}


def test_many_small_changes_fail_by_the_wall_time(compared):
    base, new = ([loop(seconds, function=f"f{at}") for at in range(40)] for seconds in (1, 1.2))
    assert changes(compared(base, new)) == {"wall time": "slower", "parallel for": "negligible"}


@pytest.mark.parametrize(("seconds", "verdict"), [(2, None), (10, "slower"), (1, "faster")])
def test_a_merge_is_judged_by_its_function(compared, seconds, verdict):
    result = compared([loop(1), loop(2), loop(2)], [loop(1), merged(seconds, seconds)])
    regions = {"parallel for (sum of 3)": "regrouped", "parallel": "added", "for (sum of 2)": "added"}
    assert changes(result) == regions | ({"wall time": verdict, "all regions of solve": verdict} if verdict else {})
    (function,) = result.functions
    assert (function.change.base_s, function.change.new_s) == approx((5, 1 + 2 * seconds))
    assert [row.change.percent for row in result.regions] == [None] * 3


@pytest.mark.parametrize(("seconds", "is_slower"), [(2, False), (3, True)])
def test_a_split_in_a_small_function_is_judged_by_it(compared, seconds, is_slower):
    rest = loop(50, function="other")
    result = compared([merged(2, 2), rest], [loop(2), loop(seconds), rest])
    assert (result.is_slower, result.wall.change.verdict) == (is_slower, "same")


def test_a_region_that_takes_in_its_neighbour_is_not_slower(compared):
    result = compared([merged(2), loop(2)], [merged(2, 2)])
    assert changes(result) == {"parallel": "moved", "for (sum of 2)": "regrouped", "parallel for": "removed"}


def test_serial_code_that_became_parallel_fails_nothing(compared):
    assert changes(compared([loop(1)], [loop(1), loop(2)], outside=5)) == {
        "wall time": "faster",
        "outside any region": "faster",
        "all regions of solve": "moved",
        "parallel for (sum of 2)": "moved",
    }


def test_a_loop_that_became_serial_is_not_faster(compared):
    assert changes(compared([loop(1), loop(2)], [loop(1)], new_outside=5)) == {
        "wall time": "slower",
        "outside any region": "slower",
        "all regions of solve": "moved",
        "parallel for (sum of 2)": "moved",
    }


def test_a_gain_that_mostly_went_elsewhere_is_not_shown_as_one(compared):
    result = compared([loop(1), loop(4)], [loop(1)], new_outside=4)
    assert (result.wall.change.verdict, result.functions[0].change.verdict) == ("faster", "moved")


def test_time_moves_within_the_region_around_it(compared):
    result = compared([user("step", 5, loop(1))], [user("step", 1, loop(1), loop(4))])
    assert changes(result) == {"all regions of solve": "moved", "parallel for (sum of 2)": "moved"}


def test_a_user_region_that_went_leaves_nothing_slower_or_faster(compared):
    kept = user("start", 1)
    result = compared([kept, user("step", 2, loop(4))], [kept, loop(4)], new_outside=3)
    assert changes(result) == {"outside any region": "moved", "all regions of main": "moved", "step": "removed"}


def test_a_loop_that_went_to_another_function_fails_nothing(compared):
    helper = loop(1, function="helper")
    result = compared([loop(1), loop(3), helper], [loop(1), helper, loop(3, function="helper")])
    assert set(changes(result).values()) == {"moved"}


def test_a_slowdown_beside_a_new_directive_is_still_seen(compared):
    result = compared([loop(1), loop(20)], [loop(2, inside=(Part("critical", 0.01),)), loop(20)])
    assert changes(result) == {"parallel for": "slower", "critical": "added"}


@pytest.mark.parametrize("place", [{"function": "relax"}, {"file": "b.c"}])
def test_a_function_is_followed_through_a_rename(compared, place):
    rest = loop(50, function="other")
    result = compared([loop(2), rest], [loop(4, **place), rest])
    assert [(row.change.verdict, row.change.percent) for row in result.functions] == [("slower", approx(100))]


def test_two_loops_that_changed_places_fail_nothing(compared):
    short, long = loop(1, lines=2), loop(5, lines=7)
    assert changes(compared([short, long], [long, short])) == {}


def test_the_time_of_a_throttled_region_is_not_blamed_on_serial_code(compared):
    result = compared([loop(4)], [loop(1, untimed=1000)], new_outside=4)
    assert changes(result) == {"outside any region": "moved", "parallel for": "throttled"}


def test_load_on_one_side_is_named_and_fails_nothing(compared):
    result = compared([loop(4)], [loop(6)], new_waiting=0.25)
    assert changes(result) == {"wall time": "disturbed", "parallel for": "disturbed"}
    assert [(each.what, each.new) for each in result.differences] == [("load", "25% waiting for cores")]


@pytest.mark.parametrize(
    ("seconds", "options"),
    [
        (20, {"new_waiting": 0.1}),
        (6, {"waiting": 0.25, "new_waiting": 0.25}),
        (6, {"new_waiting": 0.5, "new_threads": 4}),
    ],
    ids=["too little load", "the same load", "its own threads"],
)
def test_load_excuses_no_more_than_it_explains(compared, seconds, options):
    assert changes(compared([loop(4)], [loop(seconds)], **options)) == {"wall time": "slower", "parallel for": "slower"}


def test_a_few_runs_that_lacked_cores_are_set_aside(tmp_path):
    def side(name, seconds, disturbed):
        calm = series(tmp_path / name, [loop(seconds)], STEADY[disturbed:])
        return calm + series(tmp_path / f"{name} disturbed", [loop(seconds)], (1.6, 2, 1.8, 2)[:disturbed], waiting=0.4)

    result = compare(side("base", 4, 2), side("new", 5, 1), Limits(10))
    assert changes(result) == {"wall time": "slower", "parallel for": "slower"}
    assert (result.runs_given, result.runs_set_aside) == ((5, 5), (2, 1))
    assert summary(result).endswith("Set aside for lack of cores: 3 runs.")
    assert compare(side("most", 4, 3), side("all but one", 4, 4), Limits(10)).runs_set_aside == (3, 0)


def test_other_circumstances_are_named(compared):
    facts = {"facts": ["online 0-1"], "new_facts": ["online 0-7", "setting OMP_PROC_BIND=true"]}
    result = compared([loop(1)], [loop(1)], new_threads=3, new_host="other", **facts)
    assert [(each.what, each.base, each.new) for each in result.differences] == [
        ("host", "node", "other"),
        ("machine", "2 cores", "8 cores"),
        ("threads", "2", "3"),
        ("settings", "none", "OMP_PROC_BIND=true"),
    ]


def test_json_and_markdown_hold_the_program_and_its_circumstances(compared, tmp_path):
    compared([loop(1)], [loop(1)], new_outside=5, new_host="`@b|")
    done = opari_py("compare", "base", "new", "--fail-over", "10", "--format", "json", cwd=tmp_path, status=1)
    found = json.loads(done.stdout)
    assert (found["slower"], found["base_runs"], found["base_wall_s"], found["new_wall_s"]) == (True, 5, 2, 6)
    assert found["outside"]["interval"][0] < found["outside"]["percent"] == approx(400)
    assert found["wall"]["new_runs_s"] == approx([6, 6.06, 5.94, 6.03, 5.97])
    assert found["differences"] == [{"what": "host", "base": "node", "new": "`@b|"}]
    markdown = opari_py("compare", "base", "new", "--format", "markdown", cwd=tmp_path).stdout
    assert "- The sides differ in host: `node` against `` `@b| ``." in markdown
    assert re.search(r"\| `wall time` \|  \| 2.00s \| 6.00s \| \+200% \| \+\d+% to \+\d+% \| \*\*slower\*\*", markdown)


def test_junit_is_read_by_junitparser(compared, tmp_path):
    name = '<a b="é">&]]>\x01'
    compared([user(name, 1), loop(20)], [user(name, 2), loop(20), Part("single", 0.01, function="log")])
    done = opari_py("compare", "base", "new", "--format", "junit", "--fail-over", "10", cwd=tmp_path, status=1)
    (suite,) = JUnitXml.fromfile(str(write(tmp_path / "junit.xml", done.stdout)))
    stated = (suite.tests, suite.failures, suite.skipped)
    suite.update_statistics()
    assert stated == (suite.tests, suite.failures, suite.skipped) == (5, 1, 1)
    (failed,) = (case for case in suite if case.is_failure)
    assert (failed.classname, failed.time, type(failed.result[0])) == ("a.c:main", 2, Failure)
    assert failed.name.startswith('<a b="é">&]]>\\x01 [')
    assert failed.result[0].message.startswith("slower: 1.00s to 2.00s, +100% (interval +")
    assert len({(case.classname, case.name) for case in suite}) == 5


def test_our_own_patch_hides_no_slowdown(tmp_path):
    source = write(
        tmp_path / "main.c",
        """
        #include <unistd.h>
        static void nap(void) { usleep(NAP); }
        int main(void) {
        #pragma omp parallel for
          for (int i = 0; i < 2; i++) usleep(10000);
          usleep(1);
        #pragma omp parallel for
          for (int i = 0; i < 2; i++) nap();
        #pragma omp parallel for
          for (int i = 0; i < 2; i++) nap();
        }
        """,
    )
    opari_py("wrap", "gcc", "-fopenmp", "-DNAP=20000", source.name, "-o", "base", cwd=tmp_path)
    sh("sh", "-c", "opari-py advise --source main.c --patch | patch -p1", cwd=tmp_path)
    opari_py("wrap", "gcc", "-fopenmp", "-DNAP=200000", source.name, "-o", "new", cwd=tmp_path)
    for number in range(3):
        for side in ("base", "new"):
            sh(f"./{side}", cwd=tmp_path, OPARI_PY_OUT=f"runs/{side}/{number}")
    shown = opari_py("compare", "runs/base", "runs/new", "--fail-over", "10", cwd=tmp_path, status=1).stdout
    assert re.search(r"(?m)^all regions of main .* slower$", shown)
    assert re.search(r"(?m)^parallel for \(sum of 3\) .* regrouped$", shown)
    assert "faster" not in shown


def test_a_gate_that_passes_for_want_of_proof_says_so(tmp_path):
    for side, times in (("base", (1, 1.5, 2)), ("new", (1.6, 1.8, 2.1))):
        for number, seconds in enumerate(times):
            Profile(wall_s=seconds).visit(0, [LOOP], work=seconds).save(tmp_path / side / str(number))
    assert "[undecided]" in opari_py("compare", "base", "new", "--fail-over", "10", cwd=tmp_path).stderr
    assert opari_py("compare", "new", "base", "--fail-over", "10", cwd=tmp_path).stderr == ""
