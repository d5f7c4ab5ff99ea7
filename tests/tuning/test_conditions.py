"""Code in which a change is safe, beside the smallest edit that makes it unsafe."""

import pytest

C = """#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
double a[1000], b[1000], total;
int index_of[1000], n = 1000;
%s
void work(double *p, double *q)
{
%s
}
"""
FORTRAN = """module data
  use omp_lib
  implicit none
  real(8) :: a(1000), b(1000), c(100, 100), total
  integer :: index_of(1000), n = 1000
%s
end module
subroutine work()
  use data
  implicit none
  integer :: i, j, k
  real(8) :: x
%s
end subroutine
"""
FOR = "for (int i = 0; i < n; i++)"
NEST = f"#pragma omp parallel for\n{FOR}\nfor (int j = 0; j < n; j++)"


def loop(body, clauses=""):
    return f"#pragma omp parallel for {clauses}\n{FOR} {{\n{body}\n}}"


def team(*parts):
    return "#pragma omp parallel\n{\n" + "\n".join(parts) + "\n}"


def shared_out(body, clauses=""):
    return f"#pragma omp for {clauses}\n{FOR} {{\n{body}\n}}"


def rounds(*parts):
    return "for (int t = 0; t < 100; t++) {\n" + "\n".join(parts) + "\n}"


def do(directive, body, end=""):
    return f"!$omp {directive}\ndo i = 1, n\n{body}\nend do\n" + f"!$omp {end}\n" * bool(end)


def fortran_team(*parts):
    return "!$omp parallel private(x)\n" + "".join(parts) + "!$omp end parallel"


ADD = "#pragma omp critical\ntotal += a[i];"
KEPT = "static int seed;\n#pragma omp threadprivate(seed)\nint draw(void) { return seed++; }"
MERGE = "#pragma omp atomic\ntotal += part;"

