"""One process's profile. The file is the runtime's live state, so what was open at the end is closed here."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from opari_py.measurement import layout
from opari_py.measurement.callers import read_callers, read_shares
from opari_py.measurement.catalogue import OF_TOOL, Catalogue
from opari_py.measurement.cells import UNKNOWN, Cells, has_changed, translate
from opari_py.measurement.circumstances import Circumstances, circumstances_of, cores_in
from opari_py.measurement.header import LONGEST_LIFE_S, Header
from opari_py.measurement.intervals import last_stretches, one_interval, read_intervals
from opari_py.measurement.layout import Records
from opari_py.measurement.model import (
    NO_CALLER,
    NO_PARENT,
    Counts,
    Flags,
    Indices,
    Intervals,
    LockHolds,
    Nodes,
    Samples,
    Shares,
    Snapshot,
    Tallies,
    Usage,
    Values,
)
from opari_py.measurement.prediction_records import PredictionRecords, read_prediction_records
from opari_py.measurement.samples import read_samples
from opari_py.measurement.tally_kinds import GAPS, TallyKind
from opari_py.model.descriptor import Descriptor

_NO_CALLERS = np.full(1, NO_CALLER, np.int32)
_KNOWN_TAGS = frozenset(layout.TAGS.tolist())


class Lane(NamedTuple):
    """One of the runtime's thread records. `end_ticks` is when its open regions were closed."""

    cell: int
    member: int
    trace_cut: int
    chunks: int
    flush_ticks: int
    end_ticks: int
    usage: Usage | None


@dataclass(frozen=True, slots=True)
class ProfileFile:
    """Its tables' `thread` counts this file's lanes, and `values.node` its nodes. `paths` maps cells to call paths."""

    lanes: tuple[Lane, ...]
    nodes: Nodes
    values: Values
    paths: Indices
    notes: tuple[str, ...]
    end_ticks: int
    damage: str | None
    tallies: Tallies
    circumstances: Circumstances | None
    checksum: int | None
    census: tuple[bytes, ...]
    samples: Samples
    snapshots: list[Snapshot]
    intervals: Intervals
    callers: Indices
    shares: Shares
    for_prediction: PredictionRecords


class Depth(IntEnum):
    """How much of a profile is read. SUMS are its nodes, metrics and tallies; CODE adds samples and callers."""

    SUMS = 0
    CODE = 1
    ALL = 2


