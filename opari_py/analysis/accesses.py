"""Which memory a region's threads use, from the registers in its samples and the instructions that follow them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations, pairwise
from statistics import median

from opari_py.analysis.machine_code import Access, Instruction, disassembled, loop_around
from opari_py.measurement.model import Run, Snapshot
from opari_py.measurement.symbols import Code, by_unchanged_module

CACHE_LINE = 64
_ADDRESSES_READ = 40
# In bytes of code: how far a store may follow a sample, and how long a loop may be.
_STORE_REACH, _LOOP_REACH = 64, 512
_STEPS_TO_STORE = 16
# A thread that is seen writing one address this often keeps coming back to it.
_AGAIN_AND_AGAIN = 5
# Streams that run this close together, as a stencil's rows do, are fetched from memory once.
_SAME_STREAM = 2**20
_FEWEST_STEPS = 10


@dataclass(frozen=True, slots=True)
class Sharing:
    """`share` of the snapshots were about to write a cache line that another thread writes.

    `bytes_apart` is 0 if they write the same address. `frame` is where most of them were taken.
    """

    share: float
    threads: tuple[int, int]
    bytes_apart: int
    frame: int


@dataclass(frozen=True, slots=True)
class Streaming:
    """How fast all threads together run through memory in their loops, and over how many bytes.

    `share` of the snapshots were in those loops.
    """

    bytes_per_s: float
    footprint: int
    share: float


def _readable(run: Run, snapshots: list[Snapshot]) -> list[Code]:
    """The addresses with most snapshots, as far as their modules are unchanged."""
    counts = Counter(run.frames[each.frame].code for each in snapshots)
    hottest = (code for code, _ in counts.most_common(_ADDRESSES_READ))
    return [code for _, in_module in by_unchanged_module(hottest) for code in in_module]


def _next_stores(code: Code) -> list[Access]:
    """Those that follow in the same loop, as long as the sample's registers still give their addresses."""
    loop = loop_around(code.module, code.offset, _STORE_REACH)
    ahead: list[Instruction] = [each for each in loop if each.address >= code.offset] + list(loop)
    stores: list[Access] = []
    changed: set[str] = set()
    for each in (ahead or disassembled(code.module, code.offset, _STORE_REACH))[:_STEPS_TO_STORE]:
        if (access := each.access) and access.is_written and not access.registers & (changed | {"sp"}):
            stores.append(access)
        if each.name.startswith("j") and not loop:
            break
        changed |= each.changed
    return stores


def shared_line(run: Run, snapshots: list[Snapshot]) -> Sharing | None:
    stores = {code: _next_stores(code) for code in _readable(run, snapshots)}
    seen: dict[tuple[int, str, int], dict[tuple[int, int], list[Snapshot]]] = defaultdict(lambda: defaultdict(list))
    for each in snapshots:
        code = run.frames[each.frame].code
        for store in set(stores.get(code, ())):
            line, byte = divmod(store.address(each.registers), CACHE_LINE)
            seen[run.threads[each.thread].process, "" if store.terms else code.module, line][each.thread, byte].append(
                each
            )
    sharing: set[Snapshot] = set()
    pairs: Counter[tuple[tuple[int, int], int]] = Counter()
    for writers in seen.values():
        steady = sorted(writer for writer, found in writers.items() if len(found) >= _AGAIN_AND_AGAIN)
        for one, other in combinations(steady, 2):
            if one[0] != other[0]:
                sharing.update(writers[one], writers[other])
                pairs[(one[0], other[0]), abs(one[1] - other[1])] += len(writers[one]) + len(writers[other])
    if not sharing:
        return None
    # If any two write one address, padding would not part them.
    threads, bytes_apart = max(pairs, key=lambda pair: (pair[1] == 0, pairs[pair]))
    frame = Counter(each.frame for each in sharing).most_common(1)[0][0]
    return Sharing(len(sharing) / len(snapshots), threads, bytes_apart, frame)


def streaming(run: Run, snapshots: list[Snapshot], period_s: float) -> Streaming | None:
    """From how far a loop's addresses move between one sample and the next. Each stream counts once."""
    loops = {code: loop_around(code.module, code.offset, _LOOP_REACH) for code in _readable(run, snapshots)}
    by_thread: dict[int, list[Snapshot]] = defaultdict(list)
    for each in snapshots:
        by_thread[each.thread].append(each)
    bytes_per_s, footprint, counted = 0.0, 0, 0
    for own in by_thread.values():
        rates: list[float] = []
        reached: dict[Access, list[int]] = defaultdict(list)
        for earlier, later in pairwise(own):
            loop, length_s = loops.get(run.frames[earlier.frame].code), later.moment_s - earlier.moment_s
            if not (loop and loop == loops.get(run.frames[later.frame].code)):
                continue
            counted += 1
            if 0 < length_s < 1.5 * period_s and (moves := _moves(loop, earlier, later)):
                rates.append(sum(end - start for start, end in moves.values()) / length_s)
                for access, span in moves.items():
                    reached[access] += span
        if len(rates) >= _FEWEST_STEPS:
            bytes_per_s += median(rates)
            footprint += sum(max(addresses) - min(addresses) for addresses in reached.values())
    return Streaming(bytes_per_s, footprint, counted / len(snapshots)) if bytes_per_s else None


def _moves(loop: tuple[Instruction, ...], earlier: Snapshot, later: Snapshot) -> dict[Access, tuple[int, int]]:
    """Each stream that has gone forward, with its two addresses. An address that the loop loads is no stream's."""
    stepped = {
        name
        for each in loop
        if each.name.startswith(("add", "sub", "inc")) and "(" not in each.operands
        for name in each.changed
    }
    otherwise = {name for each in loop if not each.name.startswith(("add", "sub", "inc")) for name in each.changed}
    moves: dict[Access, tuple[int, int]] = {}
    for access in (access for each in loop if (access := each.access)):
        start, end = access.address(earlier.registers), access.address(later.registers)
        is_new = all(abs(start - other) > _SAME_STREAM for other, _ in moves.values())
        if access.registers & stepped and not access.registers & otherwise and is_new:
            moves[access] = (start, end)
    # Otherwise the loop has begun again in between.
    return moves if all(end > start for start, end in moves.values()) else {}
