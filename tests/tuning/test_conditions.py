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
ME = "int me = omp_get_thread_num();"
NEXT = "int next(unsigned *state) { *state = *state * 5 + 1; return *state; }"
SET_BIT = "long bits[16];\nvoid set_bit(int k) { int word = k / 64; bits[word] |= 1L << k % 64; }"
ORPHAN = f"{NEXT}\nvoid fill(unsigned *state)\n{{\n{shared_out('a[i] = next(state);')}\n}}"
CHOICE = "if (j == 1) then\nx = 1\nelse if (j == 2) then\nx = 2\n"
CARRYING = NEST.replace("for", "for private(x)", 1)
TABLE = "double *data = malloc(8000), **rows = malloc(80);\nrows[0] = data;\n"
BACKWARDS = team(shared_out("x[i] = 1;"), shared_out("b[i] = y[n - 1 - i];"))
HEAP = "double *x = malloc(8000);\n"
VIEW = "struct view { double *u; double w[3]; } whole;"
COUNT = "#pragma omp atomic\nh[i % 8]++;"
LARGEST = "#pragma omp critical\nif (z > k) k = z;"
READY = "int ready(int k)\n{\nint r;\n#pragma omp atomic read\nr = index_of[k];\nreturn r;\n}"
GRAB = "double *y;\ndouble *grab(void) { %s }"


def single(body):
    return f"#pragma omp single\n{{\n{body}\n}}"


def two_loops(first, second):
    return team(shared_out(first), shared_out(second))


