"""Tables that fit a terminal, under a run's title and above its notes."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from opari_py.measurement.model import Run, Seconds
from opari_py.wording import duration, plural, printable

SCREEN_LINES = 23
# The title, a table's head, the blank lines around it, and a note on the rows that are left out.
_FRAME_LINES = 5
_FEWEST_ROWS = 5


@dataclass(frozen=True, slots=True)
class Glyphs:
    levels: str
    work: str
    wait: str
    cut: str

    def bars(self, amounts: Seconds) -> str:
        """One for each amount, the largest at full height."""
        return "".join(self.levels[round(each / (amounts.max() or 1) * (len(self.levels) - 1))] for each in amounts)


UNICODE = Glyphs("▁▂▃▄▅▆▇█", "█", "░", "…")
ASCII = Glyphs("_.:-=+*#", "#", ".", "~")


@dataclass(frozen=True, slots=True)
class Screen:
    """Where a view's tables go. `top` is how many rows are wanted: by default as many as fit, and with 0 all."""

    console: Console
    top: int | None

    @property
    def glyphs(self) -> Glyphs:
        return ASCII if self.console.options.ascii_only else UNICODE

    def room(self, other_lines: int, rows: int) -> int:
        """How many of a table's rows to show."""
        return max(SCREEN_LINES - _FRAME_LINES - other_lines, _FEWEST_ROWS) if self.top is None else self.top or rows

    def table(
        self, view: str, named: list[tuple[str, str]], columns: dict[str, list[str]], depths: list[int] | None = None
    ) -> Table:
        cells = {title: list(map(Text, column)) for title, column in columns.items()}
        return lay_out(view, named, cells, {}, self.console.width, self.glyphs, depths)

    def print(self, run: Run, tables: list[Table], notes: Sequence[str | Text]) -> None:
        remarks = (Text(printable(note), "dim") if isinstance(note, str) else note for note in notes)
        for part in (_title(run), "", *(each for table in tables for each in (table, "")), *remarks):
            self.console.print(part, highlight=False, crop=False, soft_wrap=isinstance(part, Text))


def _title(run: Run) -> Text:
    ranks = len({process.rank for process in run.processes})
    parts = [f"{duration(run.wall_s)} wall"]
    if ranks > 1:
        parts.append(plural(ranks, "rank"))
    if len(run.processes) > ranks:
        parts.append(plural(len(run.processes), "process"))
    parts.append(plural(len(run.threads), "thread"))
    part = f" within {printable(run.within)}" if run.within else ""
    title = Text.assemble((printable(run.processes[0].program), "bold"), part, ": ", ", ".join(parts))
    return title if run.complete else title.append("  INCOMPLETE", "bold red")


def lay_out(
    view: str,
    named: list[tuple[str, str]],
    columns: dict[str, list[Text]],
    bars: dict[str, list[Text]],
    width: int,
    glyphs: Glyphs,
    depths: list[int] | None = None,
) -> Table:
    """`named` has each row's label and place."""
    taken = width_taken(columns | bars)
    names = _names(named, depths or [0] * len(named), max(width - taken, 24), glyphs)

    table = Table(
        box=None, padding=(0, 1, 0, 0), pad_edge=False, header_style="bold", width=taken + column_width(view, names)
    )
    for title, cells in ({view: names} | columns | bars).items():
        justify: JustifyMethod = "right" if title in columns else "left"
        table.add_column(
            Text(printable(title), justify=justify), justify=justify, no_wrap=True, min_width=column_width(title, cells)
        )
    for line in zip(names, *columns.values(), *bars.values(), strict=True):
        table.add_row(*line)
    return table


def width_taken(columns: dict[str, list[Text]]) -> int:
    return sum(column_width(title, cells) + 1 for title, cells in columns.items())


def column_width(title: str, cells: list[Text]) -> int:
    return max([cell_len(title), *(cell.cell_len for cell in cells)])


def _names(named: list[tuple[str, str]], depths: list[int], room: int, glyphs: Glyphs) -> list[Text]:
    """Label and place side by side. Where room is short folders go first, and line numbers last."""
    deepest = room // 4
    labels = [" " * min(depth, deepest) + printable(label) for (label, _), depth in zip(named, depths, strict=True)]
    places = [printable(place) for _, place in named]
    label_room = max(map(cell_len, labels), default=0)
    if label_room + 1 + max(map(cell_len, places), default=0) <= room:
        pairs = [
            (label + " " * (label_room - cell_len(label)), place) for label, place in zip(labels, places, strict=True)
        ]
    else:
        pairs = [_squeeze(label, place, room, glyphs) for label, place in zip(labels, places, strict=True)]
    return [Text.assemble(label, " " * bool(place), (place, "cyan")) for label, place in pairs]


def _squeeze(label: str, place: str, room: int, glyphs: Glyphs) -> tuple[str, str]:
    def spare() -> int:
        return room - cell_len(label) - cell_len(place) - bool(place)

    if spare() < 0:
        place = place.rpartition("/")[2]
    if spare() < 0 and "-" in place.rpartition(":")[2] and ":" in place:
        place = place.rpartition("-")[0]
    while spare() < 0 and cell_len(label) > room // 3:
        label = label[:-2] + glyphs.cut
    while spare() < 0:
        place = glyphs.cut + place[2:]
    return label + " " * spare() * bool(place), place
