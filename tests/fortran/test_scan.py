"""What becomes of each directive, without a compiler."""

import random
import textwrap
from pathlib import Path

import pytest

from opari_py.instrument.model import Source
from opari_py.instrument.pipeline import instrument, strip_probes
from opari_py.instrument.selection import Selection
from opari_py.languages import kinds
from opari_py.languages.fortran.scanner import scan

PROGRAMS = sorted((Path(__file__).parent / "programs").iterdir())


def outcome(text, name="a.f90", line_length=None, split=False):
    data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
    return instrument(Source(name, data, kinds.language_of(name), line_length=line_length), Selection(split=split))


def listing(text, name="a.f90"):
    """Of each executable directive: construct, first and last line, status."""
    return [
        (entry.descriptor.construct, entry.descriptor.line, entry.descriptor.end_line, entry.status)
        for entry in outcome(text, name).entries
        if entry.status != "declarative"
    ]


def statuses(text):
    return {entry.descriptor.function: entry.status for entry in outcome(text).entries if entry.status != "declarative"}


def warnings(text, name="a.f90"):
    return [(each.line, each.code) for each in outcome(text, name).diagnostics]


@pytest.mark.parametrize(
    "statement",
    [
        "enddo = 1",
        "end = 1",
        "do1i = 1.5",
        "dowhile(i) = 2",
        "do_x = [1, 2]",
        "do_x = max(1, 2)",
        "block = 3",
        "where (a > 0) a = 1",
        "forall (i = 1:2) a(i) = 0",
        "interface = 4",
        "endfile 10",
        "print *, 'it''s; end do' ! ; end do",
        'print *, "a &\n &; end do ! &\n &"',
        "call f(7h;end do)",
        "x = 1 + & ! end do\n\n ! comment\n enddo",
        "do; exit; end do",
        "do, j = 1, 2; end do",
        "do 7 while (x); 7 continue",
        "do 7 j = 1, 2\n7 end do",
        "w: where (a > 0); a = 1; end where w",
        "data_x: block; end block data_x",
        "!$ do j = 1, 2\n!$ end do",
        "#if 0\nend do\n#endif",
        "#if 1\n#else\nend do\n#endif",
        "#define END \\\nend do",
        "/* a C comment\nend do */",
    ],
)
def test_a_loop_ends_at_its_own_end_do(statement):
    text = f"!$omp do\ndo i = 1, 2\n{statement}\nend do\nx = 1\nend\n"
    assert listing(text) == [("do", 1, 4 + statement.count("\n"), "measured")]


def test_functions_are_named_by_their_hosts():
    text = """
        module Outer
          type t
          contains
            procedure :: function_a
          end type
          real functions(3)
          interface g
            module procedure function_a
            subroutine elsewhere(x)
              import :: t
            end
          end interface g
        contains
          character(len=f(1, 2)) recursive function function_a(x) result(y)
            !$omp barrier
          contains
            subroutine inner
              !$omp barrier
            end subroutine
          end function
        end
        submodule (outer:middle) leaf
        contains
          module procedure separate
            !$omp barrier
          end procedure
        end submodule
        block data
        end block data
        real*8 function old(x)
          !$omp barrier
        end
        !$omp barrier
        end
    """
    names = ["outer::function_a", "outer::function_a::inner", "leaf::separate", "old", "main"]
    assert statuses(text) == dict.fromkeys(names, "measured")


def test_no_probe_stands_where_a_procedure_is_or_may_be_pure():
    loop = "\n!$omp simd\ndo i = 1, 2\nend do\nend\n"
    text = (
        "module m\ninterface\npure module subroutine known_pure\nend\nmodule subroutine known_impure\nend\n"
        "end interface\nend\nsubmodule (m) s\ncontains\n"
        f"integer pure function a(){loop}elemental subroutine b{loop}impure elemental subroutine c{loop}"
        f"PURE_MACRO subroutine d{loop}module procedure known_pure{loop}module procedure known_impure{loop}"
        f"module procedure unknown{loop}end\n"
    )
    assert [name for name, status in statuses(text).items() if status == "measured"] == ["s::c", "s::known_impure"]


def test_what_device_code_calls_is_device_code():
    atomic = "\n!$omp atomic\nn = n + 1\nend\n"
    text = (
        "module m\n!$omp declare target (listed)\ntype t\ncontains\nprocedure :: bound => target_of_binding\nend type\n"
        "interface generic\nmodule procedure specific\nend interface\ncontains\n"
        f"subroutine direct\nif (x) call indirect{atomic}subroutine indirect{atomic}function specific(x){atomic}"
        f"subroutine listed{atomic}subroutine marked\n!$omp declare target{atomic}subroutine host{atomic}"
        f"subroutine target_of_binding{atomic}subroutine routine\n!$acc routine seq{atomic}end\n"
        "use m\n!$omp target\ncall direct\nx = generic(1)\ncall object%bound\n!$omp end target\ncall host\nend\n"
    )
    assert [name for name, status in statuses(text).items() if status == "measured"] == ["m::host", "main"]


