import sys

import pytest
from support import opari_py, report, sh, write


@pytest.fixture
def run_script(tmp_path):
    """Runs a script plainly and under `run`, checks that both print the same, and returns the output and the report."""

    def run(text, *options, compare=True, **env):
        write(tmp_path / "app.py", text)
        measured = opari_py("run", "-q", "-o", "run", *options, "app.py", cwd=tmp_path, **env)
        assert measured.stderr == ""
        if compare:
            assert sh(sys.executable, "app.py", cwd=tmp_path, OPARI_PY_OUT="plain", **env).stdout == measured.stdout
        profile = report(tmp_path / "run")
        assert profile["complete"], profile
        return measured.stdout, profile

    return run
