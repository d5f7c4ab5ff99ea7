"""The project's own structure, package, samples and docs."""

import ast
import re
import runpy
import shutil
import sys
from pathlib import Path

import click
import pytest
from support import QUICK_RUNTIME, ROOT, measure, opari_py, region, report, sh, write

from opari_py.cli.application import COMMANDS

# Each may import those before it. The top-level modules, `model` and `crew` are open to all.
INSTRUMENTING = ["equivalence", "directives", "languages", "instrument", "sources", "toolchain", "python"]
REPORTING = ["measurement", "analysis"]
MAY_IMPORT = {
    "model": set(),
    "crew": set(),
    **{name: set(half[: place + 1]) for half in (INSTRUMENTING, REPORTING) for place, name in enumerate(half)},
    "runtime": {"runtime"},
    "sources": {*INSTRUMENTING[: INSTRUMENTING.index("toolchain")], "measurement"},
    "launch": {"launch", "toolchain", "measurement"},
    "doctor": {"doctor", "toolchain", *REPORTING},
    "advice": {"advice", *INSTRUMENTING, *REPORTING},
    "notebook": {"notebook", "launch", "output", *INSTRUMENTING, *REPORTING},
    "tuning": {"tuning", "advice", "launch", *INSTRUMENTING, *REPORTING},
    "output": {"output", "advice", "tuning", "instrument", "sources", *REPORTING},
}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if parts[0] == "opari_py" and parts[1:] and (ROOT / "opari_py" / parts[1]).is_dir():
                    yield parts[1]


def test_imports_point_one_way():
    wrong = [
        f"{path.relative_to(ROOT)} imports {name}"
        for package in (ROOT / "opari_py").iterdir()
        if package.name != "cli"
        for path in package.rglob("*.py")
        for name in imported_packages(path)
        if name not in {"model", "crew", *MAY_IMPORT[package.name]}
    ]
    assert wrong == []


def test_no_pattern_repeats_a_group_possessively():
    """Python 3.11.2, which Debian 12 has, keeps what the last, failed round took. An atomic group around it works."""
    possessive = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in (ROOT / "opari_py").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and re.search(r"(?<!\\)\)[*+?]\+", str(node.value))
    ]
    assert possessive == []


def test_the_wrapper_loads_no_library_for_a_file_without_directives(tmp_path):
    write(tmp_path / "a.c", "#include <omp.h>\nint main(void) { return 0; }\n")
    log = opari_py("wrap", "gcc", "-fopenmp", "a.c", cwd=tmp_path, PYTHONPROFILEIMPORTTIME=1).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "opari_py.toolchain.wrapper" in loaded
    assert not loaded & {"lark", "jinja2", "libcst", "click", "rich", "numpy", "dataclasses"}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_loads_by_itself(command, tmp_path):
    """Most tests fork the tool from a process that has loaded them all."""
    assert f"Usage: opari-py {command}" in opari_py(command, "--help", cwd=tmp_path, cold=True).stdout


def test_a_wheel_works_outside_the_checkout(tmp_path):
    ignored = shutil.ignore_patterns(".*", "*.so", "*.egg-info", "__pycache__", "build", "tests")
    shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    (unoptimised := write(tmp_path / "cc", '#!/bin/sh\nexec gcc "$@" -O0 -g0\n')).chmod(0o755)
    sh(sys.executable, "-m", "build", "--outdir", ".", "source", cwd=tmp_path, CC=unoptimised)
    shutil.rmtree(tmp_path / "source")
    (wheel,) = tmp_path.glob("*-abi3-*.whl")
    sh(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    sh(sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "--no-deps", wheel, cwd=tmp_path)
    # The libraries are borrowed. A path given so does not bring the editable install along.
    write(next(tmp_path.glob("env/lib/*/site-packages")) / "libraries.pth", str(Path(click.__file__).parents[1]))
    tool = tmp_path / "env/bin/opari-py"
    assert str(tmp_path) in sh(tool, "config", "--cflags", cwd=tmp_path).stdout
    sample = ROOT / "samples/stommel/stommel.c"
    sh(tool, "wrap", "gcc", "-fopenmp", sample, "-lm", cwd=tmp_path, OPARI_PY_CACHE="cache", **QUICK_RUNTIME)
    assert "parallel for" in sh(tool, "run", "--", "./a.out", "20", "5", cwd=tmp_path).stderr
    sh(tool, "run", "-o", "run", write(tmp_path / "a.py", "#omp single\nx = 1\n"), cwd=tmp_path)
    assert region(report(tmp_path / "run"), "single")["visits"] == 1


def test_the_stommel_sample(tmp_path):
    shutil.copy(ROOT / "samples/stommel/stommel.c", tmp_path)
    opari_py("wrap", "gcc", "-fopenmp", "-O2", "-Wall", "-Wextra", "-Werror", "stommel.c", "-lm", cwd=tmp_path)
    printed = sh("./a.out", "40", "3000", cwd=tmp_path, OPARI_PY_OUT="run").stdout
    # The peak of the closed-form solution is 1.9685.
    assert float(re.search(r"transport ([\d.]+),", printed)[1]) == pytest.approx(1.9685, rel=0.01)
    assert region(report(tmp_path / "run"), "parallel for", function="sweep")["visits"] == 2 * 3000


def test_the_task_sample(tmp_path):
    shutil.copy(ROOT / "samples/tasks/merge_sort.cpp", tmp_path)
    found = measure(tmp_path / "merge_sort.cpp", "-O2", "-Wall", "-Wextra", "-Werror")
    assert region(found, "taskwait")["visits"] == 2**22 // 2**14 - 1


def test_the_generated_pages_are_current():
    pages = runpy.run_path(ROOT / "docs/tools/generate.py")["pages"]()
    assert [path.name for path, text in pages.items() if path.read_text() != text] == [], "run `make docs`"


def test_the_manual_builds_as_a_site(tmp_path):
    sh(sys.executable, "-m", "mkdocs", "build", "-f", ROOT / "docs/tools/mkdocs.yml", "-d", tmp_path, cwd=tmp_path)
    assert {page.stem for page in (ROOT / "docs").glob("*.md")} <= {page.stem for page in tmp_path.glob("*.html")}


def test_links_in_the_docs_lead_somewhere():
    broken = []
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            path = page.parent / target if target else page
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if anchor and path.is_file() else []
            anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
            if not path.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []
