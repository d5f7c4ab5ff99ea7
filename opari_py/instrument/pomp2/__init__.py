"""A stand-in for OPARI2: the same scanners and planner, with a back end that writes calls to the POMP2 interface."""

from opari_py.instrument.pomp2.options import TPD_NAMES, Opari2Options, language_of, parse_disabled, tpd_name
from opari_py.instrument.pomp2.translation import default_output, translate_file

__all__ = [
    "TPD_NAMES",
    "Opari2Options",
    "default_output",
    "language_of",
    "parse_disabled",
    "tpd_name",
    "translate_file",
]
