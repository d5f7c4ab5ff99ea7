"""The C core that records timings, and its adapters."""
