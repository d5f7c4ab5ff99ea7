"""Finds, in a new version of some code, the functions, statements and directives of the old one."""
