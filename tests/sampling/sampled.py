"""Runs a program with samples, and finds its lines by their comments."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest
from support import invoke, sh

from opari_py.measurement import load

PROGRAMS = Path(__file__).with_name("programs")


@dataclass
class Sampled:
    source: Path
    folder: Path
    printed: str = ""

    @cached_property
    def report(self):
        return json.loads(
            invoke("report", self.folder, "--by", "line", "--format", "json", cwd=self.source.parent).stdout
        )

    @cached_property
    def run(self):
        return load(self.folder)

    def line(self, comment):
        texts = self.source.read_text().splitlines()
        (number,) = [
            number for number, text in enumerate(texts, 1) if text.endswith((f"/* {comment} */", f"! {comment}"))
        ]
        return number

    def rows(self, comment):
        """Those on the line, and those in what it calls in a library."""
        place = {"file": self.source.name, "line": self.line(comment)}.items()
        return [row for row in self.report["lines"] if place <= row.get("called_from", row).items()]

    def seconds(self, comment):
        return sum(row["seconds"] for row in self.rows(comment))

    def need_perf(self):
        if self.report["sampling"]["sources"] != ["perf"]:
            pytest.skip("perf events are not permitted")
        return self


@dataclass
class Built:
    source: Path

    def sample(self, tmp_path, *arguments, source="perf", status=0, **env):
        command = ["./without_perf"] * (source == "timer") + ["./app", *arguments]
        settings = {"OPARI_PY_SAMPLE": 997, "OPARI_PY_OUT": tmp_path / "run", **env}
        done = sh(*command, cwd=self.source.parent, status=status, timeout=60, **settings)
        return Sampled(self.source, tmp_path / "run", done.stdout)


def about(seconds):
    """The programs burn by their own CPU clocks. What they spend in reading those is on another line."""
    return pytest.approx(seconds, rel=0.3)
