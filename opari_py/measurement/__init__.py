"""Reads a run folder."""
