"""What the commands that start a program share."""

import click

from opari_py.launch.interpreter import python_command


def command_words(arguments: tuple[str, ...]) -> list[str]:
    """A `.py` script or `-m MODULE` gets a Python to run it."""
    words = list(arguments)
    if words[0] == "-m" or words[0].endswith(".py"):
        return python_command(words)
    if words[0].startswith("-") or not words[0]:
        raise click.UsageError(f"'{words[0]}' is neither an option nor a command")
    return words
