"""The size of the HTML report, and how long it takes to write and to open: `python -m benchmarks page`."""

import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, sync_playwright

from benchmarks.reading import PROGRAMS, cost
from opari_py.measurement import layout, load, trace
from opari_py.toolchain import runtime_build

# Ranks, threads and steps. The first is about the longest trace that a page keeps whole; the others have 10^7 events.
JOBS = ((3, 2, 3200), (3, 2, 37_500), (1000, 1, 195), (1000, 8, 32))
ROUNDS = 5
# Chromium is still starting a new tab, and closing the last, when it hands it over.
SETTLE_MS = 1500
# Resolves, with the page's own time in ms, at the frame after the view has been filled and its chart drawn.
DRAWN = """canvas => new Promise(function look(done) {
    const drawn = document.querySelector(canvas);
    const isReady = document.querySelector("main[aria-busy=false]") && drawn?.hasAttribute("width");
    requestAnimationFrame(() => (isReady ? done(performance.now()) : look(done)));
})"""
ZOOM = """async () => {
    const start = performance.now();
    document.querySelector(".lanes").dispatchEvent(new KeyboardEvent("keydown", { key: "+" }));
    for (const frame of [1, 2]) await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def record_job(program: Path, ranks: int, threads: int, steps: int) -> Path:
    """Runs the ranks one after another, then dates them as if each had run on its own host over the same time.

    Copies of one rank, or ranks that end early, would compress far better than a real job does.
    """
    job = program.with_name(f"{ranks}x{threads}")
    settings = {"OPARI_PY_OUT": job, "OPARI_PY_RUN": f"{1:016x}:0:{job}", "OPARI_PY_TRACE": 1}
    settings |= {"OMP_WAIT_POLICY": "passive", "OMP_NUM_THREADS": threads, "RANKS": ranks, "STEPS": steps}
    for rank in range(ranks):
        environment = {**os.environ, **{name: str(value) for name, value in settings.items()}, "RANK": str(rank)}
        subprocess.run([program], env=environment, check=True)
    run = load(job)
    longest_ns = round(max(process.end_s - process.start_s for process in run.processes) * 1e9)
    for profile in job.glob("*.profile"):
        header = np.memmap(profile, layout.HEADER, "r+", shape=1)
        header["boot"], header["realtime_ns"] = header["rank"], run.started_ns
        header["loaded_ns"], header["latest_ns"] = header["first_ns"], header["first_ns"] + longest_ns
        header.flush()
    return job


def opening(browser: Browser, page: Path) -> list[float]:
    """Seconds until the overview is complete and until the timeline is; the latter's CPU time; and a step of zoom."""
    times = []
    for view, canvas in (("overview", ".activity"), ("timeline", ".lanes")):
        with browser.new_context(viewport={"width": 1600, "height": 1000}) as context:
            tab = context.new_page()
            tab.wait_for_timeout(SETTLE_MS)
            session = context.new_cdp_session(tab)
            session.send("Performance.enable")
            tab.goto(f"{page.as_uri()}#{view}")
            times.append(tab.evaluate(DRAWN, canvas) / 1000)
            if view == "timeline":
                metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
                times += (metrics["ProcessTime"], tab.evaluate(ZOOM) / 1000)
    return times


def main() -> None:
    print("| Run | Events | Page, MB | Overview, s | Timeline, s | Its CPU, s | Zoom, s | Writing, s | Writing, MB |")
    print("|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        program, page = Path(name, "ring"), Path(name, "report.html")
        flags = (*runtime_build.compile_flags(), *runtime_build.link_flags())
        subprocess.run(["gcc", "-O2", "-fopenmp", PROGRAMS / "ring.c", *flags, "-o", program], check=True)
        for ranks, threads, steps in JOBS:
            job = record_job(program, ranks, threads, steps)
            run = load(job)
            events = sum(len(batch) for stream in run.streams for batch in trace.batches(run, stream))
            seconds, megabytes = cost(
                "-m", "opari_py", "report", job, "--source", PROGRAMS, "--trust-source", "-o", page
            )
            medians = map(statistics.median, zip(*(opening(browser, page) for _ in range(ROUNDS)), strict=True))
            cells = (f"{ranks} ranks of {threads}", f"{events:,}", f"{page.stat().st_size / 1e6:.1f}")
            cells += (*(f"{median:.2f}" for median in medians), f"{seconds:.0f}", f"{megabytes:.0f}")
            print(f"| {' | '.join(cells)} |", flush=True)
            shutil.rmtree(job)


if __name__ == "__main__":
    main()
