"""What samples add to advice. The rules are asked directly, since `advise` withholds findings on a busy machine."""

import platform
import re

import pytest

from opari_py.advice.measured import imbalance, inside, locks, serial
from opari_py.advice.measured.facts import Facts
from opari_py.analysis.ledger import Ledger
from opari_py.analysis.lines import Lines


def findings(found, rule):
    ledger = Ledger(found.run)
    made = rule.find(Facts(ledger, None, 0.01, Lines(ledger)))
    return {each.code: each for each in sorted(made, key=lambda each: each.lost_s) if each.lost_s > 0.01}


def test_serial_time_names_its_function_and_the_slow_thread_its_line(hot, tmp_path):
    found = hot.sample(tmp_path, "lines")
    finding = findings(found, serial)["serial-time"]
    assert (finding.place.function, finding.place.line) == ("fill", found.line("fill"))
    assert (
        f"in fill at hot.c:{found.line('fill')}, called from prepare at hot.c:{found.line('calls fill')}"
        in finding.evidence[1]
    )
    assert sum(row["blamed_s"] for row in found.rows("fill")) == pytest.approx(found.seconds("fill"), rel=0.1)
    assert "allocation-in-region" not in findings(found, inside) and "spin-wait" not in findings(found, inside)


def test_a_steady_imbalance_names_the_extra_line_and_not_the_last(hot, tmp_path):
    found = hot.sample(tmp_path, "steady")
    (named,) = [text for text in findings(found, imbalance)["load-imbalance"].evidence if "hot.c" in text]
    assert named.startswith("thread 1 spent") and named.endswith(f"in steady at hot.c:{found.line('more')}")


def test_a_varying_imbalance_names_the_line_that_ran_meanwhile(hot, tmp_path):
    found = hot.sample(tmp_path, "alternating")
    assert any(f"hot.c:{found.line('late')}" in text for text in findings(found, imbalance)["load-imbalance"].evidence)


@pytest.mark.parametrize(("scenario", "line"), [("holder", "holding"), ("locking", "locked")])
def test_waiting_for_a_lock_goes_to_its_holder(hot, tmp_path, scenario, line):
    found = hot.sample(tmp_path, scenario)
    named = [text for text in findings(found, locks)["lock-contention"].evidence if "hot.c" in text]
    assert re.search(rf"{scenario} at hot.c:(\d+-)?{found.line(line)}\b", named[0])
    assert max(found.report["lines"], key=lambda row: row["blamed_s"])["line"] == found.line(line)


@pytest.mark.parametrize(
    ("scenario", "code", "line"),
    [("allocating", "allocation-in-region", "allocates"), ("printing", "io-in-region", "prints")],
)
def test_calls_inside_a_region(hot, tmp_path, scenario, code, line):
    found = hot.sample(tmp_path, scenario)
    made = findings(found, inside)
    assert f"{scenario} at hot.c:{found.line(line)}" in made[code].evidence[0]
    assert not {"allocation-in-region", "io-in-region", "spin-wait"} - {code} & set(made)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only its machine code is read")
def test_a_spin_is_told_from_a_loop_that_gets_on(hot, tmp_path):
    found = hot.sample(tmp_path / "spin", "spinning")
    assert findings(found, inside)["spin-wait"].evidence[0].endswith(f"hot.c:{found.line('spins')}")
    assert "spin-wait" not in findings(hot.sample(tmp_path / "chase", "chasing"), inside)


def test_page_faults_have_their_line(hot, tmp_path):
    found = hot.sample(tmp_path, "faulting").need_perf()
    assert sum(row.get("page_faults", 0) for row in found.rows("touches")) == pytest.approx(int(found.printed), abs=600)
    # Time without a core is taken off the price, and there may be any amount of that.
    finding = findings(found, inside).get("page-faults")
    assert f"hot.c:{found.line('touches')}" in finding.evidence[1] if finding else Ledger(found.run).lack.seconds > 0.05
