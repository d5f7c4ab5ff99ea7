"""`run --hash-transfers`, on LLVM's own library."""

import json

import pytest
from accelerators.offloading import PROGRAMS, TO_HOST, by_comment, figures, need_offloading
from support import invoke, opari_py, region, report, sh, write

from opari_py.advice.measured import devices
from opari_py.advice.measured.facts import Facts
from opari_py.analysis.ledger import Ledger
from opari_py.measurement import load

ARRAY = 8008
# Of five copies to the device, and of five back.
UNCHANGED = {
    "constant input": (4, None),
    "new input": (0, None),
    "round trip": (4, 0),
    "only read": (4, 5),
    "restores what the host overwrote": (None, 0),
}
EVERY_BYTE = """
    static unsigned char data[131072 + 37];
    int main(void) {
        for (int place = 0; place < (int)sizeof data; place += place < 70 || place > 131000 ? 1 : 4099) {
            data[place] ^= 1 << place % 8;
    #pragma omp target map(to : data)
            ;
        }
    }
"""
COSTLY = """
    static double table[1 << 19], input[1 << 19];
    int main(void) {
        for (int round = 1; round <= 20; round++) {
            input[9] = round;
    #pragma omp target map(to : table)
            ;
    #pragma omp target map(to : input)
            ;
        }
    }
"""


def built(source):
    need_offloading()
    opari_py("wrap", "clang-19", *TO_HOST, source.name, "-o", "app", cwd=source.parent)


def test_each_kind_of_copy(tmp_path):
    source = write(tmp_path / "unchanged.c", (PROGRAMS / "unchanged.c").read_text())
    built(source)
    assert opari_py("run", "-q", "--hash-transfers", "-o", "run", "./app", cwd=tmp_path).stdout == "5 7\n"
    found = {name: figures(entry) for name, entry in by_comment(source, report(tmp_path / "run")).items()}
    for name, copies in UNCHANGED.items():
        measured = (found[name].get("unchanged_bytes_to_device"), found[name].get("unchanged_bytes_from_device"))
        assert measured == tuple(count and count * ARRAY for count in copies), name
    shown = invoke("report", "run", "--by", "device", cwd=tmp_path, COLUMNS="140").output
    assert "same_to" in shown and "same_from" in shown and "Hashing the copies took" in shown

    sh("./app", cwd=tmp_path, OPARI_PY_OUT="plain", OPARI_PY_HASH_TRANSFERS=0)
    assert "unchanged_bytes" not in json.dumps(report(tmp_path / "plain")["regions"])


def test_one_bit_anywhere_is_a_change(tmp_path):
    built(write(tmp_path / "bits.c", EVERY_BYTE))
    sh("./app", cwd=tmp_path, OPARI_PY_OUT="run", OPARI_PY_HASH_TRANSFERS=1)
    profile = report(tmp_path / "run")
    mapped = region(profile, "target")
    assert mapped["visits"] > 100 and figures(mapped)["unchanged_bytes_to_device"] == 0


@pytest.mark.parametrize(("hashes", "lines"), [(0, {5, 7}), (1, {5})])
def test_advice_passes_copies_that_are_needed(tmp_path, hashes, lines):
    built(write(tmp_path / "costly.c", COSTLY))
    sh("./app", cwd=tmp_path, OPARI_PY_OUT="run", OPARI_PY_HASH_TRANSFERS=hashes)
    findings = list(devices.find(Facts(Ledger(load(tmp_path / "run")), None, least_s=0)))
    assert {finding.place.line for finding in findings} == lines
    assert all(("by their hashes" in finding.evidence[-1]) == bool(hashes) for finding in findings)
