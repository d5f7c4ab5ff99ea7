"""A profile's samples and call stacks. The runtime's side is runtime/core/sample_store.c."""

import os
from dataclasses import dataclass

import numpy as np

from opari_py.measurement import layout
from opari_py.measurement.catalogue import Catalogue
from opari_py.measurement.cells import UNKNOWN, Cells, translate
from opari_py.measurement.model import CALLERS_UNKNOWN, NO_FRAME, Indices, Process, Samples, SampleState, Snapshot
from opari_py.measurement.symbols import Code

_NOTE = "sampled "


@dataclass(frozen=True, slots=True)
class Sampling:
    """`sources` holds `perf`, `timer`, and `none` if some thread could have neither."""

    rate: int
    sources: frozenset[str]


def sampling_of(processes: tuple[Process, ...]) -> Sampling | None:
    """None if the run was not sampled."""
    notes = [note.split() for process in processes for note in process.notes if note.startswith(_NOTE)]
    notes = [words for words in notes if len(words) == 3 and words[1].isdecimal() and int(words[1])]
    return Sampling(min(int(words[1]) for words in notes), frozenset(words[2] for words in notes)) if notes else None


def read_samples(
    cells: Cells, catalogue: Catalogue, lane_of: Indices, paths: Indices
) -> tuple[Samples, list[Snapshot]]:
    """Those that refer to something that the file has lost are left out."""
    _, stored = cells.tagged(layout.SAMPLES, layout.SAMPLES_CELL)
    if not len(stored):
        return Samples.empty(), []
    sums = stored["sums"][np.arange(layout.SUMS_IN_CELL) < stored["count"][:, None]]
    frame_of = _read_frames(cells, catalogue)
    state = sums["state"].astype(np.int32)
    samples = Samples(
        thread=translate(lane_of, sums["thread"]),
        path=translate(paths, sums["path"]),
        frame=np.array([frame_of.get(place, NO_FRAME) for place in sums["place"].tolist()], np.int32),
        state=state,
        amount=sums["amount"] / np.where(state < SampleState.FAULTS, 1e9, 1),
        barrier_s=sums["barrier_ns"] / 1e9,
        lock_s=sums["lock_ns"] / 1e9,
    )
    is_sound = (np.minimum(samples.barrier_s, samples.lock_s) >= 0) & (samples.amount > 0)
    is_sound &= (samples.thread >= 0) & (samples.path != UNKNOWN) & np.isin(state, list(SampleState))
    return samples.pick(is_sound), _read_snapshots(cells, frame_of, lane_of, paths)


def _read_snapshots(cells: Cells, frame_of: dict[int, int], lane_of: Indices, paths: Indices) -> list[Snapshot]:
    texts = (text for _, _, text in cells.texts(layout.SNAPSHOT) if len(text) == layout.SNAPSHOT_TEXT.itemsize)
    stored = np.frombuffer(b"".join(texts), layout.SNAPSHOT_TEXT)
    columns = (
        translate(lane_of, stored["thread"]),
        translate(paths, stored["path"]),
        stored["place"],
        stored["monotonic_ns"],
        stored["registers"],
    )
    return [
        Snapshot(lane, path, frame_of[place], moment_ns / 1e9, tuple(registers))
        for lane, path, place, moment_ns, registers in zip(*(column.tolist() for column in columns), strict=True)
        if min(lane, path, frame_of.get(place, NO_FRAME)) >= 0
    ]


def read_modules(cells: Cells) -> dict[int, tuple[str, int]]:
    """By its cell, each module's path and when that file had last been changed."""
    modules = {}
    for number, _, text in cells.texts(layout.MODULE):
        seconds, _, path = os.fsdecode(text).partition(" ")
        modules[number] = (path, int(seconds) if seconds.isdecimal() else 0)
    return modules


def _read_frames(cells: Cells, catalogue: Catalogue) -> dict[int, int]:
    """Each place's frame. A caller is stored ahead of what it calls."""
    modules = read_modules(cells)
    frame_of = {0: NO_FRAME, layout.CALLERS_UNKNOWN: CALLERS_UNKNOWN}
    numbers, stored = cells.tagged(layout.PLACES, layout.PLACES_CELL)
    for number, count, places in zip(
        numbers.tolist(), stored["count"].tolist(), stored["places"].tolist(), strict=True
    ):
        for place, (caller, module, offset) in enumerate(places[:count], number * (layout.PLACES_IN_CELL + 1)):
            path, modified = modules.get(module, ("", 0))
            frame_of[place] = catalogue.frame(frame_of.get(caller, CALLERS_UNKNOWN), Code(path, offset, modified))
    return frame_of
