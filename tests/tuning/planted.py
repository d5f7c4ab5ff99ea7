"""Programs with one planted fault each, their mended twins, and traps in which the tempting change is not safe.

`make planted` runs `tune` on all of them, and times its patch beside the change by hand. Use an idle machine.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import jinja2

PROGRAMS = Path(__file__).with_name("programs")
KINDS = sorted({path.name.partition(".")[0] for path in PROGRAMS.glob("*.c.j2")} - {"frame"})
COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}
# GCC copies nothing when it runs a kernel on the host.
OFFLOADING = {".c": "clang-19", ".cpp": "clang++-19", ".f90": "flang-new-19"}
TO_HOST = f"-fopenmp-targets={os.uname().machine}-pc-linux-gnu -Wl,-rpath,/usr/lib/llvm-19/lib"
# Flang 19 calls these in a kernel, but only a GPU's library has them.
KERNEL_START = "int __kmpc_target_init(void) { return -1; } void __kmpc_target_deinit(void) {}"
VERSIONS = ("planted", "mended", "trap")
RUNS = 11

_TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(PROGRAMS), trim_blocks=True, keep_trailing_newline=True)


def text_of(kind, suffix, version="planted"):
    template = _TEMPLATES.get_template(f"{kind}{'.c' if suffix == '.cpp' else suffix}.j2")
    return template.render(cpp=suffix == ".cpp", mended=version == "mended", trap=version == "trap")


def build_command(kind, suffix):
    compiler = f"{OFFLOADING[suffix]} {TO_HOST}" if kind == "data-region" else COMPILERS[suffix]
    command = f"{compiler} -O2 -fopenmp app{suffix} -o app"
    if (kind, suffix) == ("data-region", ".f90"):
        return f"echo '{KERNEL_START}' | gcc -shared -fPIC -xc - -o libstart.so && {command} -L. -lstart -Wl,-rpath,."
    return command


def tuned(folder, kind, suffix, version):
    folder.mkdir()
    (folder / f"app{suffix}").write_text(text_of(kind, suffix, version))
    tune = ("-m", "opari_py", "tune", "--budget", "120", "--format", "json", "--build", build_command(kind, suffix))
    done = subprocess.run([sys.executable, *tune, "./app"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def share_of_gain(top, kind, suffix):
    """The time that the patch saves, over what the change by hand saves."""
    result = tuned(top / "planted", kind, suffix, "planted")
    for name in ("patched", "mended"):
        shutil.copytree(top / "planted", top / name)
    (top / "mended" / f"app{suffix}").write_text(text_of(kind, suffix, "mended"))
    subprocess.run(["patch", "-sp1"], cwd=top / "patched", input=result["patch"], text=True, check=True)
    times_s = {name: [] for name in ("planted", "patched", "mended")}
    for name in times_s:
        subprocess.run(build_command(kind, suffix), shell=True, cwd=top / name, check=True)
    for name in [*times_s] * RUNS:
        started = time.perf_counter()
        subprocess.run("./app", cwd=top / name, stdout=subprocess.DEVNULL, check=True)
        times_s[name].append(time.perf_counter() - started)
    planted_s, patched_s, mended_s = map(median, times_s.values())
    share = (planted_s - patched_s) / (planted_s - mended_s)
    return f"{share:.0%} of the {planted_s / mended_s:.2f}x by hand; {described(result)}"


def described(result):
    changes = ", ".join(each["change"] for each in result["changes"]) or "no patch"
    offered = "".join(f"; offers {each['change']}" for each in result["offered"])
    return f"{changes}{offered} ({result['trials']['builds']} builds)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--suffix", nargs="+", choices=COMPILERS, default=COMPILERS)
    parser.add_argument("--version", nargs="+", choices=VERSIONS, default=VERSIONS)
    chosen = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "2"
    for version, kind, suffix in ((a, b, c) for a in chosen.version for b in chosen.kind for c in chosen.suffix):
        with tempfile.TemporaryDirectory() as top:
            started = time.monotonic()
            if version == "planted":
                outcome = share_of_gain(Path(top), kind, suffix)
            else:
                outcome = described(tuned(Path(top, version), kind, suffix, version))
        print(f"{version:8}{kind:16}{suffix:5}{time.monotonic() - started:4.0f} s  {outcome}", flush=True)


if __name__ == "__main__":
    main()
