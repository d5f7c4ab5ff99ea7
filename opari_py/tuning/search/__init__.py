"""Decides which variants to try, and which changes to keep."""
