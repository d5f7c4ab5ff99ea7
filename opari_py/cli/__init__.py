"""Arguments and printing. Each command is the `command` of the module that bears its name."""

import gc
import os
import sys

# Importing and scanning make many small objects and few cycles.
OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if os.path.basename(sys.argv[0]) == "opari2":  # a link that stands in for that program
        sys.argv.insert(1, "opari2")
    # `wrap` runs once per compiled file, so it does not wait for click to load.
    if len(sys.argv) > 2 and sys.argv[1] == "wrap" and not sys.argv[2].startswith("-"):
        from opari_py.toolchain.wrapper import wrap

        sys.exit(wrap(sys.argv[2:]))
    from opari_py.cli.application import application

    application(prog_name="opari-py")
