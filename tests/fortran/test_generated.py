"""Seeded nests of constructs, in every spelling that leaves their end open, compute the same once instrumented."""

import itertools
import random

import pytest
from support import need, opari_py, report, sh

NESTS = 25
# What may stand directly inside each context, by OpenMP's rules for nesting.
ALLOWED = {
    "serial": ("parallel", "parallel do", "parallel sections", "loop", "taskgroup"),
    "team": ("do", "sections", "single", "master", "barrier", "loop", "task", "parallel"),
    "alone": ("task", "taskgroup", "taskloop", "taskwait", "loop", "parallel do", "critical"),
}


class Generator:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.numbers = itertools.count(1)

    def code(self, context, depth):
        lines = []
        for _ in range(self.chance.randint(1, 2)):
            lines += self.construct(self.chance.choice(ALLOWED[context]), context, depth - 1) if depth else self.add()
        return lines

    def add(self):
        return ["!$omp atomic", f"n = n + {next(self.numbers)}", *self.maybe("!$omp end atomic")]

    def maybe(self, line):
        return [line] * self.chance.randint(0, 1)

    def loop(self, body):
        number = next(self.numbers)
        head, tail = self.chance.choice(
            [("do", "end do"), (f"do {number}", f"{number} continue"), (f"end{number}: do", f"enddo end{number}")]
        )
        return [f"{head} i{number} = 1, 2", *body, tail]

    def construct(self, name, context, depth):
        if name in ("barrier", "taskwait"):
            return [f"!$omp {name}"]
        if name == "loop":
            return self.loop(self.code(context, depth))
        body = self.add() if name == "critical" else self.code("team" if name == "parallel" else "alone", depth)
        opener, closer = f"!$omp {name}", f"!$omp end {name}"
        if name.endswith(("do", "taskloop")):
            return [opener, *self.loop(body), *self.maybe(closer)]
        if name.endswith("sections"):
            return [opener, *self.maybe("!$omp section"), *body, "!$omp section", *self.add(), closer]
        if self.chance.random() < 0.3:
            # `continue` keeps the end directive of a construct around from being taken for this one's.
            return [opener, "block", *body, "end block", self.chance.choice([closer, "continue"])]
        return [opener, *body, closer]

    def program(self):
        lines = []
        for nest in range(NESTS):
            lines += (f"subroutine nest{nest}", "common n", *self.code("serial", 3), "end")
        calls = (line for nest in range(NESTS) for line in (f"call nest{nest}", "print *, n"))
        return [*lines, "common n", "n = 0", *calls, "end"]


def in_columns(line):
    label, _, rest = line.partition(" ")
    return line if line.startswith("!$") else f"{label:5} {rest}" if label.isdigit() else f"      {line}"


@pytest.mark.parametrize("name", ["nests.f", "nests.f90"])
def test_generated_nests(name, tmp_path):
    need("gfortran")
    (tmp_path / name).write_text("".join(f"{in_columns(line)}\n" for line in Generator(name).program()))
    sh("gfortran", "-fopenmp", name, "-o", "plain", cwd=tmp_path)
    assert opari_py("wrap", "gfortran", "-fopenmp", name, "-o", "probed", cwd=tmp_path).stderr == ""
    assert sh("./probed", cwd=tmp_path, OPARI_PY_OUT="run").stdout == sh("./plain", cwd=tmp_path).stdout
    profile = report(tmp_path / "run")
    visited = [entry for entry in profile["regions"] if entry["construct"] == "atomic" and entry["visits"]]
    assert profile["complete"]
    assert len(visited) == (tmp_path / name).read_text().count("!$omp atomic")
