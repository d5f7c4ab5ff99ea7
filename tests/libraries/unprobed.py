"""Runs programs with and without `--libraries`."""

import json
from collections import Counter
from pathlib import Path

from support import invoke, opari_py, sh

PROGRAMS = Path(__file__).with_name("programs")


def profile_of(folder, run="run", *options):
    return json.loads(invoke("report", run, "--format", "json", *options, cwd=folder).stdout)


def unchanged(folder, *command, options=(), **settings):
    """The report and the warnings of a command, which must print and end as it does by itself."""
    plain = sh(*command, cwd=folder, status=None, OPARI_PY_OUT=folder / "alone", **settings)
    arguments = ("run", "--libraries", *options, "-q", "-o", "run", *command)
    measured = opari_py(*arguments, cwd=folder, status=plain.returncode, **settings)
    assert measured.stdout == plain.stdout
    return profile_of(folder), measured.stderr


def visits(profile, *keys):
    """Summed by those fields."""
    counts = Counter()
    for entry in profile["regions"]:
        counts[tuple(entry.get(key) for key in keys) if keys[1:] else entry.get(keys[0])] += entry["visits"]
    return dict(counts)
