import json

import pytest
from support import invoke, need, opari_py, sh, write


def function(name, *directives):
    return f"void {name}(void) {{\n" + "".join(f"#pragma omp {text}\nfor (;;);\n" for text in directives) + "}\n"


FIRST, SECOND = "for schedule(static) nowait", "for reduction(+:s)"
OLD = function("f", FIRST, SECOND) + function("g", "single")


def changes(tmp_path, new, old="old", status=1):
    write(tmp_path / "old/a.c", OLD)
    for name, text in new.items():
        write(tmp_path / "new" / name, text)
    listed = json.loads(opari_py("diff", old, "new", "--format", "json", cwd=tmp_path, status=status).stdout)["changes"]
    return [(each["change"], each["line"], *each["clauses_removed"], *each["clauses_added"]) for each in listed]


@pytest.mark.parametrize(
    "new",
    [
        {"a.c": "\n\n" + function("g", "single") + function("f", FIRST, SECOND)},
        {"a.c": function("f", SECOND, "for nowait,  schedule( static )"), "b.c": function("g", "single")},
    ],
)
def test_moving_and_respelling_is_no_change(new, tmp_path):
    assert changes(tmp_path, new, status=0) == []


@pytest.mark.parametrize(
    ("directives", "wanted"),
    [
        (("for", FIRST, SECOND), [("added", 2)]),
        ((SECOND,), [("removed", 2)]),
        (("for schedule(dynamic) nowait", SECOND), [("changed", 2, "schedule(static)", "schedule(dynamic)")]),
        ((f"target\n#pragma omp {FIRST}", SECOND), [("added", 2), ("unmeasured", 3)]),
    ],
)
def test_changes(directives, wanted, tmp_path):
    assert changes(tmp_path, {"a.c": function("f", *directives) + function("g", "single")}) == wanted


def test_how_a_move_and_a_rename_are_shown(tmp_path):
    first, second = "for (int i = 0; i < n; i++) a[i] = i;\n", "for (int i = 0; i < n; i++) b[i] = a[n - i];\n"
    write(tmp_path / "old/a.c", f"void f() {{\n#pragma omp for\n{first}#pragma omp for nowait\n{second}}}")
    write(tmp_path / "new/a.c", f"void g() {{\n#pragma omp for nowait\n{first}#pragma omp for\n{second}}}")
    wanted = "a.c:2: renamed: f to g\na.c:2: moved: for in g: +nowait (it was on the for of line 4)\n"
    assert opari_py("diff", "old", "new", cwd=tmp_path, status=1).stdout == wanted
    done = opari_py("diff", "old", "new", "--format", "json", cwd=tmp_path, status=1)
    renamed, moved = json.loads(done.stdout)["changes"]
    assert (renamed["change"], renamed["previous"]["function"], renamed["function"]) == ("renamed", "f", "g")
    assert (moved["change"], moved["clauses_added"], moved["movement"]) == (
        "moved",
        ["nowait"],
        "it was on the for of line 4",
    )


def test_instrumented_trees(tmp_path):
    write(tmp_path / "src/a.c", OLD)
    opari_py("instrument", "src", "-o", "all", cwd=tmp_path)
    opari_py("instrument", "src", "-o", "some", "--disable", "single", cwd=tmp_path)
    opari_py("diff", "src", "all", cwd=tmp_path)
    done = opari_py("diff", "all", "some", cwd=tmp_path, status=1)
    assert done.stdout == "a.c:8: no longer measured: single in g: (it has no probes)\n"


def test_git_revisions_and_annotations(tmp_path):
    need("git")
    sh("git", "init", cwd=tmp_path)
    for text in (OLD, OLD.replace("+:s", "+:s,t") + "\n"):
        write(tmp_path / "src/a,b.c", text)
        sh("git", "add", ".", cwd=tmp_path)
        sh("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m.", cwd=tmp_path)
    wanted = "::notice file=src/a%2Cb.c,line=4,title=opari-py::changed: for in f: -reduction(+:s) +reduction(+:s,t)\n"
    for folder, old, new in ((".", "HEAD~", "HEAD"), ("src", "HEAD~", "."), (".", "HEAD~:src", "src")):
        assert opari_py("diff", old, new, "--format", "github", cwd=tmp_path / folder, status=1).stdout == wanted
    assert sh("git", "status", "--porcelain", cwd=tmp_path).stdout == ""
    assert "no such file, folder or git revision" in opari_py("diff", "nope", "HEAD", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("kinds", "status"), [("all", 1), ("moved,removed", 1), ("added", 0), ("none", 0), ("gone", 2)]
)
def test_only_the_chosen_kinds_fail(kinds, status, tmp_path):
    write(tmp_path / "old/a.c", OLD)
    write(tmp_path / "new/a.c", function("g", "single"))
    done = invoke("diff", "old", "new", "--fail-on", kinds, cwd=tmp_path, status=status)
    assert done.stdout.count("removed") == (0 if status == 2 else 2)
