"""What the constructs are crossed with.

Code is written once, in a notation close to Fortran that `writing.py` also turns into C. A line that begins with `@` is
a directive, `LOOP` is `for` or `do`, `X` is the iteration, and `V` an element of the variable `v`.
"""

from typing import NamedTuple

LOOPS = ("for", "do")
TEAMS = ("parallel", "teams")
TASKS = ("task", "taskloop")
TAKE_DEFAULT = (*TEAMS, *TASKS)
REDUCE = (*TEAMS, *LOOPS, "sections", "scope", "simd", "loop", "taskloop")
PRIVATISE = (*REDUCE, "single", "task", "target", "distribute")
COPY_IN = (*TEAMS, *TASKS, *LOOPS, "sections", "single", "target", "distribute")
COPY_BACK = (*LOOPS, "sections", "simd", "taskloop", "distribute")
NESTS = (*LOOPS, "simd", "loop", "taskloop", "distribute")
ALL = ("c", "c++", "fortran")
C_FAMILY = ("c", "c++")

DEFAULTS = ("", "shared", "none", "private", "firstprivate")
CONTEXTS = ("serial", "team", "orphaned", "nested", "task", "repeated", "before barrier")
# Contexts for patches: another region, with the variables that it shares. `SUBJECT` is the case's own.
NEIGHBOURS = {
    "after a writer": ("@parallel DEFAULT; {; @master; V = 7; @end master; }; @end parallel; SUBJECT", "v"),
    "after a nest": (
        "@parallel LOOP private(j) DEFAULT; do i = 1, 12; do j = 1, 2; call add(1, j); end do; end do; SUBJECT",
        "",
    ),
    "before a reader": ("SUBJECT; @parallel LOOP DEFAULT; do i = 1, 12; call add(1, V + j); end do", "v j"),
}


class Clauses(NamedTuple):
    """For a construct with one of the leaves in `on`. `reads` are the variables that they and `body` leave unlisted."""

    text: str
    on: tuple[str, ...]
    body: str = ""
    reads: str = ""
    languages: tuple[str, ...] = ALL
    # A directive around the construct, and the inner of two loops.
    around: str = ""
    inner_loop: str = ""
    # With one of these leaves, the body would read a variable that has no value.
    unless: tuple[str, ...] = ()


class Bound(NamedTuple):
    """`unlisted` bounds are left to the default clause."""

    head: str
    reads: str = ""
    languages: tuple[str, ...] = ALL
    clause: str = ""
    body: str = ""
    # Only a compiler that reads the bounds before it forks gives it a meaning.
    needs_early_reading: bool = False
    # With one of these leaves, the plain build reads a counter that has no value.
    unless: tuple[str, ...] = ()


class Variable(NamedTuple):
    """`listed` is how a clause names it."""

    declaration: str
    element: str = "v"
    listed: str = "v"
    preparation: str = ""