def read_profile(
    header: Header, catalogue: Catalogue, tick_s: float, alive_ticks: int = 0, depth: Depth = Depth.ALL
) -> ProfileFile:
    """`alive_ticks` is a time at which the process was still running."""
    cells = Cells(header)
    paths, regions, region_of = _read_paths(cells, catalogue)
    thread_numbers, threads = cells.tagged(layout.THREAD, layout.THREAD_CELL)
    age = threads["last"] - header.first_ticks
    in_time = (age >= 0) & (age * tick_s < LONGEST_LIFE_S) & (threads["flush_time"].view(np.uint64) <= age)
    thread_numbers, threads = thread_numbers[in_time], threads[in_time]
    lane_of = cells.lookup()
    lane_of[thread_numbers] = np.arange(len(threads))
    end = max(header.latest_ticks, alive_ticks, *threads["last"].tolist())
    is_changing = cells.checksum is not None and has_changed(header.file, cells.checksum)
    if is_changing:  # Its nodes were read after its threads, and may be ahead of them.
        end = max(end, *Cells(header).tagged(layout.THREAD, layout.THREAD_CELL)[1]["last"].tolist(), 0)
    left, ends = lane_ends(cells, threads, end)

    numbers, stored = cells.tagged(layout.NODE, layout.NODE_CELL)
    lane, path = translate(lane_of, stored["thread"]), translate(paths, stored["path"])
    sound = (lane >= 0) & (path >= 0) & _plausible(stored, numbers, header, end)
    if not (all_sound := bool(sound.all())):
        numbers, stored, lane, path = numbers[sound], stored[sound], lane[sound], path[sound]
    close_open_nodes(stored, lane, threads, ends, left | bool(header.finished))

    region = translate(regions, stored["path"])
    facts = {number: text for number, _, text in cells.texts(layout.FACT)}
    circumstances = circumstances_of(tuple(text for text in facts.values() if not text.startswith(b"cores ")))
    if circumstances and "libiomp5" in (circumstances.library or ""):
        _excuse_empty_loops(stored, region)
    flags = stored["flags"].copy()
    if flags.any():
        catalogue.mark_seen(region[flags & layout.NODE_TASKS_SEEN != 0].tolist())
        catalogue.mark_unseen(region[flags & layout.NODE_TEAM_UNSEEN != 0].tolist())
    timed = stored["shortest"] >= 0
    nodes = Nodes(
        thread=lane,
        path=path,
        region=region,
        visits=stored["visits"] + stored["untimed"],
        untimed=stored["untimed"].copy(),
        inclusive_s=stored["inclusive"] * tick_s,
        exclusive_s=stored["work"] * tick_s,
        wait_s=stored["wait"] * tick_s,
        min_s=np.where(timed, stored["shortest"] * tick_s, np.nan),
        max_s=np.where(timed, stored["longest"] * tick_s, np.nan),
        startup_s=stored["startup"] * tick_s,
        forking_s=stored["forking"] * tick_s,
        wait_unknown=flags & layout.NODE_WAIT_UNKNOWN != 0,
        cut_short=flags & layout.NODE_CUT_SHORT != 0,
        open=(stored["depth"] > 0) & ~left[lane],
        entered_s=np.maximum(stored["opened"] - header.first_ticks, 0) * tick_s,
        in_own_construct=flags & layout.NODE_IN_OWN_CONSTRUCT != 0,
        in_own_group=flags & layout.NODE_IN_OWN_GROUP != 0,
    )
    columns = (threads[name].tolist() for name in ("member", "trace_cut", "chunks", "flush_time"))
    usages = map(_read_usages(cells, facts).get, thread_numbers.tolist())
    lanes = tuple(Lane(*row) for row in zip(thread_numbers.tolist(), *columns, ends.tolist(), usages, strict=True))
    tallies = _read_tallies(cells, lane_of, paths, tick_s)
    if header.off_word:
        tallies = Tallies.concatenate([tallies, _last_time_off(header, threads, stored, nodes, ~left, end, tick_s)])
    if header.interval_ticks <= 0 or depth < Depth.ALL:
        intervals = Intervals.empty()
    elif end - header.first_ticks < header.interval_ticks or (header.finished and layout.INTERVALS not in cells.by_tag):
        intervals = one_interval(threads, nodes, (end - header.first_ticks) * tick_s)
    else:
        last = last_stretches(header, threads, *_last_standing(threads, stored, nodes)[1:], ends, tick_s)
        intervals = Intervals.concatenate([read_intervals(cells, header, region_of, tick_s), last])
    notes = tuple(text.decode(errors="replace") for _, _, text in cells.texts(layout.NOTE))
    callers, shares, sampled = _NO_CALLERS, Shares.empty(), (Samples.empty(), list[Snapshot]())
    if depth >= Depth.CODE:
        callers = read_callers(cells, catalogue, stored, region)
        shares = read_shares(cells, callers, stored, nodes, tick_s)
        sampled = read_samples(cells, catalogue, lane_of, paths)
    return ProfileFile(
        lanes,
        nodes,
        _read_values(cells, catalogue, numbers),
        paths,
        notes,
        end,
        None if is_changing else _damage(cells, all_sound and bool(in_time.all())),
        tallies,
        circumstances,
        cells.checksum,
        tuple(text for _, _, text in cells.texts(layout.CENSUS)),
        *sampled,
        intervals,
        callers,
        shares,
        read_prediction_records(cells, lane_of, paths, tick_s)
        if depth is Depth.ALL
        else PredictionRecords([], [], LockHolds.empty()),
    )


def _excuse_empty_loops(nodes: Records, region: Indices) -> None:
    """Intel's compilers fork no team for a loop without iterations. If a hook saw the other visits, none is missed."""
    is_hooked = np.isin(region, region[nodes["forking"] > 0])
    is_excused = nodes["flags"] & (layout.NODE_TEAM_UNSEEN | layout.NODE_TEAM_MISTAKEN) == layout.NODE_TEAM_UNSEEN
    nodes["flags"][is_hooked & is_excused] &= ~np.uint32(layout.NODE_TEAM_UNSEEN | layout.NODE_WAIT_UNKNOWN)


