"""Writes profiles and traces with known figures. A tick is a nanosecond, and a run takes ten seconds by default."""

from dataclasses import dataclass, field

import numpy as np

from opari_py.measurement import layout
from opari_py.measurement.events import Kind
from opari_py.model.descriptor import Descriptor

TOKEN = "0123456789abcdef"
SECOND = 10**9


def described(construct, line, name="", group="openmp", file="src/a.c", flags=()):
    return line, Descriptor(group, construct, name, "solve", file, line, line + 3, flags)


@dataclass
class Profile:
    """`visit` takes a call path as a list of (id, descriptor)."""

    rank: int = 0
    ranks: int = 0
    host: str = "node"
    clock_skew_s: float = 0
    wall_s: float = 10
    events: list = field(default_factory=list)
    cells: list = field(default_factory=list)
    known: dict = field(default_factory=dict)

    def add(self, kind, **values):
        cell = np.zeros(1, kind)
        for name, value in values.items():
            cell[name] = value
        self.cells.append(cell.tobytes())
        return layout.HEADER_CELLS + len(self.cells) - 1

    def once(self, key, make):
        if key not in self.known:
            self.known[key] = make()
        return self.known[key]

    def text(self, tag, text, number=0):
        parts = [
            text[at : at + layout.TEXT_ROOM].ljust(layout.TEXT_ROOM, "\0")
            for at in range(0, len(text), layout.TEXT_ROOM)
        ]
        first = self.add(layout.TEXT_CELL, tag=tag, length=len(text), id=number, text=parts[0].encode())
        for part in parts[1:]:
            self.add(layout.TEXT_CELL, tag=layout.MORE, text=part.encode())
        return first

    def path(self, steps):
        if not steps:
            return 0
        number, descriptor = steps[-1]
        region = self.once(steps[-1], lambda: self.text(layout.REGION, descriptor.encode(), number))
        parent = self.path(steps[:-1])
        return self.once(
            (parent, region), lambda: self.add(layout.PATH_CELL, tag=layout.PATH, parent=parent, region=region)
        )

    def visit(self, thread, steps, work, wait=0, nested=0, visits=1, untimed=0, startup=0):
        lane = self.once(thread, lambda: self.add(layout.THREAD_CELL, tag=layout.THREAD, member=thread))
        path, inclusive = self.path(steps), round((work + wait + nested) * SECOND)
        times = {"inclusive": inclusive, "work": round(work * SECOND), "wait": round(wait * SECOND)}
        times["startup"] = round(startup * SECOND)
        extremes = {"shortest": inclusive // visits, "longest": inclusive // visits}
        place = {"thread": lane, "path": path, "cell": layout.HEADER_CELLS + len(self.cells)}
        self.add(layout.NODE_CELL, tag=layout.NODE, visits=visits, untimed=untimed, **times, **extremes, **place)
        return self

    def timeline(self, *visits):
        """Traces the main thread. A visit is a region, its length, and the events that `message` makes for its end."""
        self.text(layout.NOTE, f"communicator 1 0 MPI_COMM_WORLD 0-{self.ranks - 1}")
        whole_visit, now = layout.EVENT_VISIT | layout.EVENT_OUTERMOST, 0
        for region, seconds, *messages in visits:
            self.visit(0, [region], work=seconds)
            self.events.append((now, self.path([region]), Kind.ENTER, whole_visit, 0))
            now += round(seconds * SECOND)
            for kind, peer, operation in messages:
                self.events += [(now, 1, kind, 0, operation), (0, peer, layout.PAYLOAD, 0, 0)]
            self.events.append((now, 0, Kind.EXIT, whole_visit, 0))
        return self

    def save(self, folder):
        header = np.zeros(1, layout.HEADER)
        size = (layout.HEADER_CELLS + len(self.cells)) * layout.CELL_SIZE
        for name, value in {
            "magic": layout.PROFILE_MAGIC,
            "version": layout.VERSION,
            "finished": 1,
            "size": size,
            "boot": sum(self.host.encode()),
            "pid": 100 + self.rank,
            "rank": self.rank,
            "ranks": self.ranks,
            "realtime_ns": round((1000 + self.clock_skew_s) * SECOND),
            "latest_ticks": round(self.wall_s * SECOND),
            "latest_ns": round(self.wall_s * SECOND),
            "chunk_size": layout.SMALLEST_CHUNK if self.events else 0,
            "host": self.host,
            "program": "ocean",
        }.items():
            header[name] = value
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / f"{TOKEN}.{self.host}.{100 + self.rank}.0.profile"
        file.write_bytes(header.tobytes() + b"".join(self.cells))
        if self.events:
            heading = np.array([layout.BUFFER, self.known[0], 0, len(self.events)], "<u4")
            file.with_suffix(".trace").write_bytes(heading.tobytes() + np.array(self.events, layout.EVENT).tobytes())
        return file


def message(kind, peer, operation=0):
    """An event on MPI_COMM_WORLD. For a collective, `peer` is the root."""
    return kind, peer, operation


STEP = described("user", 1, "step", "user")
LOOP = described("parallel for", 10)
INNER = described("user", 20, "inner", "user")
SEND = described("mpi", 30, "MPI_Send", "mpi", "")


def ocean(rank=0, ranks=0, **options):
    """Two threads in an uneven loop inside a user region."""
    profile = Profile(rank, ranks, **options).visit(0, [STEP], work=1, nested=6)
    profile.visit(0, [STEP, LOOP], work=3, nested=1).visit(1, [STEP, LOOP], work=0.5, wait=3, nested=0.5)
    profile.visit(0, [STEP, LOOP, INNER], work=1, visits=4).visit(1, [STEP, LOOP, INNER], work=0.5, visits=4)
    return profile.visit(0, [STEP, SEND], work=2)
