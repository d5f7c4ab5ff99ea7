"""Builds the MPI adapter against the user's MPI, and finds out when a command needs it."""
