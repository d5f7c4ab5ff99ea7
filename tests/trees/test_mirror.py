"""`instrument` and `regions` on trees."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from support import OPARI_PY, ROOT, need, opari_py, sh, write

from opari_py.instrument.selection import Selection
from opari_py.sources import stamp_cache
from opari_py.sources.mirror import write_mirror
from opari_py.sources.walking import MANIFEST, read_tree

PROGRAM = "int main(void) {\n#pragma omp parallel\n{\n#pragma omp barrier\n}\n}\n"


@pytest.fixture
def project(tmp_path):
    write(tmp_path / "src/a/b.c", PROGRAM)
    write(tmp_path / "src/plain.c", "int x;\n")
    write(tmp_path / "src/run.sh", "#!/bin/sh\n").chmod(0o755)
    return tmp_path


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def identities(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def statuses(project, *options):
    listing = json.loads(opari_py("regions", "src", "--format", "json", *options, cwd=project).stdout)
    return [entry["status"] for entry in listing["directives"]]


def test_the_mirror_holds_every_file_and_the_sources_are_untouched(project):
    before = contents(project / "src")
    opari_py("instrument", "src", cwd=project)
    mirror = contents(project / "instrumented")
    assert contents(project / "src") == before
    assert {name for name in mirror if mirror[name] != before.get(name)} == {"a/b.c", MANIFEST}
    assert os.access(project / "instrumented/run.sh", os.X_OK)


def test_regions_json(project):
    listing = json.loads(opari_py("regions", "src", "--format", "json", cwd=project).stdout)
    wanted = {
        "file": "a/b.c",
        "line": 2,
        "end_line": 5,
        "function": "main",
        "construct": "parallel",
        "status": "measured",
        "reason": None,
    }
    assert listing["schema"] == 1
    assert wanted.items() <= listing["directives"][0].items()
    assert "a/b.c:2-5" in opari_py("regions", "src", cwd=project).stdout


def test_the_same_bytes_in_any_folder_at_any_j(tmp_path):
    for name, jobs in (("one", "1"), ("else/where", "2")):
        shutil.copytree(ROOT / "tests/cases", tmp_path / name / "tree")
        opari_py(
            "instrument",
            tmp_path / name / "tree",
            "-j",
            jobs,
            "-o",
            tmp_path / name / "out",
            cwd=tmp_path,
            PYTHONHASHSEED=jobs,
        )
    assert contents(tmp_path / "one/out") == contents(tmp_path / "else/where/out")


def test_a_second_run_touches_only_what_changed(project):
    opari_py("instrument", "src", cwd=project)
    built = write(project / "instrumented/plain.o", "from make")
    before = identities(project / "instrumented")
    write(project / "src/plain.c", "int y;\n")
    (project / "src/run.sh").unlink()
    opari_py("instrument", "src", cwd=project)
    after = identities(project / "instrumented")
    assert {path.name for path in before if before[path] != after.get(path)} == {"plain.c", "run.sh", MANIFEST}
    assert built.exists()


def test_remembered_results_yield_to_any_change(project, monkeypatch):
    monkeypatch.setattr(stamp_cache, "_SETTLED_NS", 0)

    def written(selection):
        return write_mirror(read_tree([str(project / "src")]), str(project / "out"), selection).written

    assert [written(Selection()), written(Selection())] == [3, 0]
    write(project / "out/a/b.c", "damaged")
    write(project / "src/plain.c", "int longer;\n")
    assert [written(Selection()), written(Selection(frozenset({"barrier"})))] == [2, 1]


def test_a_module_is_mirrored_anew_when_pythran_exports_come_or_go(tmp_path, monkeypatch):
    monkeypatch.setattr(stamp_cache, "_SETTLED_NS", 0)
    module = write(tmp_path / "src/k.py", "def f():\n    #omp single\n    x = 1\n")

    def has_probes():
        write_mirror(read_tree([str(tmp_path / "src")]), str(tmp_path / "out"), Selection())
        return (tmp_path / "out/k.py").read_text() != module.read_text()

    assert has_probes()
    exports = write(tmp_path / "src/k.pythran", "export f()\n")
    assert not has_probes()
    exports.unlink()
    assert has_probes()


def test_files_given_one_at_a_time_add_up(project):
    write(project / "src/second.c", PROGRAM)
    for name in ("plain.c", "second.c"):
        opari_py("instrument", f"src/{name}", cwd=project)
    assert set(contents(project / "instrumented")) == {"plain.c", "second.c", MANIFEST}


def test_check_and_diff_write_nothing(project):
    opari_py("instrument", "src", "--check", cwd=project, status=1)
    assert not (project / "instrumented").exists()
    opari_py("instrument", "src", cwd=project)
    assert opari_py("instrument", "src", "--diff", cwd=project).stdout == ""
    write(project / "src/a/b.c", PROGRAM.replace("barrier", "flush").rstrip())
    (project / "src/plain.c").unlink()
    before = contents(project / "instrumented")
    patch = write(project / "patch", opari_py("instrument", "src", "--diff", cwd=project, status=1).stdout)
    assert contents(project / "instrumented") == before
    sh("patch", "-p0", "-i", patch, cwd=project)
    opari_py("instrument", "src", "--check", cwd=project)


def test_what_is_not_mirrored(project):
    need("git")
    source = project / "src"
    write(source / ".gitignore", "*.o\nbuild/\n!keep.o\n")
    for name in ("x.o", "keep.o", "committed.o", "build/y.c", "opari-py-runs/1/data"):
        write(source / name, "")
    sh("git", "init", cwd=source)
    sh("git", "add", "--force", "committed.o", cwd=source)
    for _ in range(2):
        opari_py("instrument", ".", cwd=source)
    wanted = {".gitignore", "a/b.c", "plain.c", "run.sh", "keep.o", "committed.o", MANIFEST}
    assert set(contents(source / "instrumented")) == wanted


def test_links(project):
    write(project / "elsewhere/far.c", PROGRAM)
    links = {"near.c": project / "src/a/b.c", "far": "../elsewhere", "loop": ".", "up": "..", "dangling": "nothing"}
    for name, target in links.items():
        (project / "src" / name).symlink_to(target)
    opari_py("instrument", "src", cwd=project)
    mirror = project / "instrumented"
    assert [os.readlink(mirror / name) for name in ("near.c", "loop", "dangling")] == ["a/b.c", ".", "nothing"]
    assert "opari_py_fork" in (mirror / "far/far.c").read_text()
    assert (project / "elsewhere/far.c").read_text() == PROGRAM


def test_a_fortran_include_file_takes_the_form_of_its_includer(tmp_path):
    write(tmp_path / "src/a.f", "c\n      include 'body.inc'\n      end\n")
    write(tmp_path / "src/body.inc", "c$omp barrier\n")
    assert statuses(tmp_path) == ["measured"]


@pytest.mark.parametrize(
    ("output", "code"), [("src", "output-is-source"), (".", "output-is-source"), ("src/a", "foreign-output")]
)
def test_an_output_folder_that_would_lose_files_is_refused(output, code, project):
    before = contents(project)
    assert f"[{code}]" in opari_py("instrument", "src", "-o", output, cwd=project, status=2).stderr
    assert contents(project) == before


def test_a_foreign_file_in_a_mirror_is_not_replaced(project):
    opari_py("instrument", "src", cwd=project)
    theirs = write(project / "instrumented/new.c", "mine")
    write(project / "src/new.c", "int z;\n")
    assert "instrumented/new.c: error:" in opari_py("instrument", "src", cwd=project, status=2).stderr
    assert theirs.read_text() == "mine"


def test_a_bad_directive_leaves_the_rest_done(project):
    write(project / "src/bad.c", "void f(void) {\n#pragma omp parallel if(\n;\n}\n")
    assert "src/bad.c:2:1: warning:" in opari_py("instrument", "src", cwd=project).stderr
    assert "opari_py_fork" in (project / "instrumented/a/b.c").read_text()
    assert "src/bad.c:2:1: error:" in opari_py("instrument", "src", "--strict", cwd=project, status=2).stderr


def test_an_unreadable_file_leaves_the_rest_done(project):
    (project / "src/unreadable.c").symlink_to("/proc/self/mem")  # which even root cannot read from its start
    done = opari_py("instrument", "src", cwd=project, status=2)
    assert "src/unreadable.c: error: Input/output error [io]" in done.stderr
    assert (project / "instrumented/a/b.c").exists()


def test_interrupted_and_simultaneous_runs_leave_a_whole_mirror(tmp_path):
    for number in range(300):
        write(tmp_path / f"src/{number}.c", PROGRAM)
    command = [OPARI_PY, "instrument", "src", "-q"]
    killed = subprocess.Popen(command, cwd=tmp_path)
    while killed.poll() is None and not (tmp_path / "instrumented/0.c").exists():
        time.sleep(0.002)
    killed.send_signal(signal.SIGKILL)
    killed.wait()
    together = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
    assert [run.wait(60) for run in together] == [0, 0]
    opari_py("instrument", "src", "--check", cwd=tmp_path)
    assert len(contents(tmp_path / "instrumented")) == 301


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        (["--disable", "barrier"], ["measured", "disabled"]),
        (["--disable", "omp:sync,locks"], ["measured", "disabled"]),
        (["--disable", "omp"], ["disabled", "disabled"]),
        (["--exclude", "a/"], ["disabled", "disabled"]),
        (["--include", "*.f90"], ["disabled", "disabled"]),
        (["--include", "b.c"], ["measured", "measured"]),
        (["--filter", "rules"], ["disabled", "measured"]),
    ],
)
def test_choosing(options, wanted, project):
    write(project / "rules", "# only barriers\nexclude function ma*\ninclude construct barrier\n")
    assert statuses(project, *options) == wanted


@pytest.mark.parametrize(("name", "heading"), [("opari-py.toml", ""), ("pyproject.toml", "[tool.opari-py]\n")])
def test_settings(name, heading, project):
    write(project / name, f'{heading}exclude = ["src/a/*.c"]\n')
    assert statuses(project) == ["disabled", "disabled"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '\nexclud = ["a"]',
            "opari-py.toml:2:1: error: unknown key 'exclud'; did you mean 'exclude'? [unknown-setting]",
        ),
        ("strict = 1", "opari-py.toml:1:1: error: 'strict' must be true or false"),
        ("disable = [", "opari-py.toml:1:1: error: Invalid value"),
        (
            'disable = ["atomics"]',
            "opari-py.toml:1:1: error: cannot disable 'atomics': no such construct or group; did you mean 'atomic'?",
        ),
        ('filter = "opari-py.toml"', "opari-py.toml:1:1: error: expected 'exclude|include"),
    ],
)
def test_bad_settings(text, message, project):
    (project / "opari-py.toml").write_text(text)
    assert message in opari_py("regions", "src", cwd=project, status=2).stderr
