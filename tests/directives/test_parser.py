import pytest

from opari_py.directives import Association, Blanks, DirectiveSyntaxError, Trait, parse
from opari_py.directives.spelling import misspelt_clauses, nearest_directive
from opari_py.directives.table import clause_rows, directive_rows
from opari_py.instrument.templates import macros


@pytest.mark.parametrize("api", ["omp", "acc", "pomp"])
@pytest.mark.parametrize("blanks", Blanks)
def test_every_row_and_compound_is_recognised(api, blanks):
    for name, row in directive_rows(api).items():
        for full in (name, *(f"{name} {leaf}" for leaf in row.then)):
            directive = parse(api, full, blanks)
            assert (directive.name, directive.clauses) == (full, ())


@pytest.mark.parametrize(("api", "name"), [("omp", "flush"), ("acc", "data")])
@pytest.mark.parametrize("blanks", Blanks)
def test_every_clause_is_recognised(api, name, blanks):
    for clause in clause_rows(api):
        assert [each.name for each in parse(api, f"{name} {clause}(x)", blanks).clauses] == [clause]


@pytest.mark.parametrize("template", ["probes/c.j2", "probes/fortran.j2"])
def test_every_row_has_its_template(template):
    wanted = {row.probes for api in ("omp", "acc", "pomp", "routine") for row in directive_rows(api).values()}
    assert [name for name in wanted - {None, "none"} if not hasattr(macros(template), name)] == []


@pytest.mark.parametrize(
    ("text", "name", "clauses"),
    [
        ("for ordered", "for", ["ordered"]),
        ("ordered simd", "ordered", ["simd"]),
        ("cancel for if(x)", "cancel", ["for", "if(x)"]),
        ("atomic update", "atomic", ["update"]),
        ("target update to(a)", "target update", ["to(a)"]),
        ("target_enter_data map(to: a[0:n])", "target enter data", ["map(to: a[0:n])"]),
        ("begin declare_target", "begin declare target", []),
        ("target teams distribute parallel for simd", "target teams distribute parallel for simd", []),
        ("parallel if(a), shared(nowait)", "parallel", ["if(a)", "shared(nowait)"]),
        ("parallel num_threads(N<int, 2>::v) x(')')", "parallel", ["num_threads(N<int, 2>::v)", "x(')')"]),
        ("for schedule(static, 1'000)", "for", ["schedule(static, 1'000)"]),
        ("frobnicate hard(3)", "frobnicate", ["hard(3)"]),
    ],
)
def test_name_is_told_from_clauses(text, name, clauses):
    directive = parse("omp", text)
    assert (directive.name, [str(clause) for clause in directive.clauses]) == (name, clauses)


def test_words_may_be_joined_only_where_the_language_allows():
    assert parse("omp", "parallelfor").leaves == ()
    assert parse("omp", "PARALLEL").leaves == ()
    assert str(parse("omp", "ENDPARALLELDO", Blanks.OPTIONAL)) == "end parallel do"
    assert str(parse("omp", "paral leldo priv ate(i j)", Blanks.IGNORED)) == "parallel do private(ij)"


def test_arguments_are_cut_at_their_own_colons_and_commas():
    (arguments,) = parse("omp", "for reduction(task, +: a[0:n], ns::b)").arguments_of("reduction")
    assert arguments.groups == (("task", "+"), ("a[0:n]", "ns::b"))
    assert arguments.modifiers == ("task", "+")


@pytest.mark.parametrize(
    ("text", "depth"),
    [
        ("for", 1),
        ("for collapse(3)", 3),
        ("for collapse(2) ordered(3)", 3),
        ("for collapse(N)", None),
        ("tile sizes(4, 4)", 2),
    ],
)
def test_loop_depth(text, depth):
    assert parse("omp", text).loop_depth == depth


def test_clauses_change_the_meaning():
    assert parse("omp", "ordered doacross(source:)").association is Association.NONE
    assert Trait.SEALED in parse("omp", "for order(concurrent)").traits
    chosen = parse("omp", "metadirective when(device={kind(gpu)}: target teams loop) otherwise(barrier)")
    assert chosen.association is Association.LOOP
    assert Trait.DEVICE in chosen.traits


@pytest.mark.parametrize("text", ["", "parallel if(a", "parallel )", "parallel + 1", "(x)", "for " + "x" * 300_000])
def test_what_is_no_directive_is_refused(text):
    with pytest.raises(DirectiveSyntaxError):
        parse("omp", text)


def test_misspellings_name_the_nearest_word():
    assert "'parallel for'" in nearest_directive(parse("omp", "paralel for"))
    assert "'barrier'" in nearest_directive(parse("omp", "barier"))
    assert nearest_directive(parse("omp", "frobnicate")) == ""
    assert misspelt_clauses(parse("omp", "for reducton(+:x) MY_CLAUSES")) == (
        "unknown clause 'reducton'; did you mean 'reduction'?",
    )
