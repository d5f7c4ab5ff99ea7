"""What `predict` prints."""

import json
import textwrap
from collections import defaultdict
from typing import Any

from opari_py.analysis.prediction.model import Assumption, Forecast, Limit, Prediction, RegionTime
from opari_py.measurement.model import Region
from opari_py.output.plain_table import plain_table
from opari_py.wording import duration, plural, printable

_ROWS_SHOWN, _PLACES_NAMED, _WIDTH = 8, 3, 100
# A region that takes less than this share of the wall time has no row.
_NOTABLE = 0.005
LIMIT_WORDS = {
    Limit.WORK: "shared work",
    Limit.SERIAL: "serial code",
    Limit.ONE_THREAD: "work for one thread",
    Limit.EVERY_THREAD: "work that every thread repeats",
    Limit.FEW_ITERATIONS: "too few iterations",
    Limit.UNEVEN: "uneven iterations",
    Limit.LOCK: "a lock",
    Limit.SPAN: "the tasks' span",
    Limit.FORKS: "forks and barriers",
    Limit.SCHEDULING: "handing out chunks",
    Limit.FIXED_TEAM: "a team of fixed size",
    Limit.SLOWER_WORK: "work that gets slower",
    Limit.MPI: "MPI",
    Limit.DEVICE: "the device",
    Limit.UNKNOWN: "time that is not understood",
}


def _name(region: Region | None) -> str:
    return printable(f"{region.label} {region.place}".strip()) if region else "outside any region"


def limit_text(prediction: Prediction) -> str:
    """Such as `a lock (41%): critical a.c:12`."""
    if not (limiting := prediction.limiting):
        return "nothing yet"
    share = prediction.limits[prediction.limit] / prediction.wall_s
    return f"{LIMIT_WORDS[prediction.limit]} ({share:.0%}): {_name(limiting.region)}"


def assumption_texts(assumptions: tuple[Assumption, ...]) -> list[str]:
    """One for each message, with the places that it is about."""
    places: dict[str, list[str]] = defaultdict(list)
    for each in assumptions:
        places[each.message] += [_name(each.region)] if each.region else []
    texts = []
    for message, names in places.items():
        more = f" and {len(names) - _PLACES_NAMED} more" * (len(names) > _PLACES_NAMED)
        texts.append(f"{', '.join(names[:_PLACES_NAMED])}{more}: {message}" if names else message)
    return texts


def _gain(seconds: float | None, wall_s: float) -> str:
    return "" if seconds is None else duration(seconds) if seconds >= _NOTABLE * wall_s else "-"


def _regions(prediction: Prediction) -> list[str]:
    notable = [each for each in prediction.regions if each.wall_s >= _NOTABLE * prediction.wall_s]
    rows = [
        [
            _name(each.region),
            LIMIT_WORDS[each.limit],
            duration(each.wall_s),
            _gain(each.gain_if_balanced_s, prediction.wall_s),
            _gain(each.gain_if_twice_as_fast_s, prediction.wall_s),
        ]
        for each in notable[:_ROWS_SHOWN]
    ]
    headings = (f"with {plural(prediction.threads, 'thread')}", "limit", "wall", "gain if balanced", "if twice as fast")
    lines = [plain_table(headings, rows, figures=slice(2, None))]
    if len(notable) > _ROWS_SHOWN:
        lines.append(f"{plural(len(notable) - _ROWS_SHOWN, 'more region')}; JSON lists all.")
    # The tasks of several regions may make one graph.
    graphs: dict[tuple[float, float], Region | None] = {}
    for each in notable[:_ROWS_SHOWN]:
        if each.work_s and each.span_s:
            graphs.setdefault((each.work_s, each.span_s), each.region)
    for (work_s, span_s), region in graphs.items():
        figures = f"{duration(work_s)} of work and a span of {duration(span_s)}"
        lines.append(f"The graph with {_name(region)} has {figures}: enough for {work_s / span_s:.1f} threads.")
    return lines


def as_text(forecast: Forecast) -> str:
    run, measured = forecast.run, plural(forecast.measured_threads, "thread")
    rows = [
        [str(each.threads), duration(each.wall_s), f"{run.wall_s / each.wall_s:.2f}x", limit_text(each)]
        for each in forecast.predictions
    ]
    lines = [
        f"{printable(run.processes[0].program)}: {duration(run.wall_s)} measured with {measured}. Predicted:",
        "",
        plain_table(("threads", "wall", "speed-up", "limited by"), rows, figures=slice(3)),
        "",
        *_regions(forecast.predictions[-1]),
        "",
        "Assumed:",
    ]
    for text in assumption_texts(forecast.assumptions):
        lines += textwrap.wrap(text, _WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(lines)


def _identity(region: Region | None) -> dict[str, Any]:
    fields = ("id", "file", "line", "end_line", "function", "construct", "name")
    return {field: getattr(region, field, None) for field in fields}


def _row(row: RegionTime) -> dict[str, Any]:
    fields = ("wall_s", "limit", "limits", "gain_if_balanced_s", "gain_if_twice_as_fast_s", "work_s", "span_s")
    return _identity(row.region) | {field: getattr(row, field) for field in fields}


def as_json(forecast: Forecast) -> str:
    document = {
        "schema": 1,
        "measured": {"threads": forecast.measured_threads, "wall_s": forecast.run.wall_s},
        "scaled_threads": forecast.scaled_threads,
        "predictions": [
            {
                "threads": each.threads,
                "wall_s": each.wall_s,
                "speedup": forecast.run.wall_s / each.wall_s,
                "limit": each.limit,
                "limiting": each.limiting and _identity(each.limiting.region),
                "limits": each.limits,
                "regions": list(map(_row, each.regions)),
            }
            for each in forecast.predictions
        ],
        "assumptions": [
            {"code": each.code, "message": each.message, "region": each.region and _identity(each.region)}
            for each in forecast.assumptions
        ],
    }
    return json.dumps(document, indent=1)


FORMATS = {"text": as_text, "json": as_json}
