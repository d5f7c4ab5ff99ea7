"""Decides what becomes of each directive, renders the probes, and mirrors trees."""