# Kind, code outside the function, and its body.
SAFE = [
    ("schedule", "", loop("a[i] = b[i];")),
    *(
        ("nowait", f"void rest(long k) {{ {body} }}", two_loops("rest(i); a[i] = 1;", "rest(i); b[i] = 2;"))
        for body in (
            "struct timespec t = {.tv_sec = 0, .tv_nsec = k}; nanosleep(&t, NULL);",
            "clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){0, k}, NULL);",
            "struct timespec t; do clock_gettime(CLOCK_MONOTONIC, &t); while (t.tv_nsec < k);",
            'while (k--) __asm__ volatile("" ::: "memory");',
        )
    ),
    (
        "nowait",
        GRAB % "double *r = malloc(8000); if (!r) exit(1); return r;",
        f"double *x = grab();\ny = grab();\n{BACKWARDS}",
    ),
    ("collapse", "", f"{NEST} a[static_cast<size_t>(i) * n + j] = 1;"),
    ("collapse", VIEW, f"{NEST} {{ struct view v; v.w[0] = b[j]; a[i * n + j] = v.w[0]; }}"),
    ("reduction", "", "long *h = new long[8]();\n" + loop(f"if (a[i] > 0) {{\n{COUNT}\n}}")),
    ("reduction", "", "size_t k = 0;\n" + loop(f"size_t z = i;\n{LARGEST}")),
    ("reduction", "", "long k = 0;\n" + loop("auto z = index_of[i];\n#pragma omp critical\nk += z;")),
    ("schedule", "", loop(f"while (b[i]-- > 0) {{\n{ADD}\n}}")),
    ("schedule", "", "long k = 0;\n" + loop("k = (k + i) % 1009;", "reduction(+: k)")),
    (
        "collapse",
        "",
        "std::vector<double> v(n);\ndouble c[9][9];\n" + NEST.replace("j < n", "j < v.size()") + " c[i][j] = 1;",
    ),
    ("reduction", "", "long k = 0;\n" + loop("#pragma omp critical\nk = k ^ (i * 31);")),
    ("reduction", None, do("parallel do", "!$omp atomic\nk = ieor(k, ishft(i, 2))")),
    ("reduction", "typedef std::vector<double> Vec;\nVec v;", loop("#pragma omp critical\ntotal += v[i];")),
    ("collapse", "", f"{NEST} {{ sched_yield(); a[i * n + j] = j * UINT64_C(31); }}"),
    ("schedule", None, do("parallel do reduction(+: k)", "if (a(i) > 0) k = k + 1")),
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
    ("schedule", "", team("std::vector<int> w;", shared_out("w.clear(); w.push_back(i); a[i] = w.size();"))),
    ("schedule", "", team("Point x;", shared_out("x.u = b[i]; x.v = 1; a[i] = norm(x);"))),
    ("schedule", "", "double x;\n" + loop("x = b[i];", "lastprivate(x)")),
    ("schedule", "", loop("total = total + a[i];\nif (b[i]) total -= 1;", "reduction(+: total)")),
    ("schedule", "", loop("if (a[i] > total) { total = a[i]; }", "reduction(max: total)")),
    ("schedule", "void bump(int k) { a[k] += 1; }", loop("bump(i);", "schedule(dynamic, 4)")),
    ("schedule", "", team("double *out = a;", shared_out("out[i] += 1;"))),
    ("schedule", "", team("std::vector<double> w(9);", shared_out("w[0] = b[i]; a[i] = w[0];"))),
    ("schedule", "", "auto twice = [](double x) { return 2 * x; };\n" + loop("a[i] = twice(b[i]);")),
    ("schedule", f"void fill(double *out)\n{{\n{shared_out('out[i] += 1;')}\n}}", team("fill(a);")),
    ("collapse", "", f"double x;\n{CARRYING} {{ if (j) x = 1; else x = 2; a[i * n + j] = x; }}"),
    (
        "collapse",
        "void get(int k, double *to) { *to = k; }",
        f"double x;\n{CARRYING} {{ get(j, &x); a[i * n + j] = x; }}",
    ),
    ("nowait", "", "double *x = malloc(8000), *y = malloc(8000);\n" + BACKWARDS),
    ("nowait", "double c[9][1000];", "double *x = c[1], *y = &a[0];\n" + BACKWARDS),
    ("schedule", "", team(ME, "int half = n / 2;\ndouble step = 1. / half;", shared_out("a[i] = step;"))),
    ("collapse", "", f"double (*g)[n] = malloc(8 * n * n);\n{NEST} g[i][j] = b[j];"),
    ("collapse", f"void fill(int n, double g[n][n])\n{{\n{NEST} g[i][j] = 1;\n}}", ""),
    ("collapse", "", f"double *g = malloc(8 * n * n);\n{NEST} g[i * n + j] = p[j];"),
    ("reduction", "", "int h[8] = {0};\n" + loop("#pragma omp atomic\nh[(int)p[i]]++;")),
    ("hoist", None, "do k = 1, 99\n" + do("parallel do", "a(i) = a(i) + b(i)") + "end do"),
    *(
        ("hoist", "", "std::vector<double> u(n), v(n);\n" + rounds(loop("v[i] = u[i];"), swap))
        for swap in ("std::swap(u, v);", "u.swap(v);")
    ),
    ("schedule", "", team(ME, "const int half = n / 2;", shared_out("a[i] = half;"))),
    ("reduction", "void add(const Grid &g)\n{\ndouble total = 0;\n" + loop(ADD.replace("a[i]", "g.u[i]")) + "\n}", ""),
    ("schedule", None, do("parallel do private(x)", "x = b(i)\na(i) = x")),
    ("collapse", None, do("parallel do", "do j = 1, n\nc(j, i) = c(j, i) + b(j)\nend do")),
    ("collapse", None, do("parallel do private(x)", f"do j = 1, n\n{CHOICE}else\nx = 3\nend if\nc(j, i) = x\nend do")),
    ("reduction", None, do("parallel do", "!$omp atomic\ntotal = max(total, a(i))")),
    ("nowait", None, fortran_team(do("do", "a(i) = 1"), do("do", "b(i) = a(i)"))),
]
UNSAFE = [
    *(
        ("reduction", "", "long k = 0;\n" + loop(f"#pragma omp critical\nk = {value};"))
        for value in ("k ^ i | 1", "k ^ k >> 1", "k && i", "k ^ i ? 1 : 2")
    ),
    ("reduction", None, do("parallel do", "!$omp critical\nk = ieor(k, i) + ieor(i, 1)\n!$omp end critical")),
    *(
        ("nowait", "", f"double *x = malloc(8000), *y = malloc(8000);\n{change}\n{BACKWARDS}")
        for change in ("double *&z = y;\nz = x;", "std::tie(x, y) = both(x);")
    ),
    *(
        ("nowait", "typedef double real;", HEAP + team(shared_out("x[i] = 1;"), single(use)))
        for use in ("total = (real)*x;", "double *y = x; total = *++y;", "double *y = x; *++y = 1;")
    ),
    ("nowait", "typedef double *vec;", team("vec x = a;", single("*x = 1;"), shared_out("b[i] = a[0];"))),
    ("nowait", "double get(double v = total) { return v; }", team(single("total = 1;"), shared_out("b[i] = get();"))),
    ("nowait", "struct First { double v; First() { v = a[0]; } };", two_loops("a[i] = 1;", "First f; b[i] = f.v;")),
    ("nowait", None, fortran_team("!$omp single\ncall system_clock(j, k)\n!$omp end single\n", do("do", "a(i) = k"))),
    (
        "collapse",
        "std::vector<std::vector<double>> g;\ndouble c[9][9];",
        NEST.replace("j < n", "j < g[0].size()") + " c[i][j] = 1;",
    ),
    *(
        ("schedule", "", "unsigned k = 0;\n" + loop(statement, "reduction(^: k)"))
        for statement in ("k = i;", "k += i;", "k = k * 31 + i;")
    ),
    ("schedule", "", "std::vector<int> v;\n" + loop("v.push_back(i);", "reduction(joined: v)")),
    ("hoist", "", rounds("const double total = 5;", loop("a[i] += total;"))),
    ("hoist", "int k;", rounds("int k = t + 1;", loop("a[i] += t;", "schedule(static, k)"))),
    ("reduction", "#define SO_FAR total", loop("#pragma omp critical\ntotal += SO_FAR;")),
    ("reduction", None, "k = 0\n" + do("parallel do", "!$omp critical\nk = k + maxval(a)\n!$omp end critical")),
    *(
        ("nowait", "", HEAP + two_loops("x[i] = 1;", use))
        for use in (
            "b[i] = *(x + n - 1 - i);",
            "b[i] = ((float *)x)[i];",
            "b[i] = (i ? x : b)[0];",
            "double w[3]; memcpy(w, (char *)x, 24);",
        )
    ),
    ("collapse", "", f"{HEAP}{NEST} x[i * n + j] = *(x + i * n + j - 1);"),
    *(
        ("nowait", VIEW, team(start, shared_out(f"{name}[i] = 1;"), shared_out(f"b[i] = {name}[n - 1 - i];")))
        for start, name in (
            ("struct view v = whole;", "v.u"),
            ("std::span<double> v(a, n);", "v"),
            ("double **rows = malloc(16);\nrows[0] = a;", "rows[0]"),
        )
    ),
    ("nowait", VIEW, team(shared_out("whole.w[i] = 1;"), single("struct view v = whole;"))),
    ("nowait", "std::ofstream out;", team(single("out << 1;"), single("out << 2;"))),
    ("nowait", "", team(single("std::cin >> total;"), shared_out("a[i] = total;"))),
    ("nowait", GRAB % "double *r = malloc(8000); y = r; return r;", f"double *x = grab();\n{BACKWARDS}"),
    (
        "nowait",
        GRAB % "static double *r; if (!r) r = malloc(8); return r;",
        f"double *x = grab();\ny = grab();\n{BACKWARDS}",
    ),
    ("if", READY, loop("while (!ready(i + 1));")),
    ("if", "", loop("int r = 0;\nwhile (!r) {\n#pragma omp critical\nr = index_of[0];\n}")),
    ("if", "std::atomic<int> go;", loop("if (i == n - 1) go.store(1);\nwhile (!go.load());")),
    ("if", "std::atomic<int> go;", loop("if (i == n - 1) go = 1;\nwhile (!go);")),
    ("if", "", team("#pragma omp masked filter(1)\ntotal = 1;", shared_out("a[i] = 1;"))),
    ("schedule", "", loop("if (total < 9) total += a[i];", "reduction(+: total)")),
    ("schedule", "", loop('total += a[i];\nprintf("%f", total);', "reduction(+: total)")),
    ("schedule", "", loop("if (a[i] > total) { total = a[i]; b[i] = 1; }", "reduction(max: total)")),
    ("schedule", "", team("double part = 0;", shared_out("part += a[i];"), single(MERGE))),
    ("schedule", "", loop("*p++ = i;", "firstprivate(p)")),
    ("schedule", "", "int k = 1;\n" + loop("a[i] = k++;", "default(firstprivate) shared(a)")),
    ("reduction", "", "long *all = calloc(64, sizeof(long)), *h = all + 56;\n" + loop(COUNT)),
    ("reduction", "long all[8][8];", "long *h = all[7];\n" + loop(COUNT)),
    ("reduction", "", "long *h = 0;\nif (p) h = calloc(8, sizeof(long));\n" + loop(f"if (p && a[i]) {{\n{COUNT}\n}}")),
    (
        "reduction",
        None,
        "integer, allocatable :: h(:)\n" + do("parallel do", "if (k > 0) then\n!$omp atomic\nh(1) = h(1) + 1\nend if"),
    ),
    ("reduction", "", "long k = 0;\n" + loop(f"uint64_t z = i;\n{LARGEST}")),
    ("reduction", "char *words[9];", "int k = 0;\n" + loop(LARGEST.replace("z", "strlen(words[i])"))),
    ("reduction", "", loop(f"{ADD}\n{{\nstatic double total;\n{ADD}\n}}")),
    ("reduction", "std::map<int, double> m;", loop("#pragma omp critical\ntotal += m[i];")),
    *(
        (
            "reduction",
            "std::vector<double> v;",
            "long k = 0;\n" + loop(f"auto z = a[i];\n#pragma omp critical\nk += {term};"),
        )
        for term in ("z", "v[i]")
    ),
    ("hoist", "void check(void) { if (a[0] > 9) throw 1; }", rounds(loop("a[i] += t;"), "check();")),
    ("hoist", "", rounds("double w[2] = {1, 2};\np = w;", loop("a[i] += p[0];"))),
    (
        "hoist",
        "",
        "double x;\n"
        + rounds(
            team("x = 1;", shared_out("a[i] = x;")).replace("parallel", "parallel private(x)"),
            team(single("x = a[0];"), shared_out("b[i] = x;")),
        ),
    ),
    *(("hoist", KEPT, rounds(loop("a[i] += t;")).replace("100", last)) for last in ("seed", "100 - clock()")),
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
    ("schedule", "", team(ME, "double *last = b + me;", shared_out("last[0] = a[i];"))),
    ("schedule", "", team(ME, "double &last = b[me];", shared_out("last = a[i];"))),
    ("schedule", "void ask(int *k) { *k = omp_get_thread_num(); }", team("int k;\nask(&k);", shared_out("a[i] = k;"))),
    ("schedule", KEPT, team("int mine = seed;", shared_out("a[i] = mine;"))),
    ("schedule", "", team("int k;\n#pragma omp atomic capture\nk = index_of[0]++;", shared_out("a[i] = k;"))),
    ("schedule", "", team("int k = 0;\n#pragma omp master\nk = 1;", shared_out("a[i] = k;"))),
    ("schedule", NEXT, team("unsigned s;\nstart(&s);", shared_out("a[i] = next(&s);"))),
    ("schedule", NEXT, team("unsigned s = 1, *state = &s;", shared_out("a[i] = next(state);"))),
    ("schedule", "", team("gsl_rng *r = gsl_rng_alloc(0);", shared_out("a[i] = gsl_rng_uniform(r);"))),
    ("schedule", "", team("std::mt19937 engine;", shared_out("a[i] = engine();"))),
    ("schedule", ORPHAN, team("unsigned s = 1;", "fill(&s);")),
    ("schedule", ORPHAN + "\nunsigned states[64];", team("fill(states + omp_get_thread_num());")),
    ("schedule", "", "auto me = [] { return omp_get_thread_num(); };\n" + loop("a[i] = me();")),
    ("schedule", "int me(void) { return omp_get_thread_num(); }\nint (*hook)(void) = me;", loop("a[i] = hook();")),
    ("schedule", "struct Me { int operator()() { return omp_get_thread_num(); } };", "Me me;\n" + loop("a[i] = me();")),
    ("schedule", "", "int k = 0;\n" + loop("if (a[i]) k = i;", "firstprivate(k) lastprivate(k)")),
    ("schedule", "", loop("total += a[i];\nb[i] = total;", "reduction(+: total)")),
    ("schedule", "", "int k = 0;\n" + loop("index_of[i] = k++;", "reduction(+: k)")),
    ("schedule", "", team("double w[2] = {0};", shared_out("w[i % 2] = b[i]; a[i] = w[0] + w[1];"))),
    ("schedule", "", team("int k = 0;", rounds("b[k] = 1;", shared_out("k = i;")))),
    ("schedule", SET_BIT, loop("set_bit(i);", "schedule(dynamic, 1024)")),
    ("schedule", "", "std::vector<bool> seen(n);\n" + loop("seen[i] = true;", "schedule(static, 64)")),
    (
        "schedule",
        "struct Rng { int s; int next() { return s++; } };",
        team("Rng r(1);", shared_out("a[i] = r.next();")),
    ),
    ("nowait", "double (*look)(int);", team(shared_out("a[i] = 1;"), shared_out("b[i] = (*look)(i);"))),
    ("schedule", "", team(ME, "int half = me / 2;\ndouble step = 1. / half;", shared_out("a[i] = step;"))),
    ("schedule", "", loop("a[i] = hash(std::this_thread::get_id());")),
    ("schedule", None, do("parallel do", "call random_number(a(i))")),
    ("collapse", "#define LENGTH i\ndouble c[9][9];", NEST.replace("j < n", "j < LENGTH") + " c[i][j] = 1;"),
    ("collapse", "", f"{NEST} a[i * n + j] = *(&a[i * n + j] - 1);"),
    ("collapse", "", f"{NEST} {{ a[i * n + j] = 1; if (b[j]) j++; }}"),
    ("collapse", "#define START if (!j) x = 0", f"double x;\n{CARRYING} {{ START; x += b[j]; a[i * n + j] = x; }}"),
    ("collapse", "", f"double *g = malloc(8 * n * n);\np = g + 1;\n{NEST} g[i * n + j] = p[j];"),
    ("collapse", "", f"double (*g)[n] = malloc(8 * n * n), (*h)[n] = g;\n{NEST} g[i][j] = h[i][0];"),
    ("nowait", "", team(shared_out("a[i] = 1;"), shared_out("for (int i = 0; i < 3; i++) total = a[i];"))),
    *(
        ("nowait", "", "std::vector<double> v(n);\n" + team(shared_out("v[i] = 1;"), shared_out(use)))
        for use in ("for (double x : v) b[i] += x;", "b[i] = v.back();", "std::vector<double> w = v; b[i] = w[0];")
    ),
    (
        "nowait",
        "",
        team("#pragma omp single\nindex_of[0] = 8;", shared_out("b[i] = 1;", "schedule(dynamic, index_of[0])")),
    ),
    ("nowait", "char *text;", team(shared_out("text[i] = 1;"), "#pragma omp master\nstd::cout << text;")),
    ("reduction", "", loop("#pragma omp critical\ntotal = fmax(total, a[i]) + fmax(b[i], 0);")),
    ("reduction", "", loop("#pragma omp critical\ntotal = a[i] > total ? b[i] : total;")),
    ("reduction", "", loop(f"{ADD}\n#pragma omp task if(total > 3)\nb[i] = 1;")),
    ("hoist", None, "do k = 1, 99\n" + do("parallel do", "if (i == 1) n = 5") + "end do"),
    *(
        ("schedule", "", team(f"{kind} me = omp_get_thread_num();", shared_out("a[i] = me;")))
        for kind in ("const int", "auto", "const auto")
    ),
    ("schedule", f"void fill(const int k)\n{{\n{shared_out('a[i] = k;')}\n}}", team(ME, "fill(me);")),
    ("nowait", "", "const double &x = a[5];\n" + team(shared_out("a[i] = 1;"), shared_out("b[i] = x;"))),
    ("nowait", "", f"std::vector<double> x(n);\nconst std::vector<double> &y = x;\n{BACKWARDS}"),
    ("nowait", "", team("#pragma omp single\nstd::swap(p, q);", shared_out("b[i] = p[i];"))),
    ("hoist", "", rounds("Timer timer(1);", loop("a[i] += t;"))),
    ("data-region", "#define FIRST t", rounds(f"#pragma omp target map(tofrom: a[FIRST:9])\n{FOR}\na[t] = 1;")),
    *(
        ("schedule", None, fortran_team(f"{opening}\n", do("do", "a(i) = me"), f"{closing}\n"))
        for opening, closing in (
            ("block\ninteger :: me\nme = omp_get_thread_num()", "end block"),
            ("associate (me => b(omp_get_thread_num()))", "end associate"),
        )
    ),
    *(
        ("schedule", None, f"{declared} :: own\n" + fortran_team(start, do("do", use)).replace("(x)", "(own)"))
        for declared, start, use in (
            ("real(8), pointer", "own => b(omp_get_thread_num())\n", "own = a(i)"),
            ("type(engine)", "call own%start(1)\n", "call own%draw(a(i))"),
        )
    ),
    ("schedule", f"void fill(unsigned s)\n{{\n{shared_out('a[i] = rand_r(&s);')}\n}}", team("fill(1);")),
    ("schedule", "", team("int s = 1;\nauto next = [&] { return s++; };", shared_out("a[i] = next();"))),
    ("if", "", team('puts("hello");', shared_out("a[i] = 1;"))),
    *(
        ("collapse", "void start(int k, double *to) { if (!k) *to = 1; }", f"{declared};\n{CARRYING} {{ {body} }}")
        for declared, body in (
            ("double x", "if (!j) x = b[i]; else a[i * n + j] = x;"),
            ("double x", "switch (j) { case 0: x = b[i]; break; default: a[i * n + j] = x; }"),
            ("double x", "if (!j) x = 1; else if (j < 9) x = 2; a[i * n + j] = x;"),
            ("double x", "if (j) { if (b[j]) x = 1; } else x = 2; a[i * n + j] = x;"),
            ("double x", "j || (x = b[i]); a[i * n + j] = x;"),
            ("double x", "start(j, &x); a[i * n + j] = x;"),
            ("struct pair x", "x.now = b[j]; if (j) a[i * n + j] = x.old; x.old = x.now;"),
        )
    ),
    (
        "collapse",
        "",
        f"#pragma omp parallel for\n{FOR} {{\nint k = 0;\nfor (int j = 0; j < n; j++) a[i * n + j] = k++;\n}}",
    ),
    ("collapse", "int x;\nvoid count(void) { x++; }", f"int x;\n{CARRYING} {{ x = 0; count(); }}"),
    (
        "reduction",
        "",
        loop("#pragma omp simd\nfor (int j = 0; j < n; j++) {\n#pragma omp atomic\nb[index_of[j]]++;\n}"),
    ),
    ("reduction", "", team(shared_out(f"{ADD}\nif (b[i]) {{\n#pragma omp cancel for\n}}"))),
    (
        "reduction",
        "",
        "long k = 0;\nauto look = [&] { return k; };\n" + loop("#pragma omp atomic\nk++;\nb[i] = look();"),
    ),
    ("reduction", "", "double *also = &total;\n" + team("#pragma omp atomic\n*also += 1;", shared_out(ADD))),
    ("nowait", "", f"{TABLE}double *x = rows[0], *y = data;\n{BACKWARDS}"),
    ("nowait", "", f"struct grid *g = malloc(8);\ng->u = a;\ndouble *x = g->u, *y = a;\n{BACKWARDS}"),
    ("nowait", "", f"int k = 1;\ndouble *x = k + a, *y = a;\n{BACKWARDS}"),
    ("nowait", "double *x = a, *z = b, *y = a;\nvoid swap(void) { double *t = x; x = z; z = t; }", BACKWARDS),
    ("nowait", "double *x = a;\nvoid grow(void) { x = malloc(8); }", "double *y = a;\n" + BACKWARDS),
    ("nowait", "void point(double *&to) { to = a; }", f"double *x = 0, *y = a;\npoint(x);\n{BACKWARDS}"),
    ("nowait", "", team(shared_out("a[i] = 1;"), shared_out("double w[3];\nmemcpy(w, &a[i], 24);\nb[i] = w[2];"))),
    *(
        (
            "nowait",
            "double *parts[64];",
            team(
                ME,
                own,
                "parts[me] = own;\n#pragma omp barrier",
                shared_out("own[i % 8]++;"),
                shared_out("b[i] = parts[0][1];"),
            ),
        )
        for own in ("double own[8] = {0};", "double *own = calloc(8, 8);")
    ),
    ("hoist", "", "int t;\nauto now = [&] { return t; };\n" + rounds(loop("a[i] += now();")).replace("int t", "t")),
    (
        "schedule",
        None,
        fortran_team("k = 0\n!$ k = omp_get_thread_num()\n", do("do", "a(i) = k")).replace("(x)", "(k)"),
    ),
    ("schedule", None, fortran_team("call start(x)\n", do("do", "call draw(x, a(i))"))),
    ("collapse", None, do("parallel do private(x)", "do j = 1, n\nif (j == 1) x = b(i)\nc(j, i) = x\nend do")),
    (
        "collapse",
        None,
        do("parallel do private(x)", "do j = 1, n\nif (j == 1) then\nx = 1\nelse\nc(j, i) = x\nend if\nend do"),
    ),
    ("schedule", None, fortran_team("x = omp_get_thread_num()\n", do("do", "a(i) = x"))),
    ("schedule", None, fortran_team(do("do", "a(i) = 1", "end do nowait"), do("do", "b(i) = a(i)"))),
    ("schedule", None, "x = 0\n" + do("parallel do firstprivate(x)", "x = x + 1\na(i) = x")),
    ("collapse", None, do("parallel do", "do j = 2, n\nc(j, i) = c(j - 1, i)\nend do")),
    ("collapse", None, do("parallel do", "do j = 1, n\na(i) = a(i) + b(j)\nend do")),
    ("reduction", None, do("parallel do", "!$omp atomic\ntotal = total + a(i)\nb(i) = total")),
    ("reduction", None, "k = 0\n" + do("parallel do", "!$omp critical\nk = k + a(i)\n!$omp end critical")),
    ("collapse", None, do("parallel do private(x)", f"do j = 1, n\n{CHOICE}end if\nc(j, i) = x\nend do")),
    ("nowait", None, fortran_team(do("do", "a(i) = 1"), do("do", "b(i) = sum(a)"))),
    (
        "nowait",
        None,
        "associate (y => a)\n" + fortran_team(do("do", "a(i) = 1"), do("do", "b(i) = sum(y)")) + "\nend associate",
    ),
    ("nowait", None, fortran_team(do("do", "a(i) = 1"), do("do", "b(i) = a(index_of(i))"))),
]
QUEENS = """void solve(%s, int n)
{
  if (n == 0) return;
  for (int c = 0; c < 8; c++) {
#pragma omp task
    { %s solve(board, n - 1); }
  }
  %s
#pragma omp taskwait
}
"""
SPAWN = "void spawn(void)\n{\n#pragma omp task\nwork();\n%s}\n"
FIXED_FORM = """      subroutine work(n)
      %s
!$omp parallel
!$omp do
      do 10 i = 1, n
         %s
   10 continue
!$omp do
      do 20 i = 1, n
         %s
   20 continue
!$omp end parallel
      end
      function get(i)
      common /c/ u(100), v(100)
      get = u(101 - i)
      end
"""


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


