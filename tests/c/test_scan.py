"""What is found in C and C++ text, and what becomes of it."""

import textwrap

import pytest

from opari_py.instrument.model import Source
from opari_py.instrument.pipeline import instrument
from opari_py.instrument.selection import Selection


def outcome(text):
    return instrument(Source("a.cpp", textwrap.dedent(text).lstrip("\n").encode(), "c"), Selection())


def in_function(text):
    return outcome("void f() {\n" + textwrap.dedent(text).strip("\n") + "\n}\n")


def statuses(result):
    return [f"{entry.descriptor.construct}: {entry.status}" for entry in result.entries]


@pytest.mark.parametrize(
    "statement",
    [
        "if (a) b();\nelse if (c) d();\nelse\n{ e(); }",
        "do\nif (a) b();\nwhile (c);",
        "switch (a)\ncase (1 ? 2 : 3):\nb();",
        "try { a(); }\ncatch (int) {}\ncatch (...) {}",
        "again:\nwhile (a)\n;",
        "x = [&] { return 1; }\n();",
        "x = (struct p){1, 2}\n.a;",
        "if constexpr (a) b();\nelse c();",
        "[[likely]]\nstd::g<int>({1, 2},\n';');",
        's = R"x(\n;}\n)x"\n"\\";";',
        "f(a,\n#ifdef X\nb);\n#else\nc);\n#endif",
    ],
)
def test_a_statement_ends_on_its_last_line(statement):
    (entry,) = in_function(f"#pragma omp task\n{statement}\nnext();").entries
    assert (entry.status, entry.descriptor.end_line) == ("measured", 3 + statement.count("\n"))


@pytest.mark.parametrize(
    ("heading", "closing", "name"),
    [
        ("static int old(n) int n;", "", "old"),
        ("namespace a::b { template <class T = int> auto g(T x) -> decltype(x)", "}", "a::b::g"),
        ('extern "C" { __attribute__((noinline)) void g(void (*h)(int))', "}", "g"),
        ("struct alignas(8) S final : B<int> { public: S() : a{1}, b(2)", "};", "S::S"),
        ("template <class T> S<T>::~S() noexcept(true)", "", "S::~S"),
        ("bool S::operator<(const S &) const", "", "S::operator<"),
        ("struct S { void operator()(int) const", "};", "S::operator()"),
        ("struct point *make(void)", "", "make"),
        ("EXPORT(int) g(int a) REQUIRES(a)", "", "g"),
        ("auto lambda = [](int a)", ";", "lambda"),
    ],
)
def test_function_names(heading, closing, name):
    (entry,) = outcome(f"int table[] = {{1}};\n{heading} {{\n#pragma omp barrier\n}}{closing}\n").entries
    assert entry.descriptor.function == name


def test_an_edit_changes_no_id_of_another_function_or_overload():
    def ids(extra):
        body = "#pragma omp barrier\n"
        return [entry.id for entry in outcome(f"void f(int) {{\n{body}{extra}}}\nvoid f(long) {{\n{body}}}\n").entries]

    before, after = ids(""), ids("\n\n#pragma omp barrier\n")
    assert after[::2] == before
    assert len(set(after)) == 3


@pytest.mark.parametrize(
    "outer",
    ["simd", "loop", "target", "teams", "for order(concurrent)", "metadirective when(user={condition(a)}: simd)"],
)
def test_no_probe_stands_in_a_sealed_construct(outer):
    result = in_function(f"#pragma omp {outer}\nfor (;;) {{\n#pragma omp atomic\nx++;\nomp_set_lock(&l);\n}}")
    assert statuses(result)[1:] == ["atomic: enclosed", "omp_set_lock: enclosed"]
    assert result.data.count(b"opari_py_enter") == 1


def test_no_probe_stands_between_a_directive_and_its_loops():
    result = in_function("""
        #pragma omp for collapse(2)
        for (;;) {
        #pragma omp unroll
            for (;;) {
        #pragma omp critical
                a();
            }
        }
    """)
    assert statuses(result) == ["for: measured", "unroll: enclosed", "critical: measured"]


