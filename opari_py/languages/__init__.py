"""Finds directives, their blocks and their functions in source text."""
