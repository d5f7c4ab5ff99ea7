"""What real programs record for `predict`: loops by iteration, graphs of tasks, and locks."""

import numpy as np
import pytest
from support import need, opari_py, sh, write

from opari_py.analysis.call_tree import CallTree
from opari_py.analysis.prediction.process import ProcessModel
from opari_py.analysis.prediction.task_log import read_graphs
from opari_py.instrument.model import Source
from opari_py.instrument.naming import Namer
from opari_py.instrument.pipeline import dialect_of, instrument_with
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import language_of
from opari_py.measurement import load

# Only one iteration of each loop sleeps, so a busy machine cannot hide which it is.
C_SOURCE = r"""
    #include <omp.h>
    #include <stdio.h>
    #include <unistd.h>
    static long step(long i, long slow) { if (i == slow) usleep(30000); return i; }
    int main(int count, char **words)
    {
        long n = 20 * count, sum = 0, a = 0, b = 0;
    #pragma omp parallel for reduction(+:sum)
        for (int i = 0; i < n; i++) sum += step(i, 13);
    #pragma omp parallel for reduction(+:sum) schedule(static, 3)
        for (int i = 0; i < n; i++) { if (i == 2) continue; sum += step(i, 10); }
    #pragma omp parallel for reduction(+:sum) schedule(dynamic)
        for (long i = 3 * n; i > 0; i -= 3) sum += step(i, 45);
    #pragma omp parallel for reduction(+:sum) schedule(guided) collapse(2)
        for (int i = 0; i < n / 5; i++)
            for (int j = 0; j < 5; j++) sum += step(5 * i + j, 7);
    #pragma omp parallel reduction(+:sum)
        for (int visit = 0; visit < 2000; visit++) {
    #pragma omp for nowait
            for (int i = 0; i < 250 * n; i++) sum += step(i, -1);
        }
        omp_lock_t lock;
        omp_init_lock(&lock);
    #pragma omp parallel
        {
            omp_set_lock(&lock);
            sum++;
            omp_unset_lock(&lock);
    #pragma omp barrier
    #pragma omp single
            {
    #pragma omp task depend(out: a)
                a = 1;
    #pragma omp task depend(in: a) depend(out: b) firstprivate(n)
                b = a + n;
    #pragma omp task depend(in: a)
                sum += a;
    #pragma omp task depend(inout: a, b)
                sum += a + b;
            }
        }
        printf("%ld\n", sum);
    }
"""
FORTRAN_SOURCE = """
    program main
      use iso_c_binding
      interface
        integer(c_int) function usleep(microseconds) bind(c)
          import
          integer(c_int), value :: microseconds
        end function
      end interface
      integer :: i, total
      total = 0
    !$omp parallel do reduction(+:total) schedule(static, 2)
      do 10 i = 1, 20 + command_argument_count()
        if (i == 3) cycle
        if (i == 12) total = total + usleep(30000)
        total = total + i
    10 continue
      print *, total
    end program
"""
C_OUTPUT = f"{190 + 188 + 630 + 190 + 2000 * 4999 * 2500 + 2 + 1 + 22}\n"


def modelled(source, compiler, *options):
    need(compiler)
    opari_py("wrap", *options, compiler, "-fopenmp", source.name, cwd=source.parent)
    output = sh("./a.out", cwd=source.parent, OPARI_PY_OUT="run").stdout
    return ProcessModel(CallTree(load(source.parent / "run")), 0), output


def loops_of(model):
    return [loop for team in model.teams for loop in team.loops]


def count_and_slowest(loop):
    ((_, costs),) = loop.construct.visits
    return loop.iterations, int(costs.between(np.arange(costs.iterations + 1)).argmax())


@pytest.fixture(scope="module", params=["gcc", "clang-19"])
def model(request, tmp_path_factory):
    model, output = modelled(
        write(tmp_path_factory.mktemp("recording") / "a.c", C_SOURCE), request.param, "--iterations"
    )
    assert output == C_OUTPUT
    return model


def test_the_slow_iteration_is_found_under_any_schedule(model):
    assert list(map(count_and_slowest, loops_of(model)[:4])) == [(20, 13), (20, 10), (20, 5), (20, 7)]


