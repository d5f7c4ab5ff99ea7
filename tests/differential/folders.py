"""Compares the plain and the probed build of a program that someone else wrote."""

import json
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from support import opari_py, sh

from differential.building import Build, Refused, gist

_PLAIN_PATIENCE_S, _PROBED_PATIENCE_S = 5, 60
_RUNS_FOR_STABILITY = 20


class Finding(NamedTuple):
    """`statuses` counts the file's directives, as `regions` lists them."""

    fault: str | None
    statuses: Counter
    was_run: bool


def sources_in(paths, compilers):
    files = (file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    return [file for file in files if compiler_for(file, compilers) and file.is_file()]


def compiler_for(file, compilers):
    return compilers.get(file.suffix.lower().replace(".cc", ".cpp"))


def judge_file(source, compiler, way, flags):
    """None if the plain build does not compile. It is run only if that build links and passes twice."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(source, folder)
        build = Build(folder, source.name, compiler, (*flags, f"-I{source.parent}"))
        expected = _printed(build, "plain", _PLAIN_PATIENCE_S) if _builds(build) else None
        if expected is None or _printed(build, "plain", _PLAIN_PATIENCE_S) is None:
            build, expected = build._replace(links=False), None
            if not _builds(build):
                return None
        listed = opari_py("regions", source.name, "--format", "json", cwd=folder, status=None).stdout
        statuses = Counter(each["status"] for each in json.loads(listed)["directives"] if each["group"] != "user")
        return Finding(_fault(build, way, expected), statuses, build.links)


def _fault(build, way, expected):
    try:
        _, said = build.make(way)
    except Refused as refusal:
        return f"it does not build: {gist(str(refusal))}"
    if failed_check := next((line for line in said.splitlines() if line.endswith("[check-failed]")), None):
        return failed_check
    if expected is None or (printed := _printed(build, way, _PROBED_PATIENCE_S)) == expected:
        return None
    plain_runs = (_printed(build, "plain", _PLAIN_PATIENCE_S) for _ in range(_RUNS_FOR_STABILITY))
    if printed is None:
        return "it fails" + ("" if all(each is not None for each in plain_runs) else ", as the plain build may")
    return "it prints something else" if all(each == expected for each in plain_runs) else None


def _builds(build):
    try:
        build.make("plain")
    except Refused:
        return False
    return True


def _printed(build, way, patience_s):
    """Its lines in order of their text, since threads print in any order; None if it fails."""
    place, command = build.folder / way, (*build.compiler.emulator, "./app")
    try:
        done = sh(*command, cwd=place, status=None, timeout=patience_s, OPARI_PY_OUT=place / "run")
    except subprocess.TimeoutExpired:
        return None
    return None if done.returncode else sorted(done.stdout.splitlines())
