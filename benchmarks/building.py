"""What instrumenting costs, beside OPARI2.

    python -m benchmarks.building [FOLDER]

FOLDER is a tree of real sources to use for the row in which every file has directives.
"""

import gc
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from opari_py.cli import OBJECTS_BETWEEN_COLLECTIONS
from opari_py.instrument.model import Source
from opari_py.instrument.pipeline import instrument
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import language_of

ROUNDS = 7
OPARI_PY = str(Path(sys.executable).with_name("opari-py"))
OPARI2_SUFFIXES = (".c", ".cpp", ".cc", ".f", ".f90", ".F", ".F90")

C_FUNCTION = """/* Relaxes part {number} of the field. */
static double relax_{number}(int n, const double *old, double *next) {{
    double change = 0.0;
{directive}
    for (int i = 1; i < n - 1; i++) {{
        next[i] = 0.5 * (old[i - 1] + old[i + 1]);
        if (next[i] - old[i] > change) change = next[i] - old[i];
    }}
    return change;
}}
"""
FORTRAN_FUNCTION = """! Relaxes part {number} of the field.
subroutine relax_{number}(n, old, next, change)
  real :: old(n), next(n), change
{directive}
  do i = 2, n - 1
    next(i) = 0.5 * (old(i - 1) + old(i + 1))
    change = max(change, next(i) - old(i))
  end do
end subroutine

"""
DIRECTIVES = {
    ".c": (C_FUNCTION, "#pragma omp parallel for reduction(max : change)"),
    ".f90": (FORTRAN_FUNCTION, "  !$omp parallel do reduction(max : change)"),
}


@dataclass(frozen=True, slots=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


@dataclass(frozen=True, slots=True)
class Row:
    what: str
    ours_s: float
    beside: str
    peer_s: float
    goal: float


def source_text(suffix: str, lines: int, directives: int) -> str:
    function, directive = DIRECTIVES[suffix]
    count = lines // function.count("\n")
    chosen = {number * count // directives for number in range(directives)}
    return "".join(function.format(number=number, directive=directive * (number in chosen)) for number in range(count))


def generate(folder: Path, files: int, lines: int, every: int, directives: int) -> None:
    """A third of the files are Fortran."""
    for number in range(files):
        suffix = ".f90" if number % 3 == 2 else ".c"
        path = folder / f"part{number // 50}" / f"file{number}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source_text(suffix, lines, directives * (number % every == 0)))


def cost(command: str, folder: Path) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen(command, shell=True, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    # OPARI2 refuses some real files, which xargs reports as 123.
    if os.waitstatus_to_exitcode(status) not in (0, 123):
        raise RuntimeError(f"failed: {command}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def medians(folder: Path, prepare: Callable[[], None], **commands: str) -> dict[str, Cost]:
    """Runs the commands in turn, round after round."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        prepare()
        for name, command in commands.items():
            costs[name].append(cost(command, folder))
    return {
        name: Cost(*(statistics.median(getattr(each, field) for each in runs) for field in Cost.__slots__))
        for name, runs in costs.items()
    }


def beside_opari2(folder: Path) -> dict[str, Cost]:
    """OPARI2 writes beside each source, so it works on a copy."""
    shutil.copytree(folder / "src", folder / "theirs")
    sources = {path for path in (folder / "theirs").rglob("*") if path.is_file()}
    (folder / "list").write_bytes(b"\0".join(bytes(path) for path in sorted(sources)))
    time.sleep(2)  # until then, instrument does not trust a source's time stamp

    def prepare() -> None:
        shutil.rmtree(folder / "instrumented", ignore_errors=True)
        for path in {path for path in (folder / "theirs").rglob("*") if path.is_file()} - sources:
            path.unlink()

    ours = f"{OPARI_PY} instrument src -j2"
    return medians(folder, prepare, cold=ours, again=ours, opari2="xargs -0 -n1 -P2 opari2 < list")


def large_tree(folder: Path) -> Iterator[Row]:
    generate(folder / "src", files=1000, lines=1000, every=5, directives=10)
    costs = beside_opari2(folder)
    what = f"`instrument`: 1,000 files, 10^6 lines, 2,000 directives ({costs['cold'].peak_mb:.0f} MB a process)"
    yield Row(what, costs["cold"].wall_s, "`xargs -P2 opari2`", costs["opari2"].wall_s, 0.33)
    yield Row("`instrument`, nothing changed", costs["again"].wall_s, "our cold run", costs["cold"].wall_s, 0.25)


def dense_tree(folder: Path, given: Path | None) -> Iterator[Row]:
    (folder / "src").mkdir()
    for number, path in enumerate(sorted(given.rglob("*")) if given else ()):
        if path.suffix in OPARI2_SUFFIXES:
            shutil.copy(path, folder / "src" / f"{number}-{path.name}")
    if not given:
        generate(folder / "src", files=800, lines=80, every=1, directives=4)
    costs = beside_opari2(folder)
    what = f"`instrument`, every file with directives ({given.name if given else 'generated'}), CPU time"
    yield Row(what, costs["cold"].cpu_s, "`xargs -P2 opari2`", costs["opari2"].cpu_s, 1)


def growth() -> Iterator[Row]:
    """In this process, so that the time to start does not hide it."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)

    def seconds(suffix: str, lines: int, directives: int) -> float:
        source = Source(f"a{suffix}", source_text(suffix, lines, directives).encode(), language_of(f"a{suffix}") or "")
        times = []
        for _ in range(ROUNDS):
            start = time.process_time()
            instrument(source, Selection())
            times.append(time.process_time() - start)
        return statistics.median(times)

    for suffix in DIRECTIVES:
        base = seconds(suffix, 10_000, 100)
        yield Row(f"A {suffix} file of 10^5 lines", seconds(suffix, 100_000, 100), "10^4 lines", base, 12)
        yield Row(f"A {suffix} file of 1,000 directives", seconds(suffix, 10_000, 1000), "100 directives", base, 12)
        yield Row(f"A {suffix} file with ten times both", seconds(suffix, 100_000, 1000), "10^4 lines, 100", base, 12)


def rows(given: Path | None) -> Iterator[Row]:
    for group in (large_tree, lambda folder: dense_tree(folder, given)):
        with tempfile.TemporaryDirectory() as folder:
            yield from group(Path(folder))
    yield from growth()


def main(given: Path | None = None) -> None:
    print("| What | Ours | Beside | Its time | Ratio | Goal |\n|---|---|---|---|---|---|")
    for row in rows(given):
        ratio = row.ours_s / row.peer_s
        times = f"{row.ours_s * 1e3:.0f} ms | {row.beside} | {row.peer_s * 1e3:.0f} ms"
        print(f"| {row.what} | {times} | {ratio:.2f} | {row.goal}{', missed' * (ratio > row.goal)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
