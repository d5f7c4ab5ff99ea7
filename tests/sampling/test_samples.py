"""Samples against programs that burn known amounts of CPU time."""

import csv
import os
import signal

import pytest
from sampling.sampled import Built, Sampled, about
from support import invoke, need, opari_py, region, sh, write

SOURCES = pytest.mark.parametrize("source", ["perf", "timer"])
KERNELS = {
    "solver.cpp": """
        #include <cmath>
        #include <vector>
        namespace sea { struct Grid { std::vector<double> cells; double sweep(); }; }
        double sea::Grid::sweep() {
            double sum = 0;
        #pragma omp parallel for reduction(+ : sum)
            for (int turn = 0; turn < 6000000; turn++)
                sum += std::sin(turn + cells[turn % 9]); /* hot */
            return sum;
        }
        int main() { return sea::Grid{std::vector<double>(9)}.sweep() > 1e9; }
    """,
    "solver.f90": """
        module sea
        contains
          subroutine sweep(total)
            real(8) :: total
            !$omp parallel do reduction(+:total)
            do i = 1, 6000000
              total = total + sin(dble(i)) ! hot
            end do
          end subroutine
        end module
        use sea
        real(8) :: total = 0
        call sweep(total)
        print *, total
        end
    """,
}
PLUGIN = """
    volatile double sink;
    void NAME(void) {
    #pragma pomp inst begin(inside)
        for (int turn = 0; turn < 20000000; turn++) sink = sink * 0.5 + turn;
    #pragma pomp inst end(inside)
    }
"""
HOST = """
    #include <dlfcn.h>
    #include <unistd.h>
    static void *call(const char *file, const char *name) {
        void *library = dlopen(file, RTLD_NOW);
        ((void (*)(void))dlsym(library, name))();
        return library;
    }
    int main(void) {
        void *first = call("./first.so", "first"), *second = call("./second.so", "second");
        dlclose(first);
        ((void (*)(void))dlsym(second, "second"))();
        dlclose(second);
        usleep(50000);
        dlclose(call("./third.so", "third"));
        return dlopen("./first.so", RTLD_NOW | RTLD_NOLOAD) != 0;
    }
"""


@SOURCES
def test_each_line_has_its_time_region_and_function(hot, tmp_path, source):
    found = hot.sample(tmp_path, "lines", source=source)
    team = region(found.report, "parallel")["id"]
    for comment, function, owner, seconds in (
        ("fill", "fill", None, 0.15),
        ("extra", "lines", team, 0.2),
        ("inlined", "inlined_for", team, 0.2),
    ):
        assert {(row["function"], row["region"]) for row in found.rows(comment)} == {(function, owner)}
        assert found.seconds(comment) == about(seconds)
    costliest = found.report["serial_stacks"][0]
    assert [(each["function"], each["line"]) for each in costliest["stack"][1:]] == [
        ("lines", found.line("calls prepare")),
        ("prepare", found.line("calls fill")),
        ("fill", found.line("fill")),
    ]
    assert costliest["stack"][0]["function"] == "main" and not costliest["cut"]
    assert source == "perf" or found.report["sampling"]["sources"] == ["timer"]


def test_spinning_at_a_barrier_is_no_work(hot, tmp_path):
    found = hot.sample(tmp_path, "alternating", OMP_WAIT_POLICY="active", GOMP_SPINCOUNT="infinite")
    assert sum(row["seconds"] for row in found.report["lines"]) == about(0.2)
    spun = [row for row in found.report["waiting_lines"] if "libgomp" in row["module"]]
    assert sum(row["seconds"] for row in spun) > 0.02


@pytest.mark.parametrize(
    ("name", "compiler", "function"),
    [
        ("solver.cpp", "g++", "sea::Grid::sweep()"),
        ("solver.cpp", "clang++-19", "sea::Grid::sweep()"),
        ("solver.f90", "gfortran", "sweep"),
    ],
)
def test_time_in_a_library_goes_to_the_line_that_called_it(tmp_path, name, compiler, function):
    need(compiler)
    source = write(tmp_path / name, KERNELS[name])
    opari_py("wrap", compiler, "-O1", "-g", "-fopenmp", name, "-o", "app", cwd=tmp_path)
    found = Built(source).sample(tmp_path)
    in_libm = [row for row in found.rows("hot") if "libm" in row["module"]]
    assert sum(row["seconds"] for row in in_libm) > 0.4 * sum(row["seconds"] for row in found.report["lines"])
    assert {row["called_from"]["function"] for row in in_libm} == {function}


