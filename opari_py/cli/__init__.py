"""Arguments and printing. Each command is the `command` of the module that bears its name."""

import gc
import os
import sys

from opari_py import precompiled

# Importing and scanning make many small objects and few cycles.
OBJECTS_BETWEEN_COLLECTIONS = 200_000
_RUN_BY_BUILDS = ("wrap", "instrument", "opari2", "config", "regions")


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if os.path.basename(sys.argv[0]) == "opari2":  # a link that stands in for that program
        sys.argv.insert(1, "opari2")
    if "-shared" in sys.argv and sys.argv[1].startswith("-"):
        sys.argv[1:1] = _rest_of_cxx()
    precompiled.load()
    # `wrap` runs once per compiled file, so it does not wait for click to load.
    if len(sys.argv) > 2 and sys.argv[1] == "wrap" and not sys.argv[2].startswith("-"):
        from opari_py.toolchain.wrapper import wrap

        leave_at_once(wrap(sys.argv[2:]))
    if sys.argv[1:2] and sys.argv[1] in _RUN_BY_BUILDS:
        precompiled.serve_libraries()
    from opari_py.cli.application import application

    try:
        application(prog_name="opari-py")
    finally:
        precompiled.save()
        gc.freeze()  # or Python would search all objects for cycles once more


def _rest_of_cxx() -> list[str]:
    """To link C++, distutils and an old setuptools run the first word of CXX, and drop its others."""
    import shlex

    try:
        words = shlex.split(os.environ.get("CXX", ""))
    except ValueError:
        return []
    return words[1:] if words[1:2] == ["wrap"] and os.path.basename(words[0]) == "opari-py" else []


def leave_at_once(status: int) -> None:
    """Python would take a tenth of the wrapper's time to free each object."""
    import atexit

    precompiled.save()
    atexit._run_exitfuncs()
    try:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
    except OSError:
        sys.exit(status)
    os._exit(status)
