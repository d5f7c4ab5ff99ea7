"""Finds the directives of every Python dialect. Only `scanner` and what it imports need libcst."""