DATA_CLAUSES = {
    "private": Clauses("private(v)", PRIVATISE, "V = X; call add(1, V)"),
    "firstprivate": Clauses("firstprivate(v)", COPY_IN, "call add(1, V)"),
    "lastprivate": Clauses("lastprivate(v)", COPY_BACK, "V = X"),
    "firstprivate lastprivate": Clauses(
        "firstprivate(v) lastprivate(v)",
        COPY_BACK,
        "if (X < 2) call add(1, V); if (X > 11) V = V + X",
        unless=("simd",),
    ),
    "reduction": Clauses("reduction(+: v)", REDUCE, "V = V + X"),
}
_INNER_TEAMS = {
    "": ("", "do j = 1, m", "call add(1, X * j)"),
    " with private": ("private(v)", "do j = 1, m", "V = X + j; call add(1, V)"),
    " with firstprivate": ("firstprivate(v)", "do j = 1, m", "call add(1, V)"),
    " on a triangle": ("", "do j = 1, i", "call add(1, j)"),
    " with a call": ("", "do j = 1, effect(2)", "call add(1, j)"),
}
SPLIT_KERNELS = {
    **{
        f"inner team{name}": Clauses(
            "", ("distribute",), body, "m", inner_loop=f"@parallel LOOP {text}; {head}", unless=("parallel", "simd")
        )
        for name, (text, head, body) in _INNER_TEAMS.items()
    },
    "inner team with reduction": Clauses(
        "reduction(+: v)",
        ("distribute",),
        "V = V + X * j",
        "m",
        inner_loop="@parallel LOOP reduction(+: v); do j = 1, m",
        unless=("parallel", "simd"),
    ),
}
CLAUSES = {
    "": Clauses("", ()),
    **DATA_CLAUSES,
    "shared": Clauses("shared(v)", TAKE_DEFAULT, "call add(1, V)"),
    "private counter": Clauses("private(i)", NESTS),
    "lastprivate counter": Clauses("lastprivate(i)", NESTS),
    "conditional lastprivate": Clauses("lastprivate(conditional: v)", (*LOOPS, "sections"), "if (X < 8) V = X"),
    "linear": Clauses("linear(v: 2)", (*LOOPS, "simd"), "call add(1, V); V = V + 2"),
    "linear by variable": Clauses("linear(v: m)", (*LOOPS, "simd"), "call add(1, V); V = V + m", "m"),
    "max": Clauses("reduction(max: v)", REDUCE, "if (V < X) V = X"),
    "array section": Clauses("reduction(+: sizes[0:m])", REDUCE, "sizes(2) = sizes(2) + X", "m", C_FAMILY),
    "task reduction": Clauses(
        "reduction(task, +: v)", ("parallel", *LOOPS, "sections"), "@task in_reduction(+: v); V = V + 1; @end task"
    ),
    "scan": Clauses("reduction(inscan, +: v)", (*LOOPS, "simd"), "V = V + X; @scan inclusive(v); call add(1, V)"),
    "allocate": Clauses("private(v) allocate(v)", (*TAKE_DEFAULT, *LOOPS, "single"), "V = X; call add(1, V)"),
    "copyin": Clauses("copyin(own)", ("parallel",), "call add(1, own)"),
    "copyprivate": Clauses("copyprivate(own)", ("single",), "own = 7"),
    "if true": Clauses("if(m > 0)", ("parallel", "simd", "target", *TASKS), reads="m"),
    "if false": Clauses("if(effect(0) > 0)", ("parallel", "simd", "target", *TASKS)),
    "num_threads": Clauses("num_threads(effect(5))", ("parallel",)),
    "if and num_threads": Clauses("if(parallel: effect(0) > 0) num_threads(effect(2))", ("parallel",)),
    "proc_bind": Clauses("proc_bind(close)", ("parallel",)),
    "dynamic": Clauses("schedule(dynamic)", LOOPS),
    "guided": Clauses("schedule(monotonic: guided, 2)", LOOPS),
    "runtime": Clauses("schedule(runtime)", LOOPS),
    "chunk by variable": Clauses("schedule(static, m)", LOOPS, "call add(1, X * omp_get_thread_num())", "m"),
    "chunk by call": Clauses("schedule(dynamic, effect(2))", LOOPS),
    "threadprivate chunk": Clauses("schedule(static, own)", LOOPS),
    "copied chunk": Clauses("schedule(static, m) firstprivate(m)", LOOPS, "call add(1, X * omp_get_thread_num())"),
    "collapse": Clauses("collapse(2)", NESTS, "call add(1, j)", "m", inner_loop="do j = 1, m"),
    "triangle": Clauses("collapse(2)", NESTS, "call add(1, j)", inner_loop="do j = 1, i"),
    "ordered": Clauses("ordered", LOOPS, "@ordered; V = 2 * V + X; @end ordered", "v"),
    "doacross": Clauses(
        "ordered(1)", LOOPS, "@ordered depend(sink: i - 1); V = 2 * V + X; @ordered depend(source)", "v"
    ),
    "order": Clauses("order(concurrent)", (*LOOPS, "simd", "loop")),
    "nowait": Clauses("nowait", (*LOOPS, "sections", "single", "workshare", "scope", "target")),
    "cancel": Clauses("", LOOPS, "@cancellation point LOOP; @cancel LOOP if(m < 0)", "m"),
    "cancel sections": Clauses("", ("sections",), "@cancel sections if(m < 0)", "m"),
    "inner task": Clauses("", ("parallel", *LOOPS, "single", "taskgroup"), "@task; call add(1, 1); @end task"),
    "inner critical": Clauses("", ("parallel", *LOOPS), "@critical; V = V + X; @end critical", "v"),
    "inner counter": Clauses("", ("parallel",), "do j = 1, 2; call add(1, j); end do", languages=("fortran",)),
    "shared counter": Clauses("", ("parallel",), "call add(1, j)", "j"),
    "statement function": Clauses("", ("parallel",), "call add(1, times_j(X))", "j", ("fortran",)),
    **SPLIT_KERNELS,
    "safelen": Clauses("safelen(4) simdlen(2)", ("simd",)),
    "nontemporal": Clauses("nontemporal(sizes)", ("simd",), "call add(1, sizes(2))", "sizes"),
    "aligned": Clauses("aligned(sizes: 4)", ("simd",), "call add(1, sizes(2))", "sizes", C_FAMILY),
    "bind": Clauses("bind(thread)", ("loop",)),
    "filter": Clauses("filter(m - 2)", ("masked",), reads="m"),
    "filter by call": Clauses("filter(effect(0))", ("masked",)),
    "untied": Clauses("untied", TASKS, "@taskyield"),
    "final": Clauses("final(effect(1) > 0) mergeable priority(1)", TASKS),
    "depend": Clauses("depend(inout: v)", ("task", "taskwait", "target")),
    "in_reduction": Clauses("in_reduction(+: v)", TASKS, "V = V + X", around="taskgroup task_reduction(+: v)"),
    "grainsize": Clauses("grainsize(m)", ("taskloop",), reads="m"),
    "num_tasks": Clauses("num_tasks(effect(2))", ("taskloop",)),
    "nogroup": Clauses("nogroup", ("taskloop",)),
    "num_teams": Clauses("num_teams(2) thread_limit(2)", ("teams",)),
    "dist_schedule": Clauses("dist_schedule(static, 2)", ("distribute",)),
    "map": Clauses("map(tofrom: sizes)", ("target",), "call add(1, sizes(2))", "sizes"),
    "named": Clauses("(guard) hint(0)", ("critical",)),
    "seq_cst": Clauses("seq_cst", ("atomic",)),
    "acq_rel": Clauses("acq_rel", ("flush",)),
}

