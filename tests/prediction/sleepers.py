"""Random programs of sleeps. They scale to any number of threads on any machine, so a prediction can be checked."""

import random

SCHEDULES = ("static", "static", "static,1", "static,3", "dynamic", "dynamic,4", "guided")
C_HEAD = """#include <omp.h>
#include <time.h>
static omp_lock_t lock;
static char cell[4096];
static void nap(double ms)
{
    struct timespec t = {(time_t)(ms / 1000), (long)(ms * 1e6) % 1000000000};
    nanosleep(&t, 0);
}
static void tree(int depth, double leaf, double merge)
{
    if (!depth) { nap(leaf); return; }
#pragma omp task
    tree(depth - 1, leaf, merge);
#pragma omp task
    tree(depth - 1, leaf, merge);
#pragma omp taskwait
    nap(merge);
}
int main(void)
{
    omp_init_lock(&lock);
"""
FORTRAN_HEAD = """module naps
  use iso_c_binding
  use omp_lib
  integer(omp_lock_kind) :: lock
  integer :: cell(0:4095)
  interface
    integer(c_int) function usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end function
  end interface
contains
  subroutine nap(ms)
    real, intent(in) :: ms
    if (usleep(int(ms * 1000)) /= 0) stop 1
  end subroutine
  recursive subroutine tree(depth, leaf, merge)
    integer, value :: depth
    real, value :: leaf, merge
    if (depth == 0) then
      call nap(leaf)
      return
    end if
!$omp task
    call tree(depth - 1, leaf, merge)
!$omp end task
!$omp task
    call tree(depth - 1, leaf, merge)
!$omp end task
!$omp taskwait
    call nap(merge)
  end subroutine
end module
program main
  use naps
  integer :: i, j, step
  call omp_init_lock(lock)
"""


class C:
    suffix, head, tail, loop_word = ".c", C_HEAD, "return 0; }\n", "for"

    def call(self, name, *arguments):
        return f"{name}({', '.join(map(str, arguments))});\n"

    def block(self, directive, body):
        return f"#pragma omp {directive}\n{{\n{body}}}\n"

    def count(self, name, trips, body):
        return f"for (int {name} = 0; {name} < {trips}; {name}++) {{\n{body}}}\n"

    def loop(self, directive, trips, body):
        return f"#pragma omp {directive}\n{self.count('i', trips, body)}"

    def sections(self, bodies):
        return self.block("parallel sections", "".join(f"#pragma omp section\n{body}" for body in bodies))

    def locked(self, body):
        return f"omp_set_lock(&lock);\n{body}omp_unset_lock(&lock);\n"

    def cell(self, index):
        return f"cell[{index}]"

    def modulo(self, above, below):
        return f"(({above}) % {below})"


class Fortran(C):
    suffix, head, tail, loop_word = ".f90", FORTRAN_HEAD, "end program\n", "do"

    def call(self, name, *arguments):
        return f"call {name}({', '.join(map(str, arguments))})\n"

    def block(self, directive, body):
        return f"!$omp {directive}\n{body}!$omp end {directive.split()[0]}\n"

    def count(self, name, trips, body):
        return f"do {name} = 0, {trips - 1}\n{body}end do\n"

    def loop(self, directive, trips, body):
        return f"!$omp {directive}\n{self.count('i', trips, body)}"

    def sections(self, bodies):
        inside = "".join(f"!$omp section\n{body}" for body in bodies)
        return f"!$omp parallel sections\n{inside}!$omp end parallel sections\n"

    def locked(self, body):
        return f"call omp_set_lock(lock)\n{body}call omp_unset_lock(lock)\n"

    def cell(self, index):
        return f"cell({index})"

    def modulo(self, above, below):
        return f"mod({above}, {below})"


