"""Builds a batch of cases in every way, and says in which cases a way differs from the plain build."""

import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from support import OPARI_PY, report, sh

from differential.building import Build, Refused, gist
from differential.compilers import LIBRARIES, MEASURING, Compiler
from differential.factors import NEIGHBOURS, SPLIT_KERNELS
from differential.space import Case
from differential.writing import program_of

_OBSERVER = Path(__file__).with_name("observer.c")
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "3,2",
    "OMP_MAX_ACTIVE_LEVELS": 2,
    "OMP_CANCELLATION": "true",
    "OMP_SCHEDULE": "guided",
}
# A plain build that prints something else in one of these runs has no one result to compare with.
_RUNS_FOR_STABILITY = 40
# A plain build that hangs only drops its case. With probes that is a fault, so a busy machine must not cause it.
_PLAIN_PATIENCE_S, _PROBED_PATIENCE_S = 5, 60
_SEEN_ON_EVERY_THREAD = re.compile(
    r"parallel( (for|do)( simd)?| sections| workshare| loop| mas(ter|ked)( taskloop( simd)?)?)?"
)
_OUR_WARNING = re.compile(r"(?m)^\S+:(\d+):\d+: warning: (.*\[(?:check-failed|fallback)\])")
_ERROR_PLACES = (
    r"(?m)^\S*kernels\.\w+:(\d+):(?:\d+:)? (?:fatal error|error|sorry|internal compiler error)",
    r"(?m)^\S*kernels\.\w+:(\d+):[\d-]+:\n\n(?:.*\|.*\n|\.+\n)+(?:Error|Fatal|sorry|internal)",
    r"(?m)^error: (?:loc\()?\S*kernels\.\w+\"?:(\d+)",
    r"(?m)^\S*kernels\.\w+\((\d+)\): error",
)
# By front end.
_REPORT_ALL_ERRORS = {
    "gcc": ("-fmax-errors=0",),
    "gfortran": ("-fmax-errors=0",),
    "clang": ("-ferror-limit=0", "-fno-crash-diagnostics"),
}
_REFUSE_UNKNOWN_DIRECTIVES = {
    "gcc": ("-Werror=unknown-pragmas",),
    "clang": ("-Werror=unknown-pragmas", "-Werror=extra-tokens", "-Werror=source-uses-openmp"),
    "nvcc": ("-Xcompiler", "-Werror=unknown-pragmas"),
}


class Fault(NamedTuple):
    case: Case
    compiler: Compiler
    suffix: str
    way: str
    what: str

    def __str__(self):
        return f"{self.compiler} {self.suffix} {self.way}: {self.case}: {self.what}"


class Verdict(NamedTuple):
    """`compared` are the cases whose plain build compiles, ends well and has one result."""

    compared: list[Case]
    faults: list[Fault]
    patched: int = 0


def compilable(cases, compiler, suffix):
    with tempfile.TemporaryDirectory() as folder:
        flags = _REFUSE_UNKNOWN_DIRECTIVES.get(compiler.front_end, ())
        batch = _Batch(Path(folder), compiler, suffix, flags=flags, links=False)
        return list(batch.sieve(dict(enumerate(cases)), "plain").values())


def judge(cases, compiler, suffix, ways, *, flags=(), tool=(OPARI_PY,)):
    with tempfile.TemporaryDirectory() as folder:
        return _Batch(Path(folder), compiler, suffix, flags=flags, tool=tool).judge(dict(enumerate(cases)), ways)


