"""`opari_py.region` and `opari_py.load`."""

import sys

import pytest
from support import region, report, sh, write

import opari_py
from opari_py.diagnostics import OpariError

PROGRAM = """
import opari_py

class Solver:
    @opari_py.region("step")
    def step(self, n):
        "One step."
        with opari_py.region('odd | "name" é'):
            return 1 / n

@opari_py.region("items")
def items():
    yield from range(3)

for n in items():
    try:
        Solver().step(n)
    except ZeroDivisionError:
        print(Solver.step.__doc__)
"""


def test_regions_need_no_instrumenting_and_load_agrees_with_the_report(tmp_path):
    write(tmp_path / "app.py", PROGRAM)
    assert sh(sys.executable, "app.py", cwd=tmp_path, OPARI_PY_OUT="run").stdout == "One step.\n"
    reported = report(tmp_path / "run")
    step = region(reported, "user", name="step", file="app.py", function="Solver.step", line=4, end_line=8, visits=3)
    region(reported, "user", name='odd | "name" é', line=7, visits=3)
    region(reported, "user", name="items", visits=1)

    profile = opari_py.load(tmp_path / "run")
    assert profile.complete
    assert [entry.id for entry in profile.regions] == [entry["id"] for entry in reported["regions"]]
    assert profile.to_pandas().set_index("name").loc["step", "inclusive_s"] == step["inclusive_s"]
    assert profile.to_pandas("thread").groupby("thread").visits.sum().to_dict() == {0: 7}


def test_misuse_is_named(tmp_path):
    with pytest.raises(TypeError, match="needs a name"):
        opari_py.region(print)
    with pytest.raises(OpariError):
        opari_py.load(tmp_path)


def test_the_probes_import_nothing_heavy(tmp_path):
    script = (
        "import sys; before = set(sys.modules); import opari_py.python.probes; from opari_py import region;"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    assert set(sh(sys.executable, "-c", script, cwd=tmp_path).stdout.split()) <= {"opari_py", "__future__"}
    assert not list(tmp_path.iterdir())
