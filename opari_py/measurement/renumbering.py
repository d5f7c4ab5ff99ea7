"""Puts the indices of a part of a run into those of the whole."""

from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np

from opari_py.measurement.model import Indices, StepLog
from opari_py.measurement.prediction_records import WITH_PATHS

Record = TypeVar("Record")


@dataclass(frozen=True, slots=True)
class Renumbering:
    """Both go by the name of a field, which means one thing in all of the model's records."""

    tables: dict[str, Indices]
    offsets: dict[str, int]

    def of(self, record: Record) -> Record:
        known: Any = record
        names = [field.name for field in fields(known)]
        changes = {name: getattr(known, name) + self.offsets[name] for name in names if name in self.offsets}
        changes |= {name: self._looked_up(name, getattr(known, name)) for name in names if name in self.tables}
        if isinstance(known, StepLog):
            holds_path = np.isin(known.kind, WITH_PATHS)
            changes["value"] = np.where(holds_path, self._looked_up("path", known.value), known.value)
        changed: Record = replace(known, **changes)
        return changed

    def _looked_up(self, name: str, indices: Any) -> Any:
        """A negative index stands for none."""
        table = self.tables[name]
        if isinstance(indices, int):
            return indices if indices < 0 else int(table[indices])
        return np.where(indices < 0, indices, table.take(indices, mode="clip")) if len(table) else indices
