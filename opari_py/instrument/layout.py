"""Lays a file's probes out among the user's lines. A mirror is kept and compared, so it gets a quieter layout."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from opari_py.equivalence import Replacement
from opari_py.instrument.back_end import Strategy
from opari_py.instrument.dialects import Dialect
from opari_py.instrument.edits import Edit, as_replacements, settled, within_lines
from opari_py.instrument.iteration_probes import with_iteration_probes
from opari_py.instrument.one_build import Build
from opari_py.instrument.plan import Probe
from opari_py.instrument.render import Renderer, expand_native
from opari_py.languages.site import Site, Span

Probes = Sequence[Probe[Site, Strategy]]


@dataclass(frozen=True, slots=True)
class Layout:
    """`lines` is `text` with the line ends that the compiler sees. `path` is the file's name in line markers."""

    text: str
    lines: str
    dialect: Dialect
    build: Build
    path: str

    def with_markers(self, probes: Probes) -> list[Replacement]:
        """Each insertion has lines of its own, and ends in a line marker."""
        edits = [
            self._prelude(),
            *self._renderer.edits(with_iteration_probes(probes), partial(expand_native, self.dialect)),
        ]
        edits += (Edit(end, end, ()) for _, end in self.build.scan.branches if end < len(self.text))
        return self._replacements([], [*edits, *self.build.checks])

    def for_mirror(self, probes: Probes) -> list[Replacement]:
        return self._for_c(probes) if self.dialect.family == "c" else self._for_fortran(probes)

    def _for_c(self, probes: Probes) -> list[Replacement]:
        from opari_py.instrument.same_line import SameLineRenderer

        renderer = SameLineRenderer(self.lines, self.dialect, self.build.positions, probes)
        if not renderer.suits(self.path):
            return self.with_markers(probes)
        within, apart, definitions = renderer.edits()
        apart += self.build.checks
        markers = self._markers_after(renderer.branches(), apart)
        return self._replacements(within, [self._prelude(*definitions), *apart, *markers])

    def _for_fortran(self, probes: Probes) -> list[Replacement]:
        from opari_py.instrument.spare_lines import with_fewer_markers

        def expand(probe: Probe[Site, Strategy], marker: str) -> str:
            # The numbers begin a string, so that no fold divides them between two lines.
            return expand_native(
                self.dialect, probe, marker, f"'//'{probe.descriptor.line}|{probe.descriptor.end_line}"
            )

        edits = [*self._renderer.edits(probes, expand), *self.build.checks]
        markers = [self._prelude(), *self._markers_after(self.build.scan.branches, edits)]
        edits = settled(self.text, (*markers, *edits), self.dialect, self.build.positions)
        return self._replacements(*with_fewer_markers(self.text, edits, self.dialect, {each.start for each in markers}))

    @property
    def _renderer(self) -> Renderer:
        return Renderer(self.text, self.dialect, self.build.positions, self.path)

    def _prelude(self, *definitions: str) -> Edit:
        start, lines = self.dialect.prelude(self.text)
        return Edit(start, start, (*lines, *definitions))

    def _markers_after(self, branches: Iterable[Span], edits: Sequence[Edit]) -> list[Edit]:
        """A line marker in a skipped branch has no effect, so the count is set again after one that gains lines."""
        ends = (end for start, end in branches if any(start < edit.start < end for edit in edits))
        return [Edit(end, end, ()) for end in ends if end < len(self.text)]

    def _replacements(self, within: list[Edit], apart: list[Edit]) -> list[Replacement]:
        whole_lines = as_replacements(self.text, apart, self.dialect, self.build.positions, self.path)
        return sorted((*whole_lines, *within_lines(self.text, within, self.dialect)), key=lambda each: each.start)
