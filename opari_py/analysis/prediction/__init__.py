"""From one run, the wall time with other numbers of threads or under other schedules, and what limits it."""

from opari_py.analysis.prediction.model import Forecast, Limit, Prediction, WhatIf
from opari_py.analysis.prediction.other_schedules import iteration_count, schedule_seconds
from opari_py.analysis.prediction.predictor import Predictor

__all__ = ["Forecast", "Limit", "Prediction", "Predictor", "WhatIf", "iteration_count", "schedule_seconds"]
