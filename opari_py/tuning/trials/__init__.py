"""Builds, runs and judges variants of a program, in a copy of its folder."""
