"""Find which OpenMP directive costs the time, on which thread, and why."""

__version__ = "0.1.0"
