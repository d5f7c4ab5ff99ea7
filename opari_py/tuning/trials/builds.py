"""Builds variants in the working copy, with probes or without, and keeps the latest."""

import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opari_py.languages.kinds import language_of
from opari_py.toolchain.process import OWN_BUILD
from opari_py.tuning.editing import texts_of
from opari_py.tuning.model import Listings, Variant, key_of
from opari_py.tuning.trials.shell import Failed, Shell
from opari_py.tuning.trials.shims import Shims
from opari_py.tuning.trials.working_copy import Image

_MOST_KEPT = 6
# A variant's build may take so many times as long as the original's, and a little more.
_PATIENCE, _MORE_S = 5, 30.0


class _Original(NamedTuple):
    image: Image
    seconds: float


class Builds:
    def __init__(self, shell: Shell, command: str, listings: Listings, scratch: Path) -> None:
        self._shell, self._command, self._listings = shell, command, listings
        self._copy, self._shims = shell.copy, Shims(scratch / "compilers")
        self._unbuilt = self._copy.save()
        self._originals: dict[bool, _Original] = {}
        self._variants: dict[tuple[str, bool], Image] = {}
        self.count = 0

    @property
    def compiled(self) -> list[str]:
        """The sources that the builds with probes have given to a compiler, named from the working folder."""
        paths = (path.resolve() for path in self._shims.arguments() if language_of(path.name) and path.is_file())
        return sorted(
            {str(path.relative_to(self._copy.folder)) for path in paths if path.is_relative_to(self._copy.folder)}
        )

    def bring(self, variant: Variant, *, has_probes: bool) -> None:
        """Leaves the copy as it is right after that build. Raises Failed."""
        original, key = self._original(has_probes), (key_of(variant), has_probes)
        if not variant:
            self._copy.restore(original.image)
        elif key in self._variants:
            self._variants[key] = self._variants.pop(key)
            self._copy.restore(self._variants[key])
        else:
            self._copy.restore(original.image)
            texts = texts_of(self._listings, variant)
            for name, text in texts.items():
                self._copy.write(name, self._copy.relocated(text))
            self._build(self._stale_after(list(texts)), has_probes, _PATIENCE * original.seconds + _MORE_S)
            self._variants[key] = self._copy.save()
            if len(self._variants) > _MOST_KEPT:
                shutil.rmtree(self._variants.pop(next(iter(self._variants))).store)

    def _original(self, has_probes: bool) -> _Original:
        if has_probes not in self._originals:
            self._copy.restore(self._unbuilt)
            if has_probes:
                self._copy.rewrite_texts(self._shims.in_place_of_compilers)
            seconds = self._build(list(self._listings), has_probes, None)
            self._originals[has_probes] = _Original(self._copy.save(), seconds)
        return self._originals[has_probes]

    def _stale_after(self, changed: Sequence[str]) -> Sequence[str]:
        """Many a makefile does not know which files include which."""
        names = [os.fsencode(os.path.basename(name)).decode("latin-1") for name in changed]
        others = (listing.text for name, listing in self._listings.items() if name not in changed)
        return list(self._listings) if any(name in text for text in others for name in names) else changed

    def _build(self, stale: Sequence[str], has_probes: bool, limit_s: float | None) -> float:
        # The kernel's own stamps lag by a tick, and may equal those of the build before.
        now_ns = time.time_ns()
        for name in stale:
            os.utime(self._copy.folder / name, ns=(now_ns, now_ns))
        before, self.count = set(self._copy.written()), self.count + 1
        if has_probes:
            given = {name: self._with_shims(value) for name, value in self._shell.environment.items()}
            given["PATH"] = f"{self._shims.folder}{os.pathsep}{self._shell.environment['PATH']}"
            ending = self._shell.script(self._with_shims(self._command), given, limit_s)
        else:
            ending = self._shell.script(self._command, {OWN_BUILD: "1"}, limit_s)
        if ending.status != 0:
            raise Failed(f"the build {ending}{self._shell.last_words()}")
        if before.issuperset(self._copy.written()):
            raise Failed("the build wrote no file in the working folder")
        return ending.seconds

    def _with_shims(self, text: str) -> str:
        return os.fsdecode(self._shims.in_place_of_compilers(os.fsencode(text)))