def test_what_device_code_calls_is_device_code():
    atomic = "{\n#pragma omp atomic\nx++;\n}\n"
    result = outcome(
        f"#define VIA(x) deep(x)\nvoid deep(int) {atomic}void near() {{ VIA(1); }}\nvoid host() {atomic}"
        f"void listed() {atomic}#pragma omp declare target(listed)\nconstexpr void folded() {atomic}"
        f"void f() {{ auto named = [&] {atomic};\n#pragma omp target\n{{ near(); named(); }}\n}}\n"
    )
    found = {
        entry.descriptor.function: entry.status for entry in result.entries if entry.descriptor.construct == "atomic"
    }
    assert found == {
        "deep": "enclosed",
        "host": "measured",
        "listed": "enclosed",
        "folded": "enclosed",
        "f": "enclosed",
    }


@pytest.mark.parametrize(
    "text",
    [
        "#pragma omp parallel\nFROM_A_HEADER(x)\nnext();",
        "#pragma omp parallel\nfor_each(x) { a(); }",
        '#pragma omp parallel\n#include "body.inc"',
        "#pragma omp parallel\n#ifdef A\na();\n#endif\nb();",
        '#define GPU _Pragma("omp target")\nGPU {\n#pragma omp parallel\na();\n}',
        "assert(omp_test_lock(&l));",
    ],
)
def test_what_raw_text_cannot_show_is_left_to_the_wrapper(text):
    result = in_function(text)
    assert [entry.status for entry in result.entries] == ["skipped"]
    assert "wrap" in result.entries[0].reason
    assert b"opari_py" not in result.data


def test_a_macro_from_a_header_is_timed_from_outside():
    (entry,) = in_function("#pragma omp parallel\nMAYBE_SEVERAL(x);").entries
    assert entry.descriptor.flags == ("outside",)


def test_a_target_without_a_known_end_protects_the_rest_of_its_function():
    result = outcome(
        "void f() {\n#pragma omp target\nLOOP(i)\n#pragma omp atomic\nx++;\n}\nvoid g() {\n#pragma omp barrier\n}"
    )
    assert statuses(result) == ["target: skipped", "atomic: skipped", "barrier: measured"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "#pragma omp parallel\n{ {",
            "a.cpp:2:1: warning: 'parallel' is left as it is: a '{' is never closed [unbalanced]",
        ),
        ("  #pragma omp for if(a\nfor (;;);", "a.cpp:2:3: warning: 'for' is left as it is: it does not parse"),
        ("#pragma omp paralel\na();", "did you mean 'parallel'? [unknown-directive]"),
        ("#pragma opm parallel\na();", "did you mean '#pragma omp parallel'?"),
        ("#pragma parallel for\nfor (;;);", "did you mean '#pragma omp parallel for'?"),
        ("#pragma omp parallel do\nfor (;;);", "this language has no 'do' directive"),
        ("#pragma omp for\nwhile (a);", "no for loop follows it"),
        ("if (a)\n#pragma omp barrier\nb();", "must stand in a compound statement [misplaced]"),
        ("#pragma pomp inst begin(a)", "it has no 'inst end' [unbalanced]"),
        ("#pragma pomp inst end(a)", "has no 'inst begin' [unbalanced]"),
        (
            '#line 70 "b.y"\n#pragma omp single',
            "b.y:70:1: warning: 'single' is left as it is: its statement is missing",
        ),
    ],
)
def test_faults_are_named_and_left_alone(text, message):
    result = outcome(f"void f() {{\n{text}\n}}\n")
    assert [message in str(diagnostic) for diagnostic in result.diagnostics] == [True]
    assert b"opari_py" not in result.data


def test_noinstrument_sections():
    result = in_function("#pragma pomp noinstrument\n#pragma omp barrier\n#pragma pomp instrument\n#pragma omp flush")
    assert statuses(result)[1::2] == ["barrier: disabled", "flush: measured"]


def test_lock_names_that_are_no_calls_are_left():
    assert (
        outcome("void omp_set_lock(L *);\nvoid f() { a.omp_set_lock(1); my_omp_set_lock(1); g(omp_set_lock); }").entries
        == ()
    )


@pytest.mark.parametrize(("divisor", "is_by_hand"), [("size", True), ("omp_get_num_threads()", True), ("n", False)])
def test_a_team_that_divides_by_its_size_is_marked(divisor, is_by_hand):
    work = f"g(omp_get_thread_num() * (100 / {divisor}));"
    result = in_function(f"int n = 4, size\n  = omp_get_max_threads();\n#pragma omp parallel\n{work}")
    assert (b"spmd" in result.data) == is_by_hand
