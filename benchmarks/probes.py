"""What a probe costs, beside its peers. Run it alone with `python -m benchmarks.probes`."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from opari_py.toolchain import runtime_build

PROGRAMS = Path(__file__).with_name("probe_programs")
OPARI_PY = (sys.executable, "-m", "opari_py")
ROUNDS = 15
# Without these the threads of an empty region sleep, or change places.
STEADY_THREADS = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "active", "OMP_PROC_BIND": "true"}

Rounds = NDArray[np.float64]
Variant = tuple[tuple[str, ...], dict[str, str]]


@dataclass(frozen=True, slots=True)
class Result:
    """Nanoseconds, for each round. `goal` is the most that ours may be, as a multiple of the peer's."""

    what: str
    ours: Rounds
    beside: str
    peer: Rounds
    goal: float | None

    @property
    def ratio(self) -> float:
        """Taken within each round, because a shared machine changes its speed from one to the next."""
        return float(np.median(self.ours / self.peer))


def variant(*command: str, **environment: str) -> Variant:
    return command, environment


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        shutil.copytree(PROGRAMS, folder, dirs_exist_ok=True)

    def call(self, *command: str, **environment: str) -> str:
        settings = {**os.environ, "OPARI_PY_FALLBACK": "0", "OPARI_PY_THROTTLE": "0", **environment}
        return subprocess.run(command, cwd=self.folder, env=settings, capture_output=True, text=True, check=True).stdout

    def build(self, source: str, wrapped: bool) -> str:
        program = f"./{source}.{'measured' if wrapped else 'plain'}"
        compiler = "gfortran" if source.endswith(".f90") else "gcc"
        self.call(*((*OPARI_PY, "wrap") if wrapped else ()), compiler, "-O2", "-fopenmp", source, "-o", program)
        return program

    def with_eztrace(self, source: str) -> Variant | None:
        """The program through OPARI2, traced by EZTrace; None if either is not to be had."""
        libraries = self.eztrace_libraries()
        if not (libraries and shutil.which("opari2")):
            return None
        self.call("opari2", source, f"opari2-{source}")
        program = f"./{source}.eztrace"
        linking = (f"-L{libraries}", f"-Wl,-rpath-link,{libraries}", "-leztpomp")
        self.call("gcc", "-O2", "-fopenmp", "-I.", f"opari2-{source}", *linking, "-o", program)
        loading = {"LD_PRELOAD": f"{libraries}/libeztrace-openmp.so", "LD_LIBRARY_PATH": str(libraries)}
        return variant(program, EZTRACE_TRACE="openmp", EZTRACE_TRACE_DIR="output", **loading)

    def eztrace_libraries(self) -> Path | None:
        """Unpacked, because installing Debian's package would remove LLVM's OpenMP library."""
        if shutil.which("apt-get") and not list(self.folder.glob("*.deb")):
            subprocess.run(["apt-get", "download", "libeztrace0"], cwd=self.folder, capture_output=True)
            for package in self.folder.glob("*.deb"):
                self.call("dpkg", "-x", package.name, "eztrace")
        return next((file.parent for file in self.folder.glob("eztrace/**/libeztrace-openmp.so")), None)

    def rounds(self, **variants: Variant | None) -> dict[str, Rounds]:
        """Runs the variants in turn, round after round."""
        times: dict[str, list[float]] = {}
        for _ in range(ROUNDS):
            for name, chosen in variants.items():
                if chosen:
                    (self.folder / "output").mkdir()
                    printed = self.call(*chosen[0], OPARI_PY_OUT="output", **chosen[1])
                    times.setdefault(name, []).append(float(printed.split()[0]))
                    shutil.rmtree(self.folder / "output")
        return {name: np.array(values) for name, values in times.items()}