def test_many_visits_of_a_long_loop_take_bounded_room(model):
    loop = loops_of(model)[4]
    parts = [each for each in model.work.loop_parts[loop.construct.path] if each.member == 0]
    assert loop.iterations == 5000
    assert {int(each.iterations.sum()) for each in parts} == {2500}
    assert sum(each.weight for each in parts) == pytest.approx(2000, abs=64)
    assert len(parts) <= 64 + 5 * 16
    assert sum(len(each.seconds) for each in parts) <= 4 * 1024 + 60 * 256 + 5 * 16 * 64


def test_tasks_keep_their_dependences(model):
    (graph,) = read_graphs(model.work)
    _, *tasks = graph.roots[0].family()
    tasks.sort(key=lambda task: model.work.run.regions[task.region].line)
    assert [sorted(map(tasks.index, task.after)) for task in tasks] == [[], [0], [0], [1, 2]]


def test_a_lock_belongs_to_the_code_that_holds_it(model):
    work, team = model.work, model.teams[-1]
    assert [hold.count for hold in work.holds[team.path]] == [2]


def test_chunks_are_timed_without_the_flag(tmp_path):
    model, output = modelled(write(tmp_path / "a.c", C_SOURCE), "gcc")
    assert output == C_OUTPUT
    assert count_and_slowest(loops_of(model)[2]) == (20, 5)
    assert len(read_graphs(model.work)) == 1


def test_a_measured_function_that_makes_tasks_of_itself_is_shared_work(tmp_path):
    source = """
        #include <unistd.h>
        void leaf(void) { usleep(5000); }
        void tree(int depth)
        {
            if (!depth) { leaf(); return; }
        #pragma omp task
            tree(depth - 1);
        #pragma omp task
            tree(depth - 1);
        #pragma omp taskwait
        }
        int main(void)
        {
        #pragma omp parallel
        #pragma omp single
            tree(4);
        }
    """
    model, _ = modelled(write(tmp_path / "a.c", source), "gcc", "--functions")
    (team,) = model.teams
    assert sum(team.graphs[0].work_s.values()) >= 16 * 0.005
    assert sum(seconds for (_, limit), seconds in team.times(16).items() if limit == "one-thread") < 0.02


def test_fortran(tmp_path):
    model, output = modelled(write(tmp_path / "a.f90", FORTRAN_SOURCE), "gfortran", "--iterations")
    assert int(output) == 207
    assert list(map(count_and_slowest, loops_of(model))) == [(20, 11)]


def has_probe(name, text):
    source = Source(name, text.encode(), language_of(name))
    outcome = instrument_with(
        source, Selection(iterations=True), dialect_of(source.language, source.line_length), Namer(source)
    )
    return b"next_iteration(" in outcome.data.partition(b"omp parallel")[2]


@pytest.mark.parametrize(
    ("directive", "body", "is_probed"),
    [
        ("for", "a[i] = sqrt(a[i]) * 2;", False),
        ("for", "a[i] = square(a[i]);", False),
        ("for", "for (int j = 0; j < 3; j++) a[i] += j;", False),
        ("for simd", "outside(i);", False),
        ("for ordered(1)", "outside(i);", False),
        ("for order(concurrent)", "outside(i);", False),
        ("for", "outside(i);", True),
        ("for", "a[i] = total(a, i);", True),
        ("for", "for (int j = 0; j < i; j++) a[i] += j;", True),
    ],
)
def test_a_loop_that_may_be_vectorised_gets_no_probe(directive, body, is_probed):
    text = f"""
        static double square(double x) {{ return x * x; }}
        static double total(double *a, int n) {{ double s = 0; while (n--) s += a[n]; return s; }}
        void f(double *a, int n) {{
        #pragma omp parallel {directive}
            for (int i = 0; i < n; i++) {{ {body} }}
        }}
    """
    assert has_probe("a.c", text) == is_probed


@pytest.mark.parametrize(
    ("body", "is_probed"),
    [("a(i) = sqrt(a(i))", False), ("call outside(i)", True), ("do j = 1, i\na(i) = a(i) + j\nend do", True)],
)
def test_nor_does_one_in_fortran(body, is_probed):
    text = f"subroutine f(a, n)\nreal a(n)\n!$omp parallel do\ndo i = 1, n\n{body}\nend do\nend\n"
    assert has_probe("a.f90", text) == is_probed
