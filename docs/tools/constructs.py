"""The page of constructs, from the table of directives."""

from opari_py.directives import Trait
from opari_py.directives.table import directive_rows

HOW = {
    "team": "Each thread's work, and its wait at the closing barrier",
    "worksharing": "Each thread's work, and its wait at the closing barrier",
    "single": "The work of the thread that takes it, and the others' wait",
    "inside": "The work of the thread that takes it",
    "guarded": "The wait to enter, and the work inside",
    "blocking": "Waiting, less any tasks run meanwhile",
    "blocking_call": "Waiting",
    "task": "Its work, on the thread that runs it",
    "taskgroup": "Its work, and the wait for its tasks",
    "taskloop": "Its iterations on each thread, and the wait for them",
    "around": "From outside",
    "call": "From outside",
    "function_call": "From outside",
    "count": "Visits only",
    "none": "As part of the construct around it",
}
APIS = {"omp": "OpenMP", "routine": "OpenMP", "acc": "OpenACC"}

PAGE = """# Constructs

<!-- Written by docs/tools/constructs.py from grammar/directives.toml. -->

Every directive of OpenMP up to 6.0 and of OpenACC 3.3 is parsed. This table says what is measured for each, and which
group switches it off in `--disable`. Directives that offload also get their [kernels and copies](accelerators.md).

| Directive | Since | Measured | Probes inside | Group |
|---|---|---|---|---|
{rows}

These are declarative, and get no probes: {declarative}.

## How waiting is measured

`parallel` gets no extra barrier: a thread waits from the end of its block until the team is joined. A worksharing
construct gets `nowait` and an explicit barrier straight after it. `parallel` combined with `for`, `do`, their `simd`
forms, `loop`, `sections`, `workshare`, `masked` or `master` [stays as it is written](rewriting.md), and each thread's
work and waiting come from the OpenMP library.

## Timed from outside

"From outside" is the time on the thread that encounters the directive. Where that hides waiting or other threads'
work, reports show a dash for the wait (`"wait_measured": false` in JSON). Other combined directives are timed so, and
so is any other construct that cannot be given probes safely; `regions` gives the reason:

- it has an unknown clause, or a macro among its clauses;
- it can be cancelled, or has a task or scan reduction, and so needs its own closing barrier;
- it is a `taskloop` whose iterations hold no call or loop, so that probes would cost more than the work.

The [hooks](rewriting.md) time such a `taskloop`, and a `masked taskloop`, task by task, so that it has each
thread's figures all the same. They do so for up to 64 loops in each program or library. Advice calls the rest of
such time [unknown](advice.md#unknown-time).
"""


def page() -> str:
    rows, declarative = [], []
    for api, standard in APIS.items():
        for row in directive_rows(api).values():
            name = f"`acc {row.name}`" if api == "acc" else f"`{row.name}`"
            if row.probes is None:
                declarative.append(name)
                continue
            inside = "no" if Trait.SEALED in row.traits else "" if row.association in ("none", "call") else "yes"
            rows.append(f"| {name} | {standard} {row.since} | {HOW[row.probes]} | {inside} | {row.group or ''} |")
    return PAGE.format(rows="\n".join(rows), declarative=", ".join(declarative))