@pytest.mark.parametrize(
    ("outside", "body", "is_marked"),
    [
        ("", team("double part = 0;", shared_out("part += a[i];"), MERGE), True),
        (f"void add(int i)\n{{\n{ADD}\n}}", loop("add(i);"), True),
        ("", loop("#pragma omp critical\nif (a[i] > total) total = a[i];"), False),
    ],
)
def test_a_schedule_is_marked_if_it_reorders_a_sum(changes_of, outside, body, is_marked):
    assert {change.reorders_sum for change in changes_in(changes_of, "schedule", outside, body)} == {is_marked}


@pytest.mark.parametrize(("statement", "is_copied"), [("", True), ("where (board > n) board = 0", False)])
def test_a_fortran_task_may_change_its_copy_of_an_array(changes_of, statement, is_copied):
    routine = "contains\nrecursive subroutine solve(board, n)\ninteger :: board(8), n\nif (n == 0) return\n"
    routine += f"!$omp task\n{statement}\ncall solve(index_of, n - 1)\n!$omp end task\nend subroutine"
    changes = changes_of("cut-off", "app.f90", FORTRAN % (routine, ""))[1]
    assert {bool(change.replacements) for change in changes} == {is_copied}


@pytest.mark.parametrize(
    ("text", "is_copied"),
    [
        (QUEENS % ("int *board", "", ""), True),
        (QUEENS % ("std::vector<int> board", "board[c] += n;", ""), False),
        (QUEENS % ("std::vector<int> &board", "board[c] += n;", ""), False),
        (QUEENS % ("Board board", "board.taken[c] += n;", ""), False),
        (SPAWN % "#pragma omp taskwait\n" + QUEENS % ("int *board", "", "spawn();"), True),
        *(
            (QUEENS.replace("  for", "  int w[8][2] = {0};\n  for") % ("int *board", statement, ""), is_copied)
            for statement, is_copied in (
                ("show(w[c][0]);", True),
                ("int *r = w[c]; r[0]++;", False),
                ("mark((char *)w);", False),
                ("for (int &each : w[c]) each++;", False),
            )
        ),
        (
            "void solve(int *board, double x) {}\n" + QUEENS % ("int *board", "double x = n - 1; solve(board, x);", ""),
            False,
        ),
        ("#define COUNT { static int k; k++; }\n" + QUEENS % ("int *board", "", "COUNT"), False),
        (SPAWN % "" + QUEENS % ("int *board", "", "spawn();"), False),
    ],
)
def test_a_function_is_copied_only_if_it_does_the_same_without_its_tasks(changes_of, text, is_copied):
    changes = changes_of("cut-off", "app.cpp", text)[1]
    assert changes and {bool(change.replacements) for change in changes} == {is_copied}


