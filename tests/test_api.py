"""The public Python names, as docs/api.md shows them."""

import importlib
import re
import shutil

import pytest
from support import ROOT, measure

import opari_py

PAGE = (ROOT / "docs/api.md").read_text()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    (folder / "src").mkdir()
    shutil.copy(ROOT / "samples/stommel/stommel_slow.c", folder / "src/ocean.c")
    measure(folder / "src/ocean.c", "-O2", "-lm")
    shutil.copytree(folder / "src/run", folder / "before")
    shutil.move(folder / "src/run", folder / "opari-py-runs/20260101-000000-0000")
    return folder


def codes(advice):
    return [(finding.code, finding.lost_s) for finding in advice.findings]


def test_every_listed_name_exists():
    rows = re.findall(r"(?m)^\| `(opari_py[\w.]*)` \| (.*) \|$", PAGE)
    listed = {module: re.findall(r"`(\w+)`", names) for module, names in rows}
    assert set(opari_py.__all__) < set(listed["opari_py"])
    missing = [
        name for module, names in listed.items() for name in names if not hasattr(importlib.import_module(module), name)
    ]
    assert missing == []


def test_advise_takes_a_run_in_any_form(project, monkeypatch):
    monkeypatch.chdir(project)
    profile = opari_py.load("before")
    expected = codes(opari_py.advise(profile, least_percent=0))
    assert expected
    for run in (profile.run, "before", project / "before", None):
        assert codes(opari_py.advise(run, least_percent=0)) == expected


def test_sources_take_one_call_and_a_run_prices_them(project):
    assert dict(codes(opari_py.advise(sources=project / "src")))["mergeable-regions"] is None
    assert dict(codes(opari_py.advise(project / "before", sources=[project / "src"])))["mergeable-regions"] > 0


def test_bad_input_raises_one_error(tmp_path):
    with pytest.raises(opari_py.OpariError) as raised:
        opari_py.advise(tmp_path)
    assert raised.value.diagnostic.code == "not-a-run"


def test_the_examples_that_read_a_run(project, monkeypatch, capsys):
    monkeypatch.chdir(project)
    for example in re.findall(r"(?s)```python\n((?:import|from) .*?)```", PAGE):
        exec(example, {})
        assert "ocean.c" in capsys.readouterr().out
