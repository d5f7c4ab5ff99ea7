"""The value of `--threads`."""

import re

import click

MOST_THREADS = 65536


def thread_counts(text: str) -> list[int]:
    """In rising order, each once."""
    if not re.fullmatch(r"\s*[1-9]\d{0,5}\s*(,\s*[1-9]\d{0,5}\s*)*", text, re.ASCII):
        raise click.BadParameter(f"'{text}' is not a list of thread counts, such as 1,2,4")
    counts = sorted(set(map(int, text.split(","))))
    if counts[-1] > MOST_THREADS:
        raise click.BadParameter(f"{counts[-1]} is more than {MOST_THREADS} threads")
    return counts