@pytest.mark.parametrize(
    ("parts", "is_safe"),
    [
        (("common /c/ a(100), b(100)", "a(i) = 1", "b(n + 1 - i) = 2"), True),
        (("common /c/ a(100), b(100)", "a(i) = 1", "b(i) = get(i)"), False),
        (("common /c/ v(100), u(100)", "v(i) = 1", "u(i) = get(i)"), False),
        (("real a(100), b(100)\n      equivalence (a(2), b)", "a(i) = 1", "b(i) = 2"), False),
        (("common /c/ a(100), d(100)\n      real b(100)\n      equivalence (a(2), b)", "d(i) = 1", "b(i) = 2"), False),
    ],
)
def test_storage_that_has_several_names_keeps_its_barrier(changes_of, parts, is_safe):
    (change,) = changes_of("nowait", "app.f", FIXED_FORM % parts)[1]
    assert bool(change.unproved) != is_safe


def test_a_module_variable_that_only_a_callee_names_is_not_private_by_default(changes_of):
    callees = "contains\nsubroutine put(i)\ninteger :: i\na(i) = 1\nend subroutine\n"
    callees += "real function get(i)\ninteger :: i\nget = a(n - i)\nend function"
    body = fortran_team(do("do", "call put(i)"), do("do", "b(i) = get(i)"))
    text = FORTRAN % (callees, body.replace("private(x)", "default(private) shared(b, n)"))
    (change,) = changes_of("nowait", "app.f90", text)[1]
    assert change.unproved


