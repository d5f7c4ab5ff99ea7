"""`compare` on real runs."""

import json

from support import opari_py, sh, write


def program(*naps, padding=""):
    loops = "".join(f"#pragma omp parallel\nusleep({nap * 1000});\n" for nap in naps)
    user = "#pragma pomp inst begin(a|`b`)\n#pragma pomp inst end(a|`b`)\n"
    return f"#include <unistd.h>\n{padding}int main(void) {{\n{loops}{user}}}\n"


def record(folder, name, text):
    write(folder / "app.c", text)
    opari_py("wrap", "gcc", "-fopenmp", "app.c", "-o", "app", cwd=folder)
    for number in range(3):
        sh("./app", cwd=folder, OPARI_PY_OUT=folder / name / str(number))


def test_regions_are_matched_across_edits(tmp_path):
    record(tmp_path, "base", program(20, 100))
    record(tmp_path, "slow", program(300, 100, padding="\n\n"))
    record(tmp_path, "more", program(0, 20, 100))
    done = opari_py("compare", "base", "slow", "--fail-over", "100", "--format", "json", cwd=tmp_path, status=1)
    assert [each["line"] for each in json.loads(done.stdout)["regions"] if each["verdict"] == "slower"] == [5]
    assert "slower" in opari_py("compare", "base/0,base/1", "slow/2", cwd=tmp_path).stdout.splitlines()[1]
    # The new first region takes the id of the old one, and the second that of the third.
    markdown = opari_py("compare", "base", "more", "--fail-over", "100%", "--format", "markdown", cwd=tmp_path).stdout
    assert "| `parallel (sum of 3)` | `app.c:3-4` |" in markdown
    assert "| `` a\\|`b` `` |" in markdown


def test_a_run_that_died_passes_no_gate(tmp_path):
    write(tmp_path / "app.c", program(1).replace("usleep(1000)", "_exit(0)"))
    opari_py("wrap", "gcc", "-fopenmp", "app.c", cwd=tmp_path)
    sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run", OMP_NUM_THREADS=1)
    assert "[incomplete-run]" in opari_py("compare", "run", "run", "--fail-over", "5", cwd=tmp_path, status=2).stderr


def test_runs_with_nothing_in_common_pass_no_gate(tmp_path):
    for name in ("a", "b"):
        opari_py("wrap", "gcc", "-fopenmp", write(tmp_path / f"{name}.c", program(1)), cwd=tmp_path)
        sh("./a.out", cwd=tmp_path, OPARI_PY_OUT=name)
    assert "[nothing-compared]" in opari_py("compare", "a", "b", cwd=tmp_path).stderr
    assert "[nothing-compared]" in opari_py("compare", "a", "b", "--fail-over", "5", cwd=tmp_path, status=2).stderr
