"""Loops by iteration, the steps of tasks, and how long locks were held. The runtime's side is runtime/core/steps.h."""

from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from opari_py.measurement import layout
from opari_py.measurement.cells import UNKNOWN, Cells, translate
from opari_py.measurement.model import Indices, LockHolds, LoopPart, StepLog

_PATH_BITS = 28
# More than any loop runs through, so that a damaged record cannot overflow a sum.
_MOST_ITERATIONS = 1 << 50


class StepKind(IntEnum):
    OPEN = 0
    ENTER = auto()
    EXIT = auto()
    SWITCH = auto()
    CREATE = auto()
    CREATED = auto()
    RUN = auto()
    RETURN = auto()
    TRAITS = auto()
    READS = auto()
    WRITES = auto()
    EXCLUDES = auto()
    LOCK = auto()
    UNLOCK = auto()
    TRIPS = auto()
    GRAINSIZE = auto()
    NUM_TASKS = auto()
    PIECE = auto()
    PIECE_END = auto()


TASK_UNDEFERRED, TASK_FINAL, TASK_GOES_ON = 2, 4, 8
WITH_PATHS = (StepKind.OPEN, StepKind.ENTER, StepKind.EXIT, StepKind.SWITCH, StepKind.PIECE, StepKind.PIECE_END)


@dataclass(frozen=True, slots=True)
class PredictionRecords:
    """Of one profile. Their `thread` counts its lanes."""

    loop_parts: list[LoopPart]
    step_logs: list[StepLog]
    holds: LockHolds


def read_prediction_records(cells: Cells, lane_of: Indices, paths: Indices, tick_s: float) -> PredictionRecords:
    if cells.by_tag.keys().isdisjoint((layout.HOLDS, layout.LOOP_VISIT, layout.STEPS)):
        return PredictionRecords([], [], LockHolds.empty())
    stored = cells.tagged(layout.HOLDS, layout.HOLDS_CELL)[1]
    places = translate(lane_of, stored["thread"]), translate(paths, stored["path"])
    holds = LockHolds(*places, stored["lock"].copy(), stored["count"].copy(), stored["ticks"] * tick_s)
    holds = holds.pick((holds.thread >= 0) & (holds.path >= 0) & (holds.count > 0) & (holds.seconds >= 0))
    return PredictionRecords(
        _loop_parts(cells, lane_of, paths, tick_s), _step_logs(cells, lane_of, paths, tick_s), holds
    )


def _loop_parts(cells: Cells, lane_of: Indices, paths: Indices, tick_s: float) -> list[LoopPart]:
    parts, head = [], layout.LOOP_VISIT_TEXT.itemsize
    for _, _, text in cells.texts(layout.LOOP_VISIT):
        count, odd = divmod(len(text) - head, layout.LOOP_BIN.itemsize)
        if count < 1 or odd:
            continue
        thread, path, member, size, number, weight, forked_at, is_by_chunk, is_probed = np.frombuffer(
            text, layout.LOOP_VISIT_TEXT, 1
        )[0].tolist()
        thread, path = int(lane_of[min(thread, cells.count)]), int(paths[min(path, cells.count)])
        bins = np.frombuffer(text, layout.LOOP_BIN, offset=head)
        fits = 0 < bins["size"].min() <= bins["size"].max() < _MOST_ITERATIONS and member < size and weight > 0
        if fits and min(thread, path) >= 0 and bins["ticks"].min() >= 0:
            visit = (thread, path, forked_at, number, member, size, weight)
            figures = (bins["size"], bins["ticks"] * tick_s, bins["key"], bool(is_by_chunk), bool(is_probed))
            parts.append(LoopPart(*visit, *figures))
    return parts


def _step_logs(cells: Cells, lane_of: Indices, paths: Indices, tick_s: float) -> list[StepLog]:
    stored, logs = cells.tagged(layout.STEPS, layout.STEPS_CELL)[1], []
    lanes = translate(lane_of, stored["thread"])
    for lane in np.unique(lanes[lanes >= 0]).tolist():
        own = stored[lanes == lane]
        own = own[np.argsort(own["steps"]["time"][:, 0], kind="stable")]
        steps = own["steps"][np.arange(layout.STEPS_IN_CELL) < own["count"][:, None]]
        kind, value = (steps["word"] >> 1 & 127).astype(np.int32), (steps["word"] >> 8).astype(np.int64)
        has_paths = np.isin(kind, WITH_PATHS)
        path = np.where(has_paths, translate(paths, value & (1 << _PATH_BITS) - 1), UNKNOWN).astype(np.int32)
        value = np.where(has_paths, translate(paths, value >> _PATH_BITS), value)
        columns = (steps["time"] * tick_s, kind, steps["word"] & 1 != 0, path, value)
        logs.append(StepLog(lane, bool(own["is_cut"].any()), *columns))
    return logs
