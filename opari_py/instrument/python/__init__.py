"""Instruments Python source."""
