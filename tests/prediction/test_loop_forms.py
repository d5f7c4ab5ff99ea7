"""A probe fits at the top of a loop's body however that is written, and changes no result."""

import pytest
from support import need, opari_py, sh, write

from opari_py.measurement import load

C_FORMS = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #define EACH(i) for (i = 0; i < 6; i++)
    int main(void)
    {
        long s = 0, t = 0;
        int i, j;
    #pragma omp parallel for reduction(+:s)
        EACH(i) if (i % 2) s += atoi("1"); else s += 100;
    #pragma omp parallel for
        EACH(i)
    #pragma omp critical
            s += i;
    #pragma omp parallel for
        EACH(i)
    #pragma omp task
    #pragma omp atomic
            s += i;
    #pragma omp parallel for private(j) reduction(+:s)
        EACH(i)
    #pragma GCC unroll 2
            for (j = 0; j < i; j++) s += j;
    #pragma omp parallel for private(j) reduction(+:s)
        EACH(i)
    #pragma omp simd reduction(+:s)
            for (j = 0; j < i; j++) s += j;
    #pragma omp parallel for reduction(+:s) lastprivate(j)
        EACH(i) { int k = i; j = 0; again: s += atoi("2"); if (j++ < k) goto again; }
    #pragma omp parallel for collapse(2) reduction(+:s)
        EACH(i) { for (j = 0; j < 1; j++) { do s += atoi("3"); while (0); } }
    #pragma omp parallel for ordered schedule(dynamic)
        EACH(i)
    #pragma omp ordered
            t = 2 * t + i;
    #pragma omp parallel for private(j) reduction(+:s)
        EACH(i)
    #pragma omp parallel for reduction(+:s)
            for (j = 0; j < 6; j++) s += atoi("4");
        if (s)
    #pragma omp parallel for reduction(+:s)
            EACH(i) switch (i) { case 1: continue; default: s += atoi("5"); }
        else
            s = -1;
        printf("%ld %ld %d\n", s, t, __LINE__);
        return 0;
    }
"""
FORTRAN_FORMS = """\
C     Labels, names and directives at the top of a body.
      program forms
      integer i, j, s
      s = 0
c$omp parallel do reduction(+:s)
      do 10 i = 1, 6
      do 10 j = 1, i
   10 s = s + j
c$omp parallel do reduction(+:s)
      outer: do i = 1, 6
   20   do j = 1, i
          if (j .eq. 3) cycle outer
          s = s + j
        end do
      end do outer
c$omp parallel do
      do i = 1,
     &       6
c$omp critical
        s = s + i
c$omp end critical
      end do
c$omp parallel do collapse(2) reduction(+:s)
      do i = 1, 3
        do j = 1, 2
          block
            integer k
            do k = 1, i
              s = s + j
            end do
          end block
        end do
      end do
c$omp parallel do reduction(+:s)
      do i = 1, 6; do j = 1, i; s = s + 1; end do; end do
      print *, s
      end
"""


@pytest.mark.parametrize(
    ("compiler", "name", "text", "probed"),
    [
        ("gcc -std=c89 -pedantic -Wall -Werror", "a.c", C_FORMS, 10),
        ("clang++-19 -Wall -Werror", "a.cpp", C_FORMS, 10),
        ("gfortran -std=legacy", "a.f", FORTRAN_FORMS, 5),
    ],
    ids=["c89", "c++", "fortran"],
)
def test_each_form_has_its_six_iterations_and_its_result(compiler, name, text, probed, tmp_path):
    command = [*compiler.split(), "-fopenmp", write(tmp_path / name, text).name]
    need(command[0])
    sh(*command, "-o", "plain", cwd=tmp_path)
    opari_py("wrap", "--iterations", *command, cwd=tmp_path)
    assert sh("./a.out", cwd=tmp_path, OPARI_PY_OUT="run").stdout == sh("./plain", cwd=tmp_path).stdout
    run = load(tmp_path / "run")
    counts = {part.path: 0 for part in run.loop_parts if part.is_probed and part.size == 2}
    for part in run.loop_parts:
        if part.path in counts:
            counts[part.path] += part.iterations.sum()
    assert list(counts.values()) == [6] * probed