def _read_usages(cells: Cells, facts: dict[int, bytes]) -> dict[int, Usage]:
    """By the cell of the thread."""
    usages = {}
    for _, thread, allowed, core, cpu_ns, delay_ns, preemptions, is_whole, was_alive in cells.tagged(
        layout.USAGE, layout.USAGE_CELL
    )[1].tolist():
        figures = (cpu_ns / 1e9, delay_ns / 1e9, preemptions) if is_whole else (None, None, None)
        usages[thread] = Usage(
            cores_in(facts.get(allowed, b"")), core if core >= 0 else None, bool(was_alive), *figures
        )
    return usages


def _read_tallies(cells: Cells, lane_of: Indices, paths: Indices, tick_s: float) -> Tallies:
    _, stored = cells.tagged(layout.TALLY, layout.TALLY_CELL)
    if not len(stored):
        return Tallies.empty()
    kind = stored["kind"].astype(np.int32)
    unit = np.where(np.isin(kind, GAPS), tick_s, 1.0)
    tallies = Tallies(
        translate(lane_of, stored["thread"]),
        translate(paths, stored["path"]),
        kind,
        stored["count"].copy(),
        stored["ticks"] * tick_s,
        stored["amount"] * unit,
        stored["largest"].copy(),
        stored["detail"] * unit,
    )
    is_sound = np.minimum.reduce([stored[name] for name in ("count", "ticks", "amount", "largest", "detail")]) >= 0
    return tallies.pick((tallies.thread >= 0) & (tallies.path != UNKNOWN) & is_sound)


def _last_standing(threads: Records, stored: Records, nodes: Nodes) -> tuple[Indices, Indices, Flags]:
    """Each thread's call path and region after its last probe, or NO_PARENT, and whether it was waiting."""
    path, region = np.full((2, len(threads)), NO_PARENT, np.int32)
    is_waiting = np.zeros(len(threads), np.bool_)
    counter = threads["account"][nodes.thread] - stored["address"]
    charged = (stored["depth"] > 0) & np.isin(counter, (layout.WORK_OFFSET, layout.WAIT_OFFSET))
    path[nodes.thread[charged]], region[nodes.thread[charged]] = nodes.path[charged], nodes.region[charged]
    is_waiting[nodes.thread[charged & (counter == layout.WAIT_OFFSET)]] = True
    return path, region, is_waiting


def _last_time_off(
    header: Header, threads: Records, stored: Records, nodes: Nodes, is_running: Flags, end: int, tick_s: float
) -> Tallies:
    """What no probe came to tally: the time for which measuring was off after each thread's last one."""
    path, _, is_waiting = _last_standing(threads, stored, nodes)
    kind = np.where(is_waiting, TallyKind.OFF_IN_WAIT, TallyKind.OFF_IN_WORK).astype(np.int32)
    seconds = (float(header.ticks_off(end)) - threads["off_seen"]) * tick_s
    once, nothing = np.ones(len(threads), np.int64), np.zeros(len(threads))
    tallies = Tallies(np.arange(len(threads), dtype=np.int32), path, kind, once, seconds, nothing, 0 * once, nothing)
    return tallies.pick(is_running & (seconds > 0))


def _damage(cells: Cells, all_sound: bool) -> str | None:
    if cells.truncated:
        return "is truncated"
    unknown = cells.by_tag.keys() - _KNOWN_TAGS
    return None if all_sound and all(map(_is_foreign_tag, unknown)) else "is corrupt"


def _is_foreign_tag(tag: int) -> bool:
    """Whether an adapter or a later release wrote it: four letters, and no known tag with one byte damaged."""
    letters = tag.to_bytes(4, "little")
    differences = (layout.TAGS.view(np.uint8).reshape(-1, 4) != list(letters)).sum(axis=1)
    return letters.isalpha() and bool(differences.min() > 1)


@lru_cache(maxsize=4096)
def _with_lines(descriptor: bytes, lines: bytes) -> bytes:
    """A mirror tells its lines apart from its descriptors. Raises ValueError."""
    first, last = map(int, lines.split())
    given = Descriptor.decode(descriptor.decode(errors="replace"))
    return replace(given, line=first or given.line, end_line=last).encode().encode()