class _Batch:
    def __init__(self, folder, compiler, suffix, *, flags=(), links=True, tool=(OPARI_PY,)):
        self.folder, self.compiler, self.suffix = folder, compiler, suffix
        own = _REPORT_ALL_ERRORS.get(compiler.front_end, ())
        others = (str(folder / "observer.o"), str(folder / "table.o"))
        self.build = Build(folder, f"kernels{suffix}", compiler, (*own, *flags), others, links, tool)
        self.program = None
        self.said = ""
        self.complaints = {}

    def judge(self, cases, ways):
        sh(self.compiler.plain_c, "-c", _OBSERVER, cwd=self.folder)
        declarations = "".join(f"void kernel{number}_(void) __attribute__((weak));\n" for number in cases)
        table = ", ".join(f"kernel{number}_" for number in cases)
        (self.folder / "table.c").write_text(f"{declarations}void (*const kernels[])(void) = {{{table}}};\n")
        sh(self.compiler.plain_c, "-c", "table.c", cwd=self.folder)
        cases = self.sieve(cases, "plain")
        expected = self.run("plain", cases)
        cases = {number: case for number, case in cases.items() if "failed" not in expected[number]}
        faults, unstable, patched = [], set(), 0
        for way in ways if cases else ():
            own = {number: case for number, case in cases.items() if _bears_on(way, case)}
            found = dict(self.faults_of(way, own, expected)) if own else {}
            doubtful = {number for number in found if number not in self.complaints} - unstable
            unstable |= {number for number in doubtful if not self.has_one_result(number, expected[number])}
            faults += (
                (number, Fault(cases[number], self.compiler, self.suffix, way, what)) for number, what in found.items()
            )
            if (patch := self.folder / way / "changes.patch").exists():
                patched = patch.read_text().count("\n@@ ")
        compared = [case for number, case in cases.items() if number not in unstable]
        return Verdict(compared, [fault for number, fault in faults if number not in unstable], patched)

    def faults_of(self, way, cases, expected):
        self.complaints = {}
        built = self.sieve(cases, way)
        for line, warning in _OUR_WARNING.findall(self.said):
            self.complaints[self.program.owners[int(line)]] = warning
        yield from self.complaints.items()
        built = {number: case for number, case in built.items() if number not in self.complaints}
        printed = self.run(way, built)
        same = {number: case for number, case in built.items() if printed[number] == expected[number]}
        yield from ((number, _difference(expected[number], printed[number])) for number in built.keys() - same.keys())
        if way == LIBRARIES and any(_forks_a_team(case, self.compiler) for case in same.values()):
            assert report(self.folder / way / "run")["regions"], "the programs ran, but were not measured"
        if way in MEASURING and same:
            yield from self.wrong_visits(way, same, printed)

    def sieve(self, cases, way):
        """Builds the cases that can be built, and returns them. `complaints` says why the others cannot."""
        while cases:
            try:
                self.make(cases, way)
                break
            except Refused as refusal:
                blamed = self.blamed(str(refusal), cases) or self.bisect(cases, way, str(refusal))
            self.complaints |= blamed
            cases = {number: case for number, case in cases.items() if number not in blamed}
        return cases

    def make(self, cases, way):
        self.program = program_of(cases, self.suffix)
        (self.folder / self.build.source).write_text(self.program.text)
        self.said = self.build.make(way)[1]

    def blamed(self, messages, cases):
        if "patch" in messages and (self.folder / "patch/changes.patch").exists():
            return {}
        # gfortran loses its way after a construct that it cannot close.
        messages = re.split(r"(?<=Error: Unexpected )", messages)[0]
        places = (match for pattern in _ERROR_PLACES for match in re.finditer(pattern, messages))
        found = {self.program.owners.get(int(match[1])): gist(messages[match.start() :]) for match in places}
        return {number: message for number, message in found.items() if number in cases}

    def bisect(self, cases, way, messages):
        """For a refusal that names no line of ours."""
        if len(cases) == 1:
            return dict.fromkeys(cases, gist(messages))
        items = list(cases.items())
        for half in (dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])):
            try:
                self.make(half, way)
            except Refused as refusal:
                return self.blamed(str(refusal), half) or self.bisect(half, way, str(refusal))
        raise AssertionError(f"{self.compiler} builds both halves in the way '{way}', but not the whole:\n{messages}")

    def run(self, way, numbers):
        """What each kernel printed; for one that ended in another way, that it failed."""
        if not numbers:
            return {}
        place = self.folder / way
        settings = {
            "OPARI_PY_OUT": place / "run",
            "PATIENCE_S": _PLAIN_PATIENCE_S if way == "plain" else _PROBED_PATIENCE_S,
        }
        starter = (*self.build.tool, "run", "--libraries", "-q") if way == LIBRARIES else self.compiler.emulator
        done = sh(*starter, "./app", *numbers, cwd=place, timeout=None, **settings, **_ENVIRONMENT)
        lines = dict(line.split(" ", 1) for line in done.stdout.splitlines() if re.match(r"\d+ ", line))
        return {number: lines.get(str(number), "failed to end") for number in numbers}

    def has_one_result(self, number, expected):
        """Compilers have faults of their own, by which a plain build races or reads what was left on its stack."""
        if not self.compiler.emulator and self.reads_undefined_memory(number):
            return False
        return all(self.run("plain", [number])[number] == expected for _ in range(_RUNS_FOR_STABILITY))

    def reads_undefined_memory(self, number):
        settings = {"PATIENCE_S": _PROBED_PATIENCE_S, **_ENVIRONMENT}
        checked = sh("valgrind", "--quiet", "./app", number, cwd=self.folder / "plain", status=None, **settings)
        return "depends on uninitialised value" in checked.stderr

    def wrong_visits(self, way, cases, printed):
        regions = report(self.folder / way / "run")["regions"]
        for number, case in cases.items():
            subjects = [each for each in regions if each["line"] in self.program.subjects[number]]
            visits = sum(each["visits"] for each in subjects)
            counts = Counter({name: int(value) for name, value in re.findall(r"(\w+) (\d+)", printed[number])})
            if (wanted := _expected_visits(case, counts)) not in (None, visits):
                yield number, f"{visits} visits were recorded, not {wanted}"
            elif _forks_a_team(case, self.compiler) and not all(each.get("wait_measured", True) for each in subjects):
                yield number, "its threads' waiting is not measured"


def _forks_a_team(case, compiler):
    # Clang 19 takes this one, and makes no code for it.
    is_dropped = compiler.front_end == "clang" and case.name.startswith("parallel masked taskloop")
    is_skipped = compiler.is_intel and case.bound == "no iteration"
    return _SEEN_ON_EVERY_THREAD.fullmatch(case.name) and not (is_dropped or is_skipped)


def _bears_on(way, case):
    """For any other case, this way builds what another does."""
    if way == "split":
        return case.leaves[0] == "parallel" and len(case.leaves) > 1
    return (
        way != "patch" or case.context in ("repeated", "before barrier", *NEIGHBOURS) or case.clauses in SPLIT_KERNELS
    )


def _expected_visits(case, counts):
    """From what the program itself has counted; None if that does not tell."""
    if _SEEN_ON_EVERY_THREAD.fullmatch(case.name):
        return counts["meetings"] * counts["team_sizes"] // counts["runs"] if counts["runs"] else None
    if case.name in ("master", "masked", "task"):
        return counts["runs"]
    return 0 if case.has("distribute", "workdistribute") and not case.has("teams") else counts["meetings"]


def _difference(expected, printed):
    return f"it printed\n    {printed.rstrip(' 0')}\n  where the plain build printed\n    {expected.rstrip(' 0')}"
