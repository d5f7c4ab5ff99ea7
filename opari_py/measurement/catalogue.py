"""The regions, call paths and metrics of all processes, each under one index."""

from opari_py.descriptor import Descriptor
from opari_py.measurement.functions import Code, code_of
from opari_py.measurement.model import CallPath, Region


class Catalogue:
    def __init__(self) -> None:
        self.regions: list[Region] = []
        self.code: dict[int, Code] = {}
        self._by_text: dict[tuple[int, bytes], int] = {}
        self._by_place: dict[tuple[str, str, int], int] = {}
        self._paths: dict[tuple[int, int], int] = {}
        self._metrics: dict[str, int] = {}

    def region(self, number: int, text: bytes) -> int:
        """Raises ValueError if the text is no descriptor."""
        index = self._by_text.get((number, text))
        if index is None:
            index = self._by_text[number, text] = self._add_region(f"{number:012x}", text)
        return index

    def _add_region(self, region_id: str, text: bytes) -> int:
        given = Descriptor.decode(text.decode(errors="replace"))
        # Two programs of one run may use one id for different code.
        index = self._by_place.setdefault((region_id, given.file, given.line), len(self.regions))
        if index == len(self.regions):
            texts = (given.group, given.construct, given.name, given.function, given.file)
            if given.group == "function" and (code := code_of(text)):
                self.code[index] = code
            self.regions.append(Region(region_id, *texts, given.line, given.end_line, given.flags))
        return index

    def path(self, parent: int, region: int) -> int:
        return self._paths.setdefault((parent, region), len(self._paths))

    def metric(self, name: str) -> int:
        return self._metrics.setdefault(name, len(self._metrics))

    @property
    def paths(self) -> tuple[CallPath, ...]:
        return tuple(CallPath(*key) for key in self._paths)

    @property
    def metrics(self) -> tuple[str, ...]:
        return tuple(self._metrics)