def _read_paths(cells: Cells, catalogue: Catalogue) -> tuple[Indices, Indices, dict[int, int]]:
    """For each cell that is a path, its index and its region's; and the index for each that is a region."""
    region_of = {}
    texts = cells.texts(layout.REGION)
    catalogue.locate([(region_id, text) for _, region_id, text in texts if region_id & OF_TOOL])
    lines = {region_id: text for _, region_id, text in cells.texts(layout.LINES)}
    for number, region_id, text in texts:
        try:
            region_of[number] = catalogue.region(
                region_id, _with_lines(text, lines[region_id]) if region_id in lines else text
            )
        except ValueError:
            continue  # Its nodes are found to be unsound.
    path_of, regions_of_paths = {0: NO_PARENT}, [UNKNOWN]
    numbers, stored = cells.tagged(layout.PATH, layout.PATH_CELL)
    for number, (_, parent, cell, flags) in zip(numbers.tolist(), stored.tolist(), strict=True):
        if parent in path_of and (region := region_of.get(cell)) is not None:
            path_of[number] = catalogue.path(path_of[parent], region)
            regions_of_paths.append(region)
            if flags & layout.PATH_FOLDED:
                catalogue.folded_paths.add(path_of[number])
            if flags & layout.PATH_LEFT_OUT:
                catalogue.folded_away.add(region)
    paths, regions = cells.lookup(), cells.lookup()
    known = np.fromiter(path_of, np.int64)
    paths[known], regions[known] = list(path_of.values()), regions_of_paths
    return paths, regions, region_of


def lane_ends(cells: Cells, threads: Records, end: int) -> tuple[Flags, Counts]:
    """Which threads were last in a team that has joined, and when each thread's open regions end."""
    seats = cells.at(threads["seat"], layout.SEAT_CELL)
    teams = cells.at(seats["team"], layout.TEAM_CELL)
    by_seat = seats["joined_round"] == seats["round"]
    by_team = (teams["tag"] == layout.TEAM) & (teams["joined_round"] == seats["round"])
    left = (threads["seat"] > 0) & (seats["tag"] == layout.SEAT) & (by_seat | by_team)
    joined_at = np.where(by_seat, seats["joined_at"], teams["joined_at"])
    return left, np.where(left, np.minimum(np.maximum(joined_at, threads["last"]), end), end)


def _plausible(nodes: Records, numbers: Counts, header: Header, end: int) -> Flags:
    """A file that changes with every probe can carry no checksum, but no time in it exceeds the process's life."""
    life = end - header.first_ticks
    sound: Flags = (nodes["cell"] == numbers) & (nodes["visits"] >= 0) & (nodes["untimed"] >= 0)
    times = [nodes[name] for name in ("inclusive", "work", "wait", "longest", "startup", "forking")]
    sound &= np.array(times).view(np.uint64).max(axis=0) <= life
    sound &= (nodes["depth"] == 0) | ((nodes["opened"] >= header.first_ticks) & (nodes["opened"] <= end))
    return sound


def close_open_nodes(nodes: Records, lane: Indices, threads: Records, ends: Counts, ended: Flags) -> None:
    rows = nodes["depth"].nonzero()[0]
    owner = lane[rows]
    length = np.maximum(ends[owner] - nodes["opened"][rows], 0)
    nodes["inclusive"][rows] += length
    counter = threads["account"][owner] - nodes["address"][rows]
    since_last = ends[owner] - threads["last"][owner]
    nodes["work"][rows] += np.where(counter == layout.WORK_OFFSET, since_last, 0)
    nodes["wait"][rows] += np.where(counter == layout.WAIT_OFFSET, since_last, 0)
    # A visit that a kill cut off has no length.
    whole = ended[owner] & (nodes["visits"][rows] > 0)
    rows, length = rows[whole], length[whole]
    shortest = nodes["shortest"][rows]
    nodes["shortest"][rows] = np.where(shortest < 0, length, np.minimum(shortest, length))
    nodes["longest"][rows] = np.maximum(nodes["longest"][rows], length)


def _read_values(cells: Cells, catalogue: Catalogue, node_numbers: Counts) -> Values:
    if layout.METRIC not in cells.by_tag:
        return Values.empty()
    metric_of, row_of = cells.lookup(), cells.lookup()
    for number, _, name in cells.texts(layout.METRIC):
        metric_of[number] = catalogue.metric(name.decode(errors="replace"))
    row_of[node_numbers] = np.arange(len(node_numbers))
    _, stored = cells.tagged(layout.VALUE, layout.VALUE_CELL)
    node, metric = translate(row_of, stored["node"]), translate(metric_of, stored["metric"])
    known = (node >= 0) & (metric >= 0)
    return Values(node[known], metric[known], *(stored[name][known] for name in ("key", "count", "sum", "largest")))
