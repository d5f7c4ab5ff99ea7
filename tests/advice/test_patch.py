"""`advise --patch`: other people's tools apply it, and the patched program computes the same."""

import shutil
from collections import Counter
from pathlib import Path

import pytest
from support import need, opari_py, sh, write

PROGRAMS = Path(__file__).with_name("programs")
TWO_LOOPS = "void f(int *a) {\n#pragma omp parallel for\nfor (int i = 0; i < 9; i++) a[i] = 1;\n" + (
    "#pragma omp parallel for\nfor (int i = 0; i < 9; i++) a[i]++;\n}"
)


def apply_patch(folder, *sources, tool="git apply"):
    need(tool.split()[0])
    sh("sh", "-c", f'opari-py advise --patch "$@" > fix.diff && {tool} < fix.diff', "sh", *sources, cwd=folder)


@pytest.mark.parametrize(
    ("name", "compilers", "expected"),
    [
        ("rewrites.c", ("gcc", "clang-19"), {"mergeable-regions": 2, "redundant-barrier": 2, "split-kernel": 1}),
        ("rewrites.f90", ("gfortran",), {"mergeable-regions": 1, "redundant-barrier": 1, "split-kernel": 1}),
        ("rewrites.f", ("gfortran",), {"mergeable-regions": 1}),
    ],
)
def test_the_patched_program_computes_the_same(name, compilers, expected, tmp_path, advise_json):
    need(*compilers)
    shutil.copy(PROGRAMS / name, tmp_path)
    findings = advise_json("--source", name, "--no-remarks")["findings"]
    assert Counter(finding["code"] for finding in findings) == expected
    assert all(finding["patch"] and finding["lost_s"] is None for finding in findings)
    sh(compilers[0], "-fopenmp", name, "-o", "before", cwd=tmp_path)
    printed = sh("./before", cwd=tmp_path).stdout

    apply_patch(tmp_path, "--source", name)
    for compiler in compilers:
        sh(compiler, "-fopenmp", "-O2", name, "-o", "after", cwd=tmp_path)
        for threads in (1, 2, 5):
            assert sh("./after", cwd=tmp_path, OMP_NUM_THREADS=threads).stdout == printed
    assert advise_json("--source", name, "--no-remarks")["findings"] == []
    assert ("fills a" in (tmp_path / name).read_text()) == (name != "rewrites.f")


@pytest.mark.parametrize("tool", ["git apply", "patch --binary -p1"])
def test_a_patch_keeps_every_other_byte(tool, tmp_path):
    original = b"\xef\xbb\xbf/* gr\xfcn */\r\n" + TWO_LOOPS.replace("\n", "\r\n").encode()
    files = [tmp_path / "my src" / name for name in ("zwei w\u00f6rter.c", 'q"uote.c')]
    files[0].parent.mkdir()
    for file in files:
        file.write_bytes(original)
    apply_patch(tmp_path, "--source", "my src", tool=tool)
    expected = original.replace(b"parallel for", b"parallel\r\n{\r\n#pragma omp for", 1)
    assert {file.read_bytes() for file in files} == {expected.replace(b"parallel for", b"for nowait") + b"\r\n}"}


def test_an_empty_patch_says_so(tmp_path):
    (tmp_path / "a.c").write_text("void f(void) {\n#pragma omp parallel\n;\n}\n")
    done = opari_py("advise", "--patch", cwd=tmp_path)
    assert (done.stdout, "[empty-patch]" in done.stderr) == ("", True)


@pytest.mark.parametrize(
    ("name", "compiler", "printed", "is_patched"),
    [
        ("patch_bounds.f90", "gfortran", "5050 1", False),
        ("patch_breaks_build.f90", "gfortran", "45450.000000000000", True),
        ("patch_changes_result.f90", "gfortran", "3000", False),
        ("patch_firstprivate.c", "clang-19", "1 1 1 1", False),
        ("patch_section.c", "gcc", "25", False),
    ],
)
def test_a_merge_that_could_go_wrong(name, compiler, printed, is_patched, tmp_path, advise_json):
    need(compiler)
    shutil.copy(PROGRAMS / "unsafe" / name, tmp_path)
    (finding,) = advise_json("--source", name, "--no-remarks")["findings"]
    assert (finding["patch"], finding["fix"].startswith("If ")) == (is_patched, not is_patched)
    apply_patch(tmp_path, "--source", name, tool="patch -p1")
    sh(compiler, "-O1", "-fopenmp", name, cwd=tmp_path)
    assert sh("./a.out", cwd=tmp_path, OMP_NUM_THREADS=4).stdout.split() == printed.split()


@pytest.mark.parametrize("name", ["reduction_read_elsewhere.c", "remove_needed_barrier.c"])
def test_no_fix_is_given_that_would_change_the_result(name, advise_json):
    assert advise_json("--source", PROGRAMS / "unsafe" / name, "--no-remarks")["findings"] == []


def test_a_finding_stands_at_the_region_that_ran(tmp_path, advise_json):
    need("gfortran")
    shutil.copy(PROGRAMS / "unsafe/source_findings.f90", tmp_path)
    opari_py("wrap", "gfortran", "-fopenmp", "source_findings.f90", cwd=tmp_path)
    sh("./a.out", cwd=tmp_path, OPARI_PY_OUT=tmp_path / "run", OMP_NUM_THREADS=1)
    findings = advise_json("run", "--source", "source_findings.f90")["findings"]
    assert [(each["code"], each["line"]) for each in findings if each["code"].startswith(("fork-in", "critical"))] == [
        ("fork-in-loop", 13)
    ]


@pytest.mark.parametrize(
    ("setting", "options"),
    [('exclude = ["vendor/"]', ()), ('include = ["own.c"]', ()), ("", ("--exclude", "vendor"))],
)
def test_excluded_files_are_neither_examined_nor_patched(setting, options, tmp_path, advise_json):
    write(tmp_path / "opari-py.toml", setting)
    for name in ("src/own.c", "src/vendor/other.c"):
        write(tmp_path / name, TWO_LOOPS)
    assert [each["file"] for each in advise_json("--source", "src", "--no-remarks", *options)["findings"]] == ["own.c"]
    patch = opari_py("advise", "--patch", *options, cwd=tmp_path).stdout
    assert [line for line in patch.splitlines() if line.startswith("+++")] == ["+++ b/src/own.c"]
