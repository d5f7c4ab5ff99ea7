"""How large a trace is, and how long its exports take: `python -m benchmarks traces`."""

import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.probes import OPARI_PY, STEADY_THREADS, Bench
from opari_py.measurement import load, trace

ROUNDS = 5
# What each does, and the settings that give it a million events or more.
PROGRAMS = {
    "ring.c": ("Uneven loops and messages", {"RANK": "0", "RANKS": "1", "STEPS": "21740"}),
    "parallel_for.c": ("Empty teams", {}),
    "critical.c": ("An uncontended `critical`", {}),
    "cut_off.c": ("Tasks below a cut-off", {}),
}


def record(bench: Bench, source: str) -> Path:
    run = bench.folder / f"{source}.run"
    program = bench.build(source, wrapped=True)
    bench.call(program, OPARI_PY_TRACE="1", OPARI_PY_OUT=str(run), **STEADY_THREADS, **PROGRAMS[source][1])
    return run


def count_events(folder: Path) -> int:
    run = load(folder)
    return sum(len(batch) for stream in run.streams for batch in trace.batches(run, stream))


def seconds(command: tuple[str | Path, ...]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def export_times(run: Path) -> dict[str, float]:
    """`otf2-print` prints the archive that the export before it has written."""
    export = (*OPARI_PY, "export", run, "--to")
    commands = {
        "OTF2": (*export, "otf2", "-o", run.with_name("otf2")),
        "`otf2-print`": ("otf2-print", run.with_name("otf2") / "traces.otf2"),
        "Perfetto, JSON": (*export, "perfetto", "-o", run.with_name("trace.json")),
        "Native": (*export, "perfetto", "-o", run.with_name("trace.pftrace")),
    }
    rounds = [[seconds(command) for command in commands.values()] for _ in range(ROUNDS)]
    return dict(zip(commands, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for number, (source, (what, _)) in enumerate(PROGRAMS.items()):
            run = record(bench, source)
            events, size = count_events(run), sum(file.stat().st_size for file in run.glob("*.trace"))
            times = export_times(run)
            if not number:
                print(f"| Program | Events | Bytes each | {' | '.join(times)} |\n" + "|---" * (3 + len(times)) + "|")
            cells = " | ".join(f"{each:.2f} s" for each in times.values())
            print(f"| {what} | {events:,} | {size / events:.2f} | {cells} |", flush=True)
            shutil.rmtree(run)


if __name__ == "__main__":
    main()
