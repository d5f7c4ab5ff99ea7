"""A trace of any length, as a timeline of bounded size."""
