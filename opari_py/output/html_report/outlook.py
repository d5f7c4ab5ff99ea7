"""The predicted wall time by number of threads, for the curve on the page's first view."""

from opari_py.analysis.prediction import Predictor
from opari_py.diagnostics import OpariError
from opari_py.measurement.model import Run
from opari_py.output.html_report.packing import Block
from opari_py.output.prediction_report import LIMIT_WORDS, assumption_texts

_THREADS = (1, 2, 4, 8, 16, 32, 64, 128)


def outlook(run: Run) -> Block | None:
    """None for a part of a run, or a run without a team."""
    if run.within:
        return None
    try:
        predictor = Predictor(run)
    except OpariError:
        return None
    measured, index_of = predictor.measured_threads, {id(region): index for index, region in enumerate(run.regions)}
    counts = sorted({*_THREADS, measured, 2 * measured})
    predictions = [predictor.predict(count, with_gains=0) for count in counts]
    return {
        "measured_threads": measured,
        "points": [
            {
                "threads": each.threads,
                "wall_s": each.wall_s,
                "limit": each.limiting and LIMIT_WORDS[each.limit],
                "share": each.limiting and each.limits[each.limit] / each.wall_s,
                "region": each.limiting and index_of.get(id(each.limiting.region)),
            }
            for each in predictions
        ],
        "assumptions": assumption_texts(predictor.assumptions(predictions)),
    }