@pytest.mark.parametrize(
    ("argument", "statement", "is_safe"),
    [("n", "a(i) = k", True), ("j", "a(i) = k", False), ("seed", "k = k + 1", False)],
)
def test_an_orphan_may_be_given_a_threads_own_value(changes_of, argument, statement, is_safe):
    orphan = f"contains\nsubroutine fill(k)\ninteger :: i, k\n{do('do', statement)}end subroutine"
    start = "j = 1" if argument == "seed" else "j = omp_get_thread_num()"
    body = f"!$omp parallel private(j)\n{start}\ncall fill({argument.replace('seed', 'j')})\n!$omp end parallel"
    changes = changes_of("schedule", "app.f90", FORTRAN % (orphan, body))[1]
    assert {not change.unproved for change in changes} == {is_safe}


def test_a_procedure_that_is_passed_may_ask_for_the_threads_number(changes_of):
    procedures = "contains\ninteger function me()\nme = omp_get_thread_num()\nend function\n"
    procedures += "subroutine fill(f)\ninteger, external :: f\ninteger :: i\n"
    procedures += f"{do('parallel do', 'a(i) = f()')}end subroutine"
    changes = changes_of("schedule", "app.f90", FORTRAN % (procedures, "call fill(me)"))[1]
    assert changes and all(change.unproved for change in changes)


