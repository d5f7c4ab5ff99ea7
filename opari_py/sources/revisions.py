"""One side of a comparison: a folder, a file or a git revision, plain or instrumented."""

import os
import subprocess
import tempfile
from dataclasses import replace

from opari_py.diagnostics import OpariError
from opari_py.files import folders_upwards
from opari_py.instrument.model import Entry, Status
from opari_py.instrument.pipeline import strip_probes
from opari_py.instrument.selection import Selection
from opari_py.settings import Settings, find_settings
from opari_py.sources.file_languages import with_languages
from opari_py.sources.survey import Survey, read_source, survey
from opari_py.sources.walking import MANIFEST, Tree, read_tree


def survey_side(side: str, options: Settings) -> Survey:
    if os.path.exists(side):
        return _survey_path(side, options)
    with tempfile.TemporaryDirectory(prefix="opari-py-") as folder:
        path = _check_out(side, folder)
        found = _survey_path(path, options) if os.path.isdir(path) else Survey((), ())
    shown = (each._replace(file=each.file and each.file.replace(path, f"{side}:")) for each in found.diagnostics)
    return Survey(found.entries, tuple(shown))


def _survey_path(path: str, options: Settings) -> Survey:
    tree = read_tree([path])
    settings = find_settings(tree.root).overlaid(options)
    tree = with_languages(tree, settings)
    is_mirror = os.path.exists(os.path.join(tree.root, MANIFEST))
    found = survey(tree, Selection() if is_mirror else Selection.from_settings(settings, tree.root))
    probed = _probed_texts(tree, {entry.descriptor.file for entry in found.entries}, is_mirror)
    return replace(found, entries=tuple(_as_built(entry, probed.get(entry.descriptor.file)) for entry in found.entries))


def _probed_texts(tree: Tree, names: set[str], is_mirror: bool) -> dict[str, bytes]:
    """The files whose probes, not the settings, tell what is measured."""
    sources = (read_source(member) for member in tree.members if member.name in names and member.language)
    return {
        each.name: each.data for each in sources if is_mirror or strip_probes(each.data, each.language) != each.data
    }


def _as_built(entry: Entry, text: bytes | None) -> Entry:
    spellings = (entry.id, str(int(entry.id, 16)))
    if text is None or entry.status is not Status.MEASURED or any(id.encode() in text for id in spellings):
        return entry
    return replace(entry, status=Status.DISABLED, reason="it has no probes")


def _check_out(revision: str, folder: str) -> str:
    """Returns the place in the copy that matches the working folder. `REVISION:PATH` names a part of a revision."""
    work = os.path.join(folder, "tree", "")
    os.makedirs(os.path.join(work, ".git"))  # ends the search for settings

    def git(*arguments: str, cwd: str | None = None) -> str:
        environment = {**os.environ, "GIT_INDEX_FILE": os.path.join(folder, "index")}
        try:
            done = subprocess.run(["git", *arguments], capture_output=True, check=True, cwd=cwd, env=environment)
        except (OSError, subprocess.CalledProcessError):
            raise OpariError("no such file, folder or git revision", "no-input", revision) from None
        return os.fsdecode(done.stdout).removesuffix("\n")

    top = git("rev-parse", "--show-toplevel")
    git("read-tree", git("rev-parse", "--verify", "--end-of-options", revision), cwd=top)
    git("checkout-index", "--all", f"--prefix={work}", cwd=top)
    return work if ":" in revision else os.path.join(work, git("rev-parse", "--show-prefix"))


def place_in_repository(side: str) -> str:
    """The path to the root of a side from that of the repository; without one, from the working folder."""
    if not os.path.exists(side) and ":" in side:
        return side.partition(":")[2]
    folder = side if os.path.isdir(side) else os.path.dirname(side) if os.path.exists(side) else os.curdir
    *_, top = folders_upwards(folder, ".git")
    return os.path.relpath(os.path.abspath(folder), top if os.path.exists(os.path.join(top, ".git")) else os.curdir)
