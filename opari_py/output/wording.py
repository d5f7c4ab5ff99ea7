"""The reports' name for opari_py.wording."""

from opari_py.wording import count, duration, plural, printable

__all__ = ["count", "duration", "plural", "printable"]