class Sleeper:
    """Each part has about `work_ms` of sleep in all."""

    def __init__(self, seed, language, work_ms=800):
        self.chance, self.say, self.work_ms = random.Random(seed), language, work_ms
        self.parts = []

    def program(self, family):
        """Serial code, and two or three parts of one of `FAMILIES`."""
        makers = self.chance.choices(FAMILIES[family], k=self.chance.randint(2, 3))
        body = "".join(maker(self) for maker in makers)
        return self.say.head + self.nap(self.chance.uniform(20, 80)) + body + self.say.tail

    def nap(self, ms, factor=""):
        return self.say.call("nap", f"{ms:.3f}{factor and ' * ' + factor}")

    def uneven_nap(self, mean_ms, trips):
        shapes = {
            "even": "",
            "rising": f"(2.0 * (i + 1) / {trips})",
            "falling": f"(2.0 * ({trips} - i) / {trips})",
            "step": f"(0.5 + 2 * (4 * i / {trips} / 3))",
            "scattered": f"(0.2 + {self.say.modulo('i * i * 37 + i * 11', 17)} / 10.0)",
        }
        shape = self.chance.choice(["even", *shapes])
        self.parts.append(shape)
        return self.nap(mean_ms, shapes[shape])

    def shared_loop(self, trips, body, directive="parallel "):
        schedule = self.chance.choice(SCHEDULES)
        self.parts.append(f"{trips} {schedule};")
        return self.say.loop(f"{directive}{self.say.loop_word} schedule({schedule})", trips, body)

    def loop(self):
        trips = self.chance.choice((6, 10, 24, 50, 96, 200))
        return self.shared_loop(trips, self.uneven_nap(self.work_ms / trips, trips))

    def steps(self):
        trips, steps = self.chance.choice((12, 32)), 4
        loop = self.shared_loop(trips, self.uneven_nap(self.work_ms / trips / steps, trips), "")
        return self.say.block("parallel", self.say.count("step", steps, loop + self.say.block("single", self.nap(5))))

    def sections(self):
        self.parts.append("sections;")
        count = self.chance.randint(3, 6)
        return self.say.sections([self.nap(self.work_ms / count * self.chance.uniform(0.2, 1)) for _ in range(count)])

    def held(self, ms):
        self.parts.append(kind := self.chance.choice(("critical", "lock")))
        return self.say.locked(self.nap(ms)) if kind == "lock" else self.say.block("critical", self.nap(ms))

    def locking_loop(self):
        trips, share = self.chance.choice((32, 64)), self.chance.uniform(0.1, 0.4)
        each_ms = self.work_ms / trips
        return self.shared_loop(trips, self.nap(each_ms * (1 - share)) + self.held(each_ms * share))

    def merging(self):
        return self.say.block("parallel", self.shared_loop(64, self.nap(self.work_ms / 64), "") + self.held(4))

    def by_one_thread(self, name, body):
        self.parts.append(f"{name};")
        return self.say.block("parallel", self.say.block("single", body))

    def task(self, body, reads=(), writes=()):
        clauses = [
            f"depend({kind}: {self.say.cell(each)})"
            for kind, cells in (("in", reads), ("inout", writes))
            for each in cells
        ]
        return self.say.block(" ".join(("task", *clauses)), body)

    def flat_tasks(self):
        count = self.chance.choice((10, 40, 100))
        tasks = self.say.count("i", count, self.task(self.uneven_nap(self.work_ms / count, count)))
        return self.by_one_thread(f"{count} tasks", self.nap(10) + tasks)

    def locking_tasks(self):
        body = self.nap(self.work_ms / 50) + self.held(self.work_ms / 250)
        return self.by_one_thread("tasks", self.say.count("i", 40, self.task(body)))

    def wavefront(self):
        side = self.chance.choice((5, 8, 12))
        task = self.task(self.nap(self.work_ms / side**2), ("i * 64 + j + 1", "i * 64 + j + 64"), ("i * 64 + j + 65",))
        return self.by_one_thread(f"wavefront {side}", self.say.count("i", side, self.say.count("j", side, task)))

    def random_graph(self):
        count, cells, pick = 60, self.chance.choice((8, 20, 40)), self.chance.randrange
        naps = (self.nap(self.work_ms / count * self.chance.uniform(0.3, 1.7)) for _ in range(count))
        return self.by_one_thread("graph", "".join(self.task(nap, (pick(cells),), (pick(cells),)) for nap in naps))

    def tree(self):
        depth = self.chance.randint(3, 6)
        leaf_ms = self.work_ms * 0.7 / 2**depth
        return self.by_one_thread(
            f"tree {depth}", self.say.call("tree", depth, f"{leaf_ms:.3f}", f"{leaf_ms * 0.4:.3f}")
        )

    def taskloop(self):
        clause = self.chance.choice(("", " grainsize(4)", " num_tasks(8)"))
        return self.by_one_thread(
            f"taskloop{clause}", self.say.loop(f"taskloop{clause}", 64, self.nap(self.work_ms / 64))
        )


FAMILIES = {
    "loops": (Sleeper.loop, Sleeper.loop, Sleeper.loop, Sleeper.steps, Sleeper.sections),
    "locks": (Sleeper.locking_loop, Sleeper.locking_loop, Sleeper.merging, Sleeper.locking_tasks),
    "tasks": (Sleeper.flat_tasks, Sleeper.wavefront, Sleeper.random_graph, Sleeper.tree, Sleeper.taskloop),
}
