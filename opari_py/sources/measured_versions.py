"""Finds the text that a run measured when the working folder may have moved on."""

import os
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from opari_py.diagnostics import OpariError
from opari_py.measurement.model import Run
from opari_py.measurement.versions import commit_of
from opari_py.sources.git_objects import copy_revision, is_commit_hash
from opari_py.sources.locating import Fit, Located, Locator


class VersionLocator:
    """`source` is a folder or a git revision. Without one, it looks where a report does, and then in the run's commit.

    Copies of revisions last as long as `cleanup`.
    """

    def __init__(self, run: Run, source: str | None, trusts_newer: bool, cleanup: ExitStack) -> None:
        self._run, self._source, self._cleanup = run, source, cleanup
        if source is None or os.path.isdir(source):
            self._first = [Locator(run, Path(source) if source else None, trusts_newer)]
        else:
            self._first = self._in_revision(source, trusts_newer)

    def find(self, name: str) -> Located:
        found = [locator.find(name) for locator in self._first]
        # The user has not named that commit, and it may hold files that were deleted since. So only a hash will do.
        has_hash = any(region.source for region in self._first[0].regions.get(name, ()))
        if self._source is None and has_hash and found[0].fit is not Fit.MEASURED:
            found += [locator.find(name) for locator in self._in_its_commit]
        return min(found, key=lambda each: list(Fit).index(each.fit))

    @cached_property
    def _in_its_commit(self) -> list[Locator]:
        commit = commit_of(self._run)
        try:
            return self._in_revision(commit, False) if commit and is_commit_hash(commit) else []
        except OpariError:  # The run is another repository's.
            return []

    def _in_revision(self, revision: str, trusts_newer: bool) -> list[Locator]:
        """A run names its files from the working folder, or from one above it."""
        folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="opari-py-"))
        here = Path(copy_revision(revision, folder))
        roots = [root for root in (here, *here.parents) if Path(folder) in root.parents]
        return [Locator(self._run, root, trusts_newer) for root in roots]
