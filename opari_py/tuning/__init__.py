"""Tries rewrites of a program's directives, and hands back those that are safe and measurably faster."""
