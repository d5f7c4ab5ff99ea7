"""Builds programs plainly and with probes, and compares what they do. `python -m differential --help` runs it."""
