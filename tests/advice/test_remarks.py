"""LLVM's remarks, from the real clang."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support import need, opari_py, write

KERNELS = Path(__file__).with_name("programs") / "kernels.c"
ESCAPES = """
void use(double *);
#pragma omp declare target(use)
static inline void NAME_step(double start) {
    double mine = start;
    use(&mine);
}
static inline void NAME(double *a, int n) {
#pragma omp target teams distribute parallel for map(a[0 : n])
    for (int i = 0; i < n; i++)
        NAME_step(a[i]);
}
"""


@pytest.fixture(autouse=True)
def clang(monkeypatch):
    need("clang-19")
    monkeypatch.setenv("OPARI_PY_CLANG", "clang-19")


def remarks(advice):
    return {(each["code"], each["line"]): each for each in advice["findings"] if each["code"].startswith("OMP")}


def test_each_remark_stands_at_its_line_and_its_advice_helps(tmp_path, advise_json):
    shutil.copy(KERNELS, tmp_path)
    lines = KERNELS.read_text().splitlines()
    marked = {(code, number) for number, line in enumerate(lines, 1) for code in re.findall(r"OMP\d+", line)}
    found = remarks(advise_json("--source", "kernels.c"))
    assert marked <= found.keys()
    assert {(each["file"], each["lost_s"]) for each in found.values()} == {("kernels.c", None)}
    assert "might use value" in next(each["message"] for each in found.values() if each["code"] == "OMP112")
    missed = {each["code"] for each in found.values() if not each["done"]}
    assert missed == {"OMP112", "OMP113", "OMP121", "OMP132", "OMP133", "OMP150"}

    mended = remarks(advise_json("--source", "kernels.c", "--flags", "-DMENDED"))
    assert {each["code"] for each in mended.values() if not each["done"]} == {"OMP150"}


def test_flags_come_from_the_database_and_its_commands_are_not_run(tmp_path, advise_json):
    write(tmp_path / "my include/kernel.h", ESCAPES)
    write(tmp_path / "src/a.cpp", '#include "kernel.h"\nvoid f(double *a) { chosen(a, SIZE); }\n')
    failed = opari_py("advise", "--source", ".", cwd=tmp_path)
    assert re.search(r"src/a.cpp: warning: .*undeclared identifier.*--flags.*\[no-remarks\]", failed.stderr)

    command = "touch ran '-I../my include' -D NAME=chosen -DSIZE=8 -fconserve-stack -o ran -c ../src/a.cpp"
    entry = {"directory": str(tmp_path / "build"), "file": "../src/a.cpp", "command": command}
    write(tmp_path / "build/compile_commands.json", json.dumps([entry]))
    assert remarks(advise_json("--source", "."))["OMP112", 4]["file"] == "my include/kernel.h"
    assert [path.name for path in (tmp_path / "build").iterdir()] == ["compile_commands.json"]


@pytest.mark.parametrize(("text", "cause"), [("[\n{,", ":2:2: error: not JSON"), ("[3]", "not a list of entries")])
def test_a_bad_database_is_named(text, cause, tmp_path):
    write(tmp_path / "a.c", ESCAPES)
    write(tmp_path / "compile_commands.json", text)
    error = opari_py("advise", "--source", ".", cwd=tmp_path, status=2).stderr
    assert (cause in error, "compile_commands.json" in error, len(error.splitlines())) == (True, True, 1)


def test_without_clang_it_says_so_and_goes_on(tmp_path):
    shutil.copy(KERNELS, tmp_path)
    done = opari_py("advise", "--source", ".", cwd=tmp_path, OPARI_PY_CLANG="", PATH=tmp_path)
    assert "no clang was found" in done.stderr
    assert ("mergeable-regions" in done.stdout, ". OMP1" in done.stdout) == (True, False)


def test_a_run_puts_the_slow_kernel_first(tmp_path, advise_json):
    kernels = "".join(ESCAPES.replace("NAME", name) for name in ("quick", "slow"))
    write(tmp_path / "a.c", kernels + "int main(void) { double a[200] = {0}; quick(a, 1); slow(a, 200); }\n")
    write(tmp_path / "use.c", "#include <unistd.h>\nvoid use(double *value) { *value = usleep(1000); }\n")
    opari_py("wrap", "gcc", "-fopenmp", "a.c", "use.c", cwd=tmp_path)
    unranked = advise_json("--source", "a.c")
    opari_py("run", "--", "./a.out", cwd=tmp_path)
    slow, quick = (each for each in advise_json("--source", "a.c")["findings"] if each["code"] == "OMP112")
    assert [line for code, line in remarks(unranked) if code == "OMP112"] == [quick["line"], slow["line"]] == [4, 16]
    assert slow["at_most"]
    assert slow["lost_s"] >= 0.1 > quick["lost_s"] > 0