BOUNDS = {
    "literal": Bound("do i = 1, 12"),
    "constant": Bound("do i = 1, TWELVE"),
    "local": Bound("do i = m - 2, n", "m n"),
    "downwards": Bound("do i = n, 1, -m", "m n"),
    "no iteration": Bound("do i = n, m", "m n", unless=("simd", "loop")),
    "element": Bound("do i = 1, sizes(2)", "sizes"),
    "global": Bound("do i = 1, global", "global"),
    "copied": Bound("do i = 1, n", clause="firstprivate(n)"),
    "call": Bound("do i = 1, effect(12)"),
    "threadprivate": Bound("do i = 1, own"),
    "inquiry": Bound("do i = 1, omp_get_max_threads()"),
    "declared counter": Bound("for (int i = 1; i <= n; i++) {", "n", C_FAMILY),
    "range": Bound("for (int i : sizes) {", "sizes", ("c++",)),
    "shape": Bound("do i = 1, size(sizes)", "sizes", ("fortran",)),
    "unlisted": Bound("do i = 1, n", needs_early_reading=True),
    "private": Bound("do i = 1, n", clause="private(n)", needs_early_reading=True),
    "reduced": Bound("do i = 1, n", clause="reduction(+: n)", body="n = n + 1", needs_early_reading=True),
    "growing": Bound("do i = 1, n", "n", body="@atomic; n = n + 1", needs_early_reading=True),
    "own counter": Bound("do i = i + 2, 12", needs_early_reading=True, unless=("simd",)),
}

_C_VARIABLES = {
    "scalar": Variable("int v;"),
    "array": Variable("int v[3] = {0};", "v[1]"),
    "static": Variable("static int v;"),
}
VARIABLES = {
    "c": {**_C_VARIABLES, "variable length": Variable("int v[m];", "v[1]", preparation="v[0] = v[2] = 0")},
    "c++": {
        **_C_VARIABLES,
        "reference": Variable("int referent, &v = referent;"),
        "class": Variable("Counted v;", "v.value"),
    },
    "fortran": {
        "scalar": Variable("integer :: v"),
        "array": Variable("integer :: v(3)", "v(2)", preparation="v = 0"),
        "static": Variable("integer, save :: v"),
        "allocatable": Variable("integer, allocatable :: v(:)", "v(2)", preparation="allocate(v(3)); v = 0"),
        "component": Variable("type(holder) :: v", "v%parts(2)", preparation="allocate(v%parts(3)); v%parts = 0"),
        "common": Variable("integer :: v, w; common /block/ v, w", listed="/block/"),
    },
}

# What some directives cannot do without.
REQUIRED = {
    "target data": "map(tofrom: sizes)",
    "target update": "to(sizes)",
    "target enter data": "map(to: sizes)",
    "target exit data": "map(from: sizes)",
    "tile": "sizes(2)",
    "stripe": "sizes(2)",
    "unroll": "partial(2)",
    "split": "counts(2, omp_fill)",
    "depobj": "(dependence) depend(in: m)",
    "interop": "init(targetsync: handle)",
    "metadirective": "when(user={condition(1 > 0)}: flush) default(taskyield)",
    "begin metadirective": "default(parallel)",
}
# Directives that stand only in another. The clauses above bring those with an empty entry.
HOSTS = {
    "distribute": "teams",
    "workdistribute": "teams",
    **dict.fromkeys(("section", "ordered", "scan", "cancel", "cancellation point"), ""),
}
