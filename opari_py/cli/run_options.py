"""What the commands that read runs share."""

import click

within_option = click.option("--within", metavar="NAME", help="Only the time inside that user region or function.")