@pytest.mark.parametrize(
    "text",
    [
        "do concurrent (i = 1:2)\n!$omp simd\ndo j = 1, 2\nend do\nend do\nend\n",
        "subroutine s\n!$acc update self(a)\nreal a(2)\nend\n",
        "select case (i)\n!$acc wait\ncase (1)\nend select\nend\n",
        "subroutine s\nend\n!$acc wait\nsubroutine t\nend\n",
        "do while (.not. omp_test_lock(l))\nend do\nend\n",
    ],
)
def test_places_that_take_no_call(text):
    assert [status for *_, status in listing(text)] == ["enclosed"]


@pytest.mark.parametrize(
    "statement", ["real_loop: do\nend do", "value_case: select case (i)\nend select", "type is (t)"]
)
def test_a_statement_that_begins_like_a_declaration_is_none(statement):
    assert listing(f"!$omp barrier\n{statement}\nend\n") == [("barrier", 1, 1, "measured")]


def test_deep_hosts_and_tangled_branches_do_not_hang():
    assert len(listing("subroutine s\ncontains\n" * 100 + "subroutine t\n!$omp barrier\n" + "end\n" * 101)) == 1
    tangle = "!$omp do\ndo\n#if A\ndo\n#else\n#if B\nend do\ndo\ndo\n#else\ndo\n#endif\n#endif\nend do\nend do\nend\n"
    assert [status for *_, status in listing(tangle, "a.F90")] == ["skipped"]


def test_directives_on_one_loop():
    text = """
        !$omp parallel do
        !$omp tile sizes(2)
        !$omp tile sizes(4)
        do i = 1, 8
        end do
        !$omp end tile
        !$omp end tile
        !$omp parallel do
        !$acc kernels
        do i = 1, 8
        end do
        !$acc end kernels
        end
    """
    assert listing(text) == [
        ("parallel do", 1, 7, "measured"),
        ("tile", 2, 7, "enclosed"),
        ("tile", 3, 6, "enclosed"),
        ("parallel do", 8, 12, "measured"),
        ("kernels", 9, 12, "enclosed"),
    ]


def test_sentinels_that_the_compiler_ignores_are_comments():
    text = "!$acc parallel loop\n!$omp parallel do\ndo i = 1, 2\nend do\nend\n"
    (site,) = scan(text, fixed=False, apis=("omp",)).sites
    assert (site.directive.name, site.enclosure) == ("parallel do", None)


@pytest.mark.parametrize(
    ("code", "last"),
    [
        ("!$omp atomic compare\nif (x == e) then\nx = d\nend if\ny = 1\n", 4),
        ("!$omp atomic compare capture\nif (x == e) then\nx = d\nelse\nv = x\nend if\n!$omp end atomic\n", 7),
        ("!$omp atomic capture\nv = x; x = x + 1\n!$omp end atomic\n", 3),
        ("!$omp atomic\nx = x + &\n1\ny = 1\n", 3),
        ("!$omp dispatch\ncall f\n!$omp end dispatch\n", 3),
        ("!$omp begin metadirective default(parallel)\nx = 1\n!$omp end metadirective\n", 3),
        ("!$omp parallel\nblock\nend block\nx = 1\n!$omp end parallel\n", 5),
        ("!$acc parallel loop\ndo i = 1, 2\nend do\n!$acc end parallel\n", 4),
        ("!$omp paral&\n! comment\n!$omp&lel &  ! comment\n!$OMP do\ndo i = 1, 2\nend do\n", 6),
    ],
)
def test_where_a_construct_ends(code, last):
    assert [entry[1:] for entry in listing(code + "end\n")] == [(1, last, "measured")]
    assert warnings(code + "end\n") == []


@pytest.mark.parametrize(
    ("code", "line", "warning"),
    [
        ("!$omp parallel\nx = 1\n", 1, "unbalanced"),
        ("x = 1\n!$omp end parallel\n", 2, "unbalanced"),
        ("!$omp parallel\ndo i = 1, 2\n!$omp end parallel\nend do\n", 1, "unbalanced"),
        ("!$omp parallel\n!$omp single\n!$omp end parallel\n", 2, "unbalanced"),
        ("!$omp section\nx = 1\n", 1, "unbalanced"),
        ("!$omp atomic capture\nv = x\nx = 1\n", 1, "unbalanced"),
        ("!$omp do\nx = 1\n", 1, "no-loop"),
        ("!$omp do private(i\ndo i = 1, 2\nend do\n", 1, "bad-directive"),
        ("!$omp paralel\nx = 1\n", 1, "unknown-directive"),
        ("!$omp do\n!$omp& private(j)\ndo i = 1, 2\nend do\n", 2, "missing-ampersand"),
        ("!$omp do\n!$omp private(j)\ndo i = 1, 2\nend do\n", 2, "missing-ampersand"),
        ("do 1 j = 1, 2\nif (x) goto 1\n!$omp do\ndo 1 i = 1, 2\n1 continue\n", 3, "shared-label"),
        ("!$ call omp_set_lock(l); x = 1\n", 1, "shared-line"),
        ("do\n" * 300 + "!$omp barrier\n", 256, "too-deep"),
    ],
)
def test_a_fault_gets_one_warning(code, line, warning):
    assert warnings(code + "end\n") == [(line, warning)]