@pytest.mark.parametrize(
    ("statements", "is_safe"), [("x = j\nx = 2 * x", True), ("x = x + j", False), ("if (j > 1) return\nx = j", False)]
)
def test_a_subroutine_may_set_a_private_variable_anew(changes_of, statements, is_safe):
    callee = f"contains\nsubroutine get(j, x)\ninteger :: j\nreal(8) :: x\n{statements}\nend subroutine"
    body = do("parallel do private(x)", "do j = 1, n\ncall get(j, x)\nc(j, i) = x\nend do")
    (change,) = changes_of("collapse", "app.f90", FORTRAN % (callee, body))[1]
    assert bool(change.unproved) != is_safe


def test_the_size_of_a_callees_array_is_read_at_each_call(changes_of):
    callee = "contains\nsubroutine put(i)\ninteger :: i\nreal :: w(width)\nw = 1\nb(i) = sum(w)\nend subroutine"
    body = fortran_team("!$omp single\nwidth = 5\n!$omp end single\n", do("do", "call put(i)"))
    (change,) = changes_of("nowait", "app.f90", FORTRAN % (f"integer :: width\n{callee}", body))[1]
    assert change.unproved


@pytest.mark.parametrize(
    ("value", "operator"),
    [
        ("a[i] > total ? a[i] : total", "max"),
        ("(a[i] > total) ? total : a[i]", "min"),
        ("LARGER(total, fabs(a[i]))", "max"),
        ("LARGER(a[i], total)", "max"),
    ],
)
def test_a_choice_may_keep_a_maximum_or_minimum(changes_of, value, operator):
    macro, update = "#define LARGER(x, y) ((x) > (y) ? (x) : (y))", f"#pragma omp critical\ntotal = {value};"
    (change,) = changes_in(changes_of, "reduction", macro, loop(update))
    assert f"reduction({operator}: total)" in change.action and not change.unproved