@SOURCES
def test_samples_survive_a_kill(hot, tmp_path, source):
    found = hot.sample(tmp_path, "killed", source=source, status=-signal.SIGKILL)
    assert found.seconds("before the kill") == about(0.6)


@pytest.mark.parametrize(("source", "handled"), [("perf", 0), ("timer", 1)])
def test_sleeps_and_signals_are_left_alone(hot, tmp_path, source, handled):
    found = hot.sample(tmp_path, "surroundings", source=source)
    if source == "perf":
        found.need_perf()
    assert found.printed == f"0 interrupted, {handled} handled, 0 signals\n"


@SOURCES
def test_threads_and_children_that_come_and_go(hot, tmp_path, source):
    """The main thread ends first, and the process must still end with the last of the program's own."""
    found = hot.sample(tmp_path, "comings_and_goings", source=source)
    assert found.seconds("own thread") == about(4 * 0.06) and found.run.complete


def test_nothing_is_sampled_while_measuring_is_off(hot, tmp_path):
    found = hot.sample(tmp_path, "switched_off")
    assert (found.seconds("off"), found.seconds("on")) == (0, about(0.1))


@SOURCES
def test_libraries_with_probes_may_be_unloaded(hot, tmp_path, source):
    plugin = write(tmp_path / "plugin.c", PLUGIN)
    for name in ("first", "second", "third"):
        opari_py("wrap", "gcc", "-shared", "-fPIC", f"-DNAME={name}", plugin, "-o", f"{name}.so", cwd=tmp_path)
    sh("gcc", write(tmp_path / "host.c", HOST), "-o", "app", cwd=tmp_path)
    os.symlink(hot.source.with_name("without_perf"), tmp_path / "without_perf")
    found = Built(plugin).sample(tmp_path, source=source)
    seconds = {
        os.path.basename(row["module"]): row["seconds"]
        for row in found.report["lines"]
        if row["function"] in ("first", "second", "third") and row["region"]
    }
    assert set(seconds) == {"first.so", "second.so", "third.so"}
    assert seconds["second.so"] > 1.3 * min(seconds["first.so"], seconds["third.so"])
    assert any(
        "no lines for first.so, second.so, third.so; build with -g" in note
        for note in found.report["sampling"]["notes"]
    )


def test_run_keeps_the_names_beyond_the_next_build(hot, tmp_path):
    write(tmp_path / "hot.c", hot.source.read_text())
    opari_py("wrap", "gcc", "-g", "-fopenmp", "hot.c", "-o", "app", cwd=tmp_path)
    done = opari_py("run", "--sample", "-o", "kept", "./app", "switched_off", cwd=tmp_path)
    assert "report --by line kept" in done.stderr
    bare = Built(tmp_path / "hot.c").sample(tmp_path, "switched_off")
    os.utime(tmp_path / "app", (0, 0))
    assert Sampled(bare.source, tmp_path / "kept").seconds("on") == about(0.1)
    assert not bare.rows("on") and any(
        "app, which has been rebuilt" in note for note in bare.report["sampling"]["notes"]
    )

    text = invoke("report", "kept", "--by", "line", cwd=tmp_path).stdout
    assert f"hot.c:{bare.line('on')}" in text and "serial code" in text and len(text.splitlines()) <= 24
    rows = list(
        csv.DictReader(invoke("report", "kept", "--by", "line", "--format", "csv", cwd=tmp_path).stdout.splitlines())
    )
    assert (rows[0]["file"], rows[0]["line"], rows[0]["region"]) == ("hot.c", str(bare.line("on")), "")


def test_a_run_without_samples_says_how_to_get_them(hot, tmp_path):
    hot.sample(tmp_path, "alternating", OPARI_PY_SAMPLE=0)
    done = opari_py("report", "run", "--by", "line", "--format", "json", cwd=tmp_path, status=2)
    assert done.stdout == "" and "run --sample" in done.stderr


def test_within_a_region(hot, tmp_path):
    found = hot.sample(tmp_path, "comings_and_goings")
    done = invoke("report", found.folder, "--by", "line", "--within", "apart", "--format", "csv", cwd=hot.source.parent)
    assert {row["region"] for row in csv.DictReader(done.stdout.splitlines())} == {region(found.report, "user")["id"]}
