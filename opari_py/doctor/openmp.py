"""Probes, the version of OpenMP, and the callbacks of its tool interface."""

from collections.abc import Iterator

from opari_py.diagnostics import OpariError
from opari_py.doctor.bench import Bench, Check, Trial

TOOL = "ompt_listener.so"
_VERSIONS = {
    199710: "1.0",
    199911: "1.1",
    200011: "2.0",
    200505: "2.5",
    200805: "3.0",
    201107: "3.1",
    201307: "4.0",
    201511: "4.5",
    201811: "5.0",
    202011: "5.1",
    202111: "5.2",
    202411: "6.0",
}
_ANSWERS = {"5": "always", "4": "sometimes", "3": "sometimes"}
_GET_OMPT = "for `run --ompt` and for figures from devices, use LLVM (Debian: clang-19 libomp-19-dev)"


def examine(bench: Bench) -> Iterator[Check]:
    choices = [("-fopenmp",), ("-fopenmp", *bench.library_flags), ("-mp=ompt",), ("-qopenmp",)]
    outcome = bench.first_that_works("parallel", choices[:2] if bench.is_llvm else choices)
    if not (outcome.run and outcome.said("version")):
        plain = bench.attempt("parallel", ())
        if not plain.run:
            raise OpariError(f"cannot build and run a measured program with it: {plain.complaint}", "no-compiler")
        remedy = "install its OpenMP library (Debian: libomp-N-dev for clang-N)"
        yield Check("OpenMP", False, "programs are measured, but run on one thread", remedy)
        return
    bench.openmp_flags = outcome.flags
    date = int(outcome.said("version")[0])
    version = next((name for since, name in reversed(_VERSIONS.items()) if since <= date), "unknown")
    yield Check("OpenMP", True, f"version {version} ({date}) with {' '.join(outcome.flags)}; probes work")
    yield _callbacks(bench.run("parallel", OMP_TOOL_LIBRARIES=bench.build_listener(TOOL, "-shared")))


def _callbacks(outcome: Trial) -> Check:
    if not outcome.said("library"):
        return Check("OMPT", False, "its OpenMP library starts no tool", _GET_OMPT)
    by_answer: dict[str, list[str]] = {"always": [], "sometimes": [], "never": []}
    for answer, name in map(str.split, outcome.said("callback")):
        by_answer[_ANSWERS.get(answer, "never")].append(name)
    lists = (f"{answer}: {', '.join(names)}" for answer, names in by_answer.items() if names)
    return Check("OMPT", True, "\n".join((outcome.said("library")[0], *lists)))
