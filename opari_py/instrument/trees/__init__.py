"""Whole trees: what is in one, its instrumented mirror, and how two differ."""