@pytest.mark.parametrize(
    "code",
    [
        "!$omp do\nFOR_ALL(i)\nEND_FOR\n",
        "!$omp do\ndo i = 1, 2\nFOR_ALL(j)\nend do\nend do\n",
        "!$omp do\ndo i = 1, 2\n#ifdef A\nend do\n#else\nend do\n#endif\n",
        "!$omp do\ndo i = 1, 2\nend do\n#ifdef A\n!$omp end do nowait\n#else\n!$omp end do\n#endif\n",
        "!$omp single\n#ifdef A\n!$omp end single nowait\n#else\n!$omp end single\n#endif\n",
        "#ifdef A\n!$omp task if(a) &\n#else\n!$omp task if(b) &\n#endif\n!$omp untied\n!$omp end task\n",
        "#ifdef A\n!$omp task\n#endif\n#undef A\n#ifdef A\n!$omp end task\n#endif\n",
        "!$omp parallel\n!$acc data\n!$omp end parallel\n!$acc end data\n",
    ],
)
def test_what_raw_text_cannot_show_is_left_to_the_wrapper(code):
    result = outcome(code + "end\n", "a.F90")
    assert result.entries
    assert all(entry.status == "skipped" and "opari-py wrap" in entry.reason for entry in result.entries)
    assert len(result.diagnostics) == len(result.entries)


def test_line_markers_name_the_place():
    text = (
        '# 1 "a.F90"\nx = 1\n# 7 "dir\\\\b.h" 1\n!$omp task &\n# 20 "dir\\\\b.h"\n!$omp untied\n!$omp end task\nend\n'
    )
    (entry,) = outcome(text).entries
    assert (entry.descriptor.file, entry.descriptor.line, entry.descriptor.end_line) == ("dir\\b.h", 7, 21)
    assert entry.reason is None


def test_text_past_column_72_is_never_dropped_on_a_guess():
    loop = "      do i = 1, 2\n      end do\n      end\n"
    (doubtful,) = outcome(f"{'c$omp do':72}private(j)\n{loop}".encode(), "a.f").entries
    (cut,) = outcome(f"{'c$omp parallel do':62}private(j, k)\n{loop}".encode(), "a.f").entries
    outer = f"{'      do 1 j = 1,':71}long_name\nc$omp do\n      do 1 i = 1, 2\n    1 continue\n      end\n"
    assert warnings(outer.encode(), "a.f") == [(2, "shared-label")]
    assert "column 72" in doubtful.reason
    assert cut.clauses == ("private(j,k)",)


@pytest.mark.parametrize(("name", "limit"), [("a.f", None), ("a.f90", None), ("a.f90", 72)])
def test_generated_lines_fit(name, limit):
    clauses = "".join(
        f"!$omp&shared(variable_{number})\n" if name == "a.f" else f"!$omp shared(variable_{number}) &\n"
        for number in range(40)
    )
    head, tail = ("!$omp parallel do\n", "") if name == "a.f" else ("!$omp parallel do &\n", "!$omp if(x)\n")
    text = f"{head}{clauses}{tail}{' ' * 50}do i = 1, 2\n      end do\n      end\n"
    lines = outcome(text.encode(), "long/" * 40 + name, limit, split=True).data.decode().splitlines()
    code = [line for line in lines if not line.startswith(("#", "! opari-py"))]
    assert sum("opari_py_f_" in line for line in code) == 4
    assert max(map(len, code)) <= (72 if name == "a.f" else limit or 132)


@pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.name)
def test_the_way_a_file_is_saved_changes_nothing(source):
    data = source.read_bytes()
    entries = outcome(data, source.name).entries
    for saved in (data, data.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + data, data.rstrip(), data + b"! caf\xe9"):
        result = outcome(saved, source.name)
        assert result.entries == entries
        assert strip_probes(result.data, kinds.language_of(source.name)) == saved
        assert outcome(result.data, source.name).data == result.data


@pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.name)
def test_mutated_source_comes_back_whole(source):
    chance = random.Random(source.name)
    for _ in range(100):
        lines = source.read_bytes().splitlines(keepends=True)
        for _ in range(chance.randint(1, 6)):
            place, line = chance.randrange(len(lines)), chance.choice(lines)
            cut = chance.randrange(len(line) + 1)
            noise = chance.choice((b"&", b";", b"'", b"(", b"\t", b"\n#else\n", b"\n#endif\n", b"\n#if A\n", b"9h"))
            lines[place] = chance.choice((b"", line, line[:cut], line[:cut] + noise + line[cut:]))
        data = b"".join(lines)
        assert strip_probes(outcome(data, source.name).data, kinds.language_of(source.name)) == data
