"""Instruments Python source."""

from opari_py.instrument.python.lines import strip_python
from opari_py.instrument.python.pipeline import instrument_python

__all__ = ["instrument_python", "strip_python"]
