"""The page of commands: what `--help` prints for each."""

import click

from opari_py.cli.application import application

_WIDTH = 100

INTRODUCTION = """# Commands

<!-- Written by docs/tools/commands.py. -->

This page holds what `opari-py COMMAND --help` prints. [Messages](messages.md) has the exit statuses.
"""


def page() -> str:
    parent = click.Context(application, info_name="opari-py", terminal_width=_WIDTH, max_content_width=_WIDTH)
    parts = [INTRODUCTION]
    for name in application.list_commands(parent):
        command = application.get_command(parent, name)
        assert command
        help_text = command.get_help(click.Context(command, parent, info_name=name))
        parts.append(f"## {name}\n\n```text\n{help_text}\n```\n")
    return "\n".join(parts)