# Kind, code outside the function, and its body.
SAFE = [
    ("schedule", "", loop("a[i] = b[i];")),
    ("schedule", "", loop("total += a[i];", "reduction(+: total)")),
    ("schedule", "", "double x;\n" + loop("x = b[i]; a[i] = x;", "private(x)")),
    ("schedule", "", "double x = 2;\n" + loop("a[i] = x;", "firstprivate(x)")),
    ("schedule", "", team(shared_out("a[i] = 1;"), shared_out("b[i] = a[i];"))),
    ("schedule", "", team("double part = 0;", shared_out("part += a[i];"), MERGE)),
    ("schedule", "double solve(int);", loop("a[i] = solve(i);")),
    ("schedule", "", team("double *w = malloc(80);", shared_out("w[0] = b[i]; a[i] = w[0];"), "free(w);")),
    *(
        ("reduction", "long whole(double x) { return x; }", "long k = 0;\n" + loop(f"#pragma omp atomic\nk += {term};"))
        for term in ("(long)a[i]", "(long)(a[i] * 2.5)", "whole(a[i])", "a[i] > 0.5", "(a[i] > 0.5) ? 1 : 0", "0x1e")
    ),
    ("collapse", "", f"{NEST} a[i * n + j] = b[j];"),
    ("collapse", "double c[9][9];", f"{NEST} {{ double x = b[j]; c[i][j] += x; }}"),
    ("collapse", "", f"std::vector<std::vector<double>> g;\n{NEST} g[i][j] = 1;"),
    ("collapse", "", f"int n = 9;\nstd::vector<double> &g = grid();\n{NEST} g[i * n + j] = 1;"),
    ("if", "", loop("a[i] = b[i];")),
    ("if", "", loop("a[index_of[i]] += b[i];")),
    ("schedule", "", loop("a[index_of[i]] += b[i];", "schedule(dynamic)")),
    ("if", "", "std::vector<int> v;\n#pragma omp parallel for\nfor (int i = 0; i < v.size(); i++) v[i]++;"),
    ("schedule", "", team("if (n) {", shared_out("a[i] = 1;"), "} else {", shared_out("a[i] = 2;"), "}")),
    ("hoist", "", rounds(loop("p[i] = q[i];"), "double *old = p;\np = q;\nq = old;")),
    ("if", "", team(shared_out("a[i] = 1;"))),
    ("reduction", "", loop(ADD)),
    ("reduction", "", loop("#pragma omp critical\nif (a[i] > total) total = a[i];")),
    ("reduction", "", loop("#pragma omp atomic\nb[index_of[i]] += a[i];")),
    ("reduction", "", "long *h = calloc(64, sizeof(long));\n" + loop("#pragma omp atomic\nh[i % 64]++;")),
    ("nowait", "", team(shared_out("a[i] = 1;"), shared_out("b[i] = 2;"))),
    ("nowait", "", team(shared_out("a[i] = 1;"), shared_out("b[i] = a[i];"))),
    ("hoist", "", rounds(loop("a[i] = b[i] + t;"), "total += a[0];", loop("b[i] = a[i];"))),
    ("schedule", None, do("parallel do private(x)", "x = b(i)\na(i) = x")),
    ("collapse", None, do("parallel do", "do j = 1, n\nc(j, i) = c(j, i) + b(j)\nend do")),
    ("reduction", None, do("parallel do", "!$omp atomic\ntotal = max(total, a(i))")),
    ("nowait", None, fortran_team(do("do", "a(i) = 1"), do("do", "b(i) = a(i)"))),
]
UNSAFE = [
    ("schedule", "", loop("a[omp_get_thread_num()] += b[i];")),
    ("schedule", "int me(void) { return omp_get_thread_num(); }", loop("a[i] = me();")),
    ("schedule", "#define ME omp_get_thread_num()", loop("a[i] = ME;")),
    ("schedule", "", team("int me = omp_get_thread_num();", shared_out("a[i] = me;"))),
    ("schedule", "", team("double *row = &b[omp_get_thread_num()];", shared_out("a[i] = row[0];"))),
    ("schedule", KEPT, loop("a[i] = draw();")),
    ("schedule", "static _Thread_local int seed;", loop("a[i] = seed++;")),
    ("schedule", "", "int seed = 1;\n" + loop("a[i] = seed++;", "firstprivate(seed)")),
    ("schedule", "", team("unsigned seed = 1;", shared_out("a[i] = rand_r(&seed);"))),
    ("schedule", "", team("int last = 0;", shared_out("last = i;"), "b[last] = 1;")),
    ("schedule", "", team(shared_out("a[i] = 1;", "nowait"), shared_out("b[i] = a[i];"))),
    ("schedule", "", team(shared_out("p[i] = 1;", "nowait"), shared_out("b[i] = q[i];"))),
    ("schedule", "", loop("a[i / 500] += b[i];")),
    ("schedule", "", loop("a[index_of[i]] += b[i];", "schedule(static)")),
    ("schedule", "", team("List own;", shared_out("own.push_back(i);"), "keep(own);")),
    ("schedule", "", team("Engine engine(1);", shared_out("a[i] = engine();"))),
    ("schedule", "", team("Engine engine(1);", shared_out("a[i] = uniform(engine);"))),
    ("schedule", "", team("long seed = 1;", shared_out("a[i] = uniform(&seed);"))),
    *(
        (
            "reduction",
            "double half(int x) { return x / 2.; }",
            "long k = 0;\n" + loop(f"#pragma omp atomic\nk += {term};"),
        )
        for term in ("half(i)", "i * 0.5", "i * 1e-3", "(long)i * a[i]", "sqrt(i)", "i ? a[i] : 0")
    ),
    ("schedule", "", loop("if (i % 4) a[i] = a[i - 1];", "schedule(static, 4)")),
    ("collapse", "", f"{NEST} a[i] += b[j];"),
    ("collapse", "", f"{NEST} a[i + j] = 1;"),
    *(
        ("collapse", "", f"{kind} g;\n{NEST} g[i][j] = 1;")
        for kind in (
            "double **",
            "std::vector<double *>",
            "std::vector<std::vector<bool>>",
            "std::map<int, Row>",
            "Grid",
        )
    ),
    ("schedule", "", team("if (n) {", shared_out("a[i] = 1;", "nowait"), "}", shared_out("b[i] = a[i];"))),
    ("collapse", "", f"{NEST} p[i * n + j] = q[j];"),
    ("collapse", "", f"{NEST} {{ if (b[j]) break; a[i * n + j] = 1; }}"),
    ("collapse", "", f'{NEST} printf("%d", j);'),
    ("collapse", "void touch(int);", f"{NEST} touch(i);"),
    ("collapse", "void touch(int i) { a[i]++; }", f"{NEST} touch(i);"),
    (
        "collapse",
        "",
        f"double x = 0;\n{NEST.replace('for', 'for firstprivate(x)', 1)} {{ a[i * n + j] = x; x = b[j]; }}",
    ),
    ("if", "", loop("a[i] = omp_get_num_threads();")),
    ("if", "", team("#pragma omp atomic\ntotal += 1;", shared_out("a[i] = 1;"))),
    ("reduction", "", loop(f"{ADD}\nb[i] = total;")),
    ("reduction", "double look(void) { return total; }", loop(f"{ADD}\nb[i] = look();")),
    ("reduction", "double look(void);", loop(f"{ADD}\nb[i] = look();")),
    ("reduction", "", "double x = 0, *y = &x;\n" + loop("#pragma omp atomic\nx += a[i];\nb[i] = *y;")),
    ("reduction", "", loop("#pragma omp critical\ntotal += rand();")),
    ("reduction", "int next(void) { return n++; }", loop("#pragma omp critical\ntotal += next();")),
    ("reduction", "", loop("#pragma omp critical\ntotal += total * a[i];")),
    ("reduction", "", loop("#pragma omp critical\nb[i % 8] += b[0];")),
    ("reduction", "", loop(f"{ADD}\n#pragma omp critical\ntotal *= 2;")),
    ("reduction", "", loop("#pragma omp critical\n{ total += a[i]; b[n++] = i; }")),
    ("reduction", "", loop("#pragma omp atomic capture\nb[i] = total += a[i];")),
    ("reduction", "", "int x = 0;\n" + loop("#pragma omp critical\nx += a[i];")),
    ("reduction", "", "double h[n];\n" + loop("#pragma omp atomic\nh[i % 64]++;")),
    ("nowait", "", team(shared_out("a[i] = 1;"), shared_out("b[i] = a[n - 1 - i];"))),
    ("nowait", "", team(shared_out("b[i] = a[i + 1];"), shared_out("a[i] = 0;"))),
    ("nowait", "", team(shared_out("a[i] = 1;", "schedule(dynamic)"), shared_out("b[i] = a[i];"))),
    ("nowait", "", team(shared_out("p[i] = 1;"), shared_out("b[i] = q[i];"))),
    ("nowait", "", team(shared_out("total += a[i];", "reduction(+: total)"), shared_out("b[i] = total;"))),
    ("nowait", "double look(int i) { return a[i / 2]; }", team(shared_out("a[i] = 1;"), shared_out("b[i] = look(i);"))),
    ("nowait", "double look(int);", team(shared_out("a[i] = 1;"), shared_out("b[i] = look(i);"))),
    ("nowait", "", team(rounds(shared_out("a[i] = b[n - 1 - i];"), shared_out("b[i] = a[n - 1 - i];")))),
    ("nowait", "", team("#pragma omp single\nn = 500;", shared_out("b[i] = 2;"))),
    ("nowait", "", team(shared_out('puts("one");'), shared_out('puts("two");'))),
    ("hoist", "", rounds(loop("a[i] += t;"), "if (a[0] > 9) break;")),
    ("hoist", "", rounds(loop("a[i] += t;"), "t += a[0] > 9;")),
    ("hoist", "", rounds("double x = a[0];", loop("b[i] = x;"))),
    ("hoist", KEPT, rounds(loop("a[i] += t;"), "total += draw();")),
    ("hoist", "void send(void);", rounds(loop("a[i] += t;"), "send();")),
    ("schedule", None, fortran_team("x = omp_get_thread_num()\n", do("do", "a(i) = x"))),
    ("schedule", None, fortran_team(do("do", "a(i) = 1", "end do nowait"), do("do", "b(i) = a(i)"))),
    ("schedule", None, "x = 0\n" + do("parallel do firstprivate(x)", "x = x + 1\na(i) = x")),
    ("collapse", None, do("parallel do", "do j = 2, n\nc(j, i) = c(j - 1, i)\nend do")),
    ("collapse", None, do("parallel do", "do j = 1, n\na(i) = a(i) + b(j)\nend do")),
    ("reduction", None, do("parallel do", "!$omp atomic\ntotal = total + a(i)\nb(i) = total")),
    ("reduction", None, "k = 0\n" + do("parallel do", "!$omp critical\nk = k + a(i)\n!$omp end critical")),
    ("nowait", None, fortran_team(do("do", "a(i) = 1"), do("do", "b(i) = sum(a)"))),
    (
        "nowait",
        None,
        "associate (y => a)\n" + fortran_team(do("do", "a(i) = 1"), do("do", "b(i) = sum(y)")) + "\nend associate",
    ),
    ("nowait", None, fortran_team(do("do", "a(i) = 1"), do("do", "b(i) = a(index_of(i))"))),
]


def changes_in(changes_of, kind, outside, body):
    name, text = ("app.f90", FORTRAN % ("", body)) if outside is None else ("app.c", C % (outside, body))
    return changes_of(kind, name, text)[1]


@pytest.mark.parametrize(("kind", "outside", "body"), SAFE)
def test_a_safe_change_is_proved(changes_of, kind, outside, body):
    changes = changes_in(changes_of, kind, outside, body)
    assert changes and [change.unproved for change in changes if change.unproved] == []


@pytest.mark.parametrize(("kind", "outside", "body"), UNSAFE)
def test_an_unsafe_change_is_never_proved(changes_of, kind, outside, body):
    assert [change.key for change in changes_in(changes_of, kind, outside, body) if not change.unproved] == []


def test_a_floating_point_sum_is_marked(changes_of):
    (of_doubles,) = changes_in(changes_of, "reduction", "", loop(ADD))
    (of_integers,) = changes_in(changes_of, "reduction", "", "long k = 0;\n" + loop("#pragma omp atomic\nk += i;"))
    assert of_doubles.reorders_sum and not of_integers.reorders_sum
