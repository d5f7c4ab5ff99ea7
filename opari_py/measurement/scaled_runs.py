"""Finds the runs that one `scale` made, by the names that it gave their folders."""

import re
from collections import defaultdict
from pathlib import Path

from opari_py.measurement.folder import find_run, has_profiles

_NAME = re.compile(r"(.*)threads-([1-9]\d*)(-run-\d+)?")


def scaled_folders(run: str | None) -> dict[int, list[Path]]:
    """By number of threads; empty if `run` is neither the folder of such a series nor one of its runs without `-o`."""
    if run and (series := _series(Path(run), "")):
        return series
    folder = find_run(run).resolve()
    named = _NAME.fullmatch(folder.name)
    return _series(folder.parent, named[1]) if named and named[1].endswith("-") else {}


def _series(parent: Path, prefix: str) -> dict[int, list[Path]]:
    folders = defaultdict(list)
    for each in sorted(parent.glob("*threads-*")):
        if (named := _NAME.fullmatch(each.name)) and named[1] == prefix and has_profiles(each):
            folders[int(named[2])].append(each)
    return dict(folders) if len(folders) > 1 else {}
