"""Builds for LLVM's host plugin, which is a device with memory of its own."""

import os
import shutil
from pathlib import Path

from support import need

PROGRAMS = Path(__file__).with_name("programs")
LLVM_LIBRARIES = Path(shutil.which("clang-19") or "/").resolve().parent.parent / "lib"
TO_HOST = ("-fopenmp", f"-fopenmp-targets={os.uname().machine}-pc-linux-gnu", f"-Wl,-rpath,{LLVM_LIBRARIES}")


def need_offloading():
    need("clang-19", str(LLVM_LIBRARIES.parent / "bin/clang-linker-wrapper"))


def figures(entry):
    """A region's figures from devices, wherever the report puts them."""
    named = {name: entry[name] for name in ("kernel_s", "bytes_to_device", "bytes_from_device") if name in entry}
    return named | entry.get("metrics", {})


def by_comment(source, profile):
    """The regions on lines that end in a comment, by its text."""
    lines = source.read_text().splitlines()
    comments = ((lines[entry["line"] - 1].partition("/* ")[2], entry) for entry in profile["regions"] if entry["line"])
    return {comment.removesuffix(" */"): entry for comment, entry in comments if comment}