def regions(bench: Bench) -> Iterator[Result]:
    program = bench.build("region.c", wrapped=True)
    (bench.folder / "filter").write_text("exclude name empty\n")
    ns = bench.rounds(
        clocks=variant(bench.build("clocks.c", wrapped=False)),
        counter=variant(bench.build("counter.c", wrapped=False)),
        c=variant(program),
        fortran=variant(bench.build("region.f90", wrapped=True)),
        filtered=variant(program, OPARI_PY_FILTER="filter"),
        throttled=variant(program, OPARI_PY_THROTTLE="500"),
        off=variant(program, SWITCH_OFF="1"),
    )
    yield Result("Empty user region in C", ns["c"], "two clock_gettime calls", ns["clocks"], 0.7)
    yield Result("Its two readings of the counter alone", ns["counter"], "two clock_gettime calls", ns["clocks"], None)
    yield Result("The same from Fortran", ns["fortran"], "ours in C", ns["c"], 1.2)
    for state, name in (("filtered", "filtered"), ("throttled", "throttled"), ("switched off", "off")):
        yield Result(f"Region that is {state}", ns[name], "two clock_gettime calls", ns["clocks"], 0.15)


def critical(bench: Bench) -> Iterator[Result]:
    ns = bench.rounds(
        plain=variant(bench.build("critical.c", wrapped=False)),
        ours=variant(bench.build("critical.c", wrapped=True), OPARI_PY_TRACE="1"),
        peer=bench.with_eztrace("critical.c"),
    )
    if "peer" in ns:
        added = {name: time - ns["plain"] for name, time in ns.items()}
        yield Result("Added by tracing an uncontended critical", added["ours"], "OPARI2 + EZTrace", added["peer"], 0.5)


def parallel_for(bench: Bench) -> Iterator[Result]:
    program, peer = bench.build("parallel_for.c", wrapped=True), bench.with_eztrace("parallel_for.c")
    ns = bench.rounds(
        plain=variant(bench.build("parallel_for.c", wrapped=False), **STEADY_THREADS),
        profiled=variant(program, **STEADY_THREADS),
        traced=variant(program, OPARI_PY_TRACE="1", **STEADY_THREADS),
        peer=peer and (peer[0], peer[1] | STEADY_THREADS),
    )
    yield Result("Empty parallel for, 2 threads", ns["profiled"], "the plain build", ns["plain"], 1.25)
    yield Result("The same, traced", ns["traced"], "the plain build", ns["plain"], 1.5)
    if peer:
        yield Result("The same, traced", ns["traced"], "OPARI2 + EZTrace", ns["peer"], None)


def growth(bench: Bench) -> Iterator[Result]:
    """Ten times as much may cost twelve times as much: 1.2 times for each visit."""
    flags = (*runtime_build.compile_flags(), *runtime_build.link_flags())
    bench.call("gcc", "-O2", "growth.c", *flags, "-o", "growth")
    for name, few in (("regions", 100), ("depth", 100), ("threads", 4)):
        ns = bench.rounds(
            few=variant("./growth", **{name.upper(): str(few)}),
            many=variant("./growth", **{name.upper(): str(10 * few)}),
        )
        yield Result(f"A visit at {name} = {10 * few}", ns["many"], f"{name} = {few}", ns["few"], 1.2)


GROUPS = (regions, critical, parallel_for, growth)


def results(only: list[str] | None = None) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for group in GROUPS:
            if not only or group.__name__ in only:
                yield from group(bench)


def show(rows: Iterator[Result]) -> None:
    print("| What | Ours | Beside | Its time | Ratio | Goal |\n|---|---|---|---|---|---|")
    for result in rows:
        goal = "" if result.goal is None else f"{result.goal}{'' if result.ratio <= result.goal else ', missed'}"
        times = f"{np.median(result.ours):.1f} ns | {result.beside} | {np.median(result.peer):.1f} ns"
        print(f"| {result.what} | {times} | {result.ratio:.2f} | {goal} |", flush=True)


def main(only: list[str] | None = None) -> None:
    show(results(only))


if __name__ == "__main__":
    main(sys.argv[1:])
