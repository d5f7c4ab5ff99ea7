"""The script for a real GPU, with the host as the device and a stand-in for the vendor's profiler."""

import os
import shlex
import sys

from accelerators.offloading import TO_HOST, need_offloading
from support import ROOT, sh, write

# For 30 points and 10 sweeps: the right counts and bytes, and times that are far too long.
NSYS = f"""
    #!{sys.executable}
    import sqlite3
    with sqlite3.connect("vendor.sqlite") as database:
        database.execute("create table CUPTI_ACTIVITY_KIND_KERNEL (start, end)")
        database.executemany("insert into CUPTI_ACTIVITY_KIND_KERNEL values (0, ?)", [[10**12]] * 11)
        database.execute("create table CUPTI_ACTIVITY_KIND_MEMCPY (start, end, copyKind, bytes)")
        database.execute("insert into CUPTI_ACTIVITY_KIND_MEMCPY values (0, 1e12, 1, 24576), (0, 1e12, 2, 8192)")
"""


def test_each_figure_is_compared(tmp_path):
    need_offloading()
    write(tmp_path / "nsys", NSYS).chmod(0o755)
    command = (sys.executable, "-m", "benchmarks.gpu", "--target", shlex.join(("clang-19", *TO_HOST)), "--size", 30, 10)
    first, _, *rows = sh(*command, cwd=ROOT, status=1, PATH=f"{tmp_path}:{os.environ['PATH']}").stdout.splitlines()
    assert "the same result" in first
    assert {row.split()[0]: row.split()[-1] for row in rows} == {
        "launches": "agrees",
        "kernel_s": "DIFFERS",
        "bytes_to_device": "agrees",
        "bytes_from_device": "agrees",
        "transfer_s": "DIFFERS",
    }
