"""The source files of a run's regions, the costliest first."""

import numpy as np

from opari_py.diagnostics import Diagnostic
from opari_py.measurement.model import Run
from opari_py.output.html_report.highlighting import highlighted, plain
from opari_py.output.html_report.options import Options
from opari_py.output.html_report.packing import Block
from opari_py.sources.locating import Fit, Located, Locator, SourceText
from opari_py.wording import printable

MOST_CHARACTERS = 8 * 2**20
# Colouring is slow, so the cheaper files go without.
MOST_HIGHLIGHTED = 2**20
WARNINGS_SHOWN = 5
REMARKS = {
    Fit.TRUSTED: "may have changed since the run: its directives are where they were measured, but its text may differ",
    Fit.NEWER: "has changed since the run, or been copied; if its text is the same, add --trust-source",
    Fit.EDITED: "has changed since it was built; its directives have not moved, so --trust-source would show it",
    Fit.MOVED: "has changed since it was built: its directives are not where they were measured",
    Fit.TOO_LARGE: "is too large to fit in the page",
    Fit.UNREADABLE: "cannot be read",
    Fit.OUTSIDE: "is outside the source root; if you want it in the page, name its folder with --source",
    Fit.MISSING: "was not found; name the folder that holds it with --source",
    Fit.NOT_SOURCE: "is not named as a source file is",
}


def sources(run: Run, options: Options, sampled_s: dict[str, float]) -> tuple[list[Block], dict[str, SourceText]]:
    """What the page knows about each file from the start, and the text of those that may be shown.

    A file costs the time of its regions, or of its sampled lines if that is more.
    """
    own_s = np.bincount(run.nodes.region, run.nodes.exclusive_s + run.nodes.wait_s, len(run.regions)).tolist()
    seconds = dict(zip(run.regions, own_s, strict=True))
    locator, size = Locator(run, options.source, options.trust_source), 0
    cost = {name: sum(seconds[region] for region in regions) for name, regions in locator.regions.items()}
    cost |= {name: max(seconds, cost.get(name, 0)) for name, seconds in sampled_s.items()}
    files: list[Block] = []
    texts = {}
    for name in sorted(cost, key=lambda name: (-cost[name], name)):
        if name in options.texts:
            found = Located(Fit.MEASURED, options.texts[name])
        else:
            found = locator.find(name) if size < MOST_CHARACTERS else Located(Fit.TOO_LARGE)
        path = found.text and str(found.text.path)
        files.append({"name": name, "own_s": cost[name], "path": path, "remark": REMARKS.get(found.fit)})
        if text := found.text:
            size += _size(text)
            texts[name] = text
    warn_of_left_out([(file["name"], file["remark"]) for file in files if not file["path"]])
    return files, texts


def listings(texts: dict[str, SourceText]) -> Block:
    pieces, size = [], 0
    for name, text in texts.items():
        size += _size(text)
        pieces.append((name, highlighted(text.lines, text.language) if size <= MOST_HIGHLIGHTED else plain(text.lines)))
    return {"texts": pieces}


def _size(text: SourceText) -> int:
    return sum(map(len, text.lines)) + len(text.lines)


def warn_of_left_out(left_out: list[tuple[str, str | None]]) -> None:
    """Each is a file's name and the remark on it."""
    for name, remark in left_out[:WARNINGS_SHOWN]:
        Diagnostic("warning", f"left out of the page: it {remark}", "no-source", printable(name)).show()
    if (more := len(left_out) - WARNINGS_SHOWN) > 0:
        Diagnostic("note", f"{more} more are left out; the page lists all", "no-source").show()
