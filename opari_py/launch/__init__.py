"""Starts a program with measuring set up."""
