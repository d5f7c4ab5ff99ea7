"""The records of a run's files. The runtime's side is runtime/core/format.h."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Records = NDArray[Any]

VERSION = 2
PROFILE_MAGIC = b"OPARIPYP"
CELL_SIZE = 128
HEADER_CELLS = 4

LOST_PROFILE, LOST_TRACE, LOST_VISITS, LOST_METRICS = 1, 2, 4, 8
NODE_WAIT_UNKNOWN, NODE_CUT_SHORT, NODE_TEAM_UNSEEN, NODE_TASKS_SEEN, NODE_TEAM_MISTAKEN = 1, 2, 4, 8, 16
NODE_IN_OWN_CONSTRUCT, NODE_IN_OWN_GROUP = 64, 128
PATH_FOLDED, PATH_LEFT_OUT = 1, 2
COURIER = -2
CUT_BY_LIMIT = 2

_PROFILE_TAGS = b"REGN METR NOTE MORE PATH THRD TEAM SEAT NODE VALU TLLY USAG FACT LINE"
_PROFILE_TAGS += b" CENS BNRY PLCS SMPL IVLS SNAP CALR SHRE"
TAGS = np.frombuffer(bytes(4) + _PROFILE_TAGS.replace(b" ", b""), "<u4")
REGION, METRIC, NOTE, MORE, PATH, THREAD, TEAM, SEAT, NODE, VALUE, TALLY, USAGE, FACT, LINES = TAGS[1:-8].tolist()
CENSUS, MODULE, PLACES, SAMPLES, INTERVALS, SNAPSHOT, CALLER, SHARE = TAGS[-8:].tolist()
LOOP_VISIT, STEPS, HOLDS = np.frombuffer(b"ITERSTEPHOLD", "<u4").tolist()
TAGS = np.append(TAGS, np.array([LOOP_VISIT, STEPS, HOLDS], "<u4"))
CHUNK, BUFFER, BLOCK = np.frombuffer(b"CHNKBUFFPACK", "<u4").tolist()


def record(size: int, /, **fields: str) -> np.dtype[np.void]:
    """Little-endian fields, one after another, padded to `size` bytes."""
    return np.dtype({"names": list(fields), "formats": [f"<{kind}" for kind in fields.values()], "itemsize": size})


# Times are read as signed, so that a difference cannot wrap.
# fmt: off
HEADER = record(
    HEADER_CELLS * CELL_SIZE,
    magic="S8", version="u4", finished="u4", size="u8", run="u8", boot="u8", birth="u8", pid="u4", parent_pid="u4",
    rank="i4", ranks="i4", lost="u4", chunk_size="u4", realtime_ns="i8", first_ticks="i8", first_ns="i8",
    latest_ticks="i8", latest_ns="i8", visit_cost="i8", loaded_ns="i8", off_word="u8", cpu_ns="i8", count_cost="i8",
    live_threads="i8", interval_ticks="i8", reserved="V88", host="S64", program="S192",
)
TEXT_CELL = record(CELL_SIZE, tag="u4", length="u4", id="u8", text="V112")
PATH_CELL = record(CELL_SIZE, tag="u4", parent="u4", region="u4", flags="u4")
THREAD_CELL = record(
    CELL_SIZE,
    tag="u4", member="i4", seat="u4", trace_cut="u4", last="i8", account="u8", outside="i8", chunks="i8",
    flush_time="i8", off_seen="i8",
)
TEAM_CELL = record(CELL_SIZE, tag="u4", parent_path="u4", round="u8", joined_round="u8", joined_at="i8")
SEAT_CELL = record(CELL_SIZE, tag="u4", team="u4", round="u8", joined_round="u8", joined_at="i8")
NODE_CELL = record(
    CELL_SIZE,
    tag="u4", thread="u4", path="u4", parent_path="u4", depth="u4", flags="u4", visits="i8", opened="i8",
    inclusive="i8", work="i8", wait="i8", shortest="i8", longest="i8", untimed="i8", startup="i8", address="u8",
    cell="u4", caller="u4", forking="i8",
)
SHARE_CELL = record(
    CELL_SIZE, tag="u4", node="u4", caller="u4", unused="u4", visits="i8", inclusive="i8", work="i8", wait="i8",
)
VALUE_CELL = record(
    CELL_SIZE, tag="u4", node="u4", metric="u4", key="i4", count="i8", sum="i8", largest="i8", opened="i8",
)
TALLY_CELL = record(
    CELL_SIZE, tag="u4", thread="u4", path="u4", kind="u4", count="i8", ticks="i8", amount="i8", largest="i8",
    detail="i8",
)
USAGE_CELL = record(
    CELL_SIZE, tag="u4", thread="u4", allowed="u4", last_core="i4", cpu_ns="i8", delay_ns="i8", preemptions="i8",
    is_whole="u4", was_alive="u4",
)
PLACES_IN_CELL, SUMS_IN_CELL, CALLERS_UNKNOWN = 7, 3, 1
_PLACE = record(16, caller="u4", module="u4", offset="u8")
_SUM = record(40, thread="u4", path="u4", place="u4", state="u4", amount="i8", barrier_ns="i8", lock_ns="i8")
PLACES_CELL = np.dtype([("tag", "<u4"), ("count", "<u4"), ("places", _PLACE, PLACES_IN_CELL), ("unused", "V8")])
SAMPLES_CELL = np.dtype([("tag", "<u4"), ("count", "<u4"), ("sums", _SUM, SUMS_IN_CELL)])
SNAPSHOT_TEXT = record(152, thread="u4", path="u4", place="u4", unused="u4", monotonic_ns="i8", registers="16u8")
INTERVALS_IN_CELL = 4
_INTERVAL = record(24, work="i8", wait="i8", visits="i8")
INTERVALS_CELL = np.dtype([
    ("tag", "<u4"), ("region", "<u4"), ("level", "<u4"), ("first", "<u4"), ("sums", _INTERVAL, INTERVALS_IN_CELL),
    ("unused", "V16"),
])
LOOP_VISIT_TEXT = record(
    48, thread="u4", path="u4", member="u4", size="u4", number="i8", weight="i8", forked_at="i8", is_by_chunk="u4",
    is_probed="u4",
)
LOOP_BIN = record(24, ticks="i8", key="u8", size="i8")
STEPS_IN_CELL = 7
STEPS_CELL = np.dtype([
    ("tag", "<u4"), ("thread", "<u4"), ("count", "<u4"), ("is_cut", "<u4"),
    ("steps", record(16, time="i8", word="u8"), STEPS_IN_CELL),
])
HOLDS_CELL = record(CELL_SIZE, tag="u4", thread="u4", path="u4", unused="u4", lock="i8", count="i8", ticks="i8")
EVENT = record(16, time="i8", subject="u4", kind="u1", flags="u1", detail="u2")
# fmt: on
PAYLOAD = 255
EVENT_WAITING, EVENT_VISIT, EVENT_OUTERMOST, EVENT_ROLE_SHIFT = 1, 2, 4, 3
SMALLEST_CHUNK, BLOCK_ALIGNMENT = 4096, 8
TEXT_OFFSET, TEXT_ROOM = 16, 112
WORK_OFFSET, WAIT_OFFSET = 48, 56