@pytest.mark.parametrize(
    ("kind", "value", "is_safe"),
    [("collapse", "1", True), ("collapse", "calls++", False), ("schedule", "omp_get_thread_num()", False)],
)
def test_fortran_reaches_a_c_function_by_its_name_with_an_underscore(changes_of, tmp_path, kind, value, is_safe):
    (tmp_path / "get.c").write_text(f"int calls;\nvoid get_(int *k) {{ *k = {value}; }}\n")
    body = do("parallel do private(k)", "do j = 1, n\ncall get(k)\nc(j, i) = k\nend do")
    assert {not change.unproved for change in changes_in(changes_of, kind, None, body)} == {is_safe}


def test_a_use_statement_may_rename_the_threads_number(changes_of):
    text = FORTRAN % ("", do("parallel do", "a(i) = me()"))
    changes = changes_of("schedule", "app.f90", text.replace("use data", "use data, me => omp_get_thread_num"))[1]
    assert changes and all(change.unproved for change in changes)


def test_a_kernels_own_scratch_copy_keeps_an_array_out_of_a_data_region(changes_of):
    kernel = f"#pragma acc parallel loop %s(a[0:n])\n{FOR}\na[i] = t;"
    changes = changes_in(changes_of, "data-region", "", rounds(kernel % "copy", kernel % "create"))
    assert [change.key for change in changes if not change.unproved] == []
