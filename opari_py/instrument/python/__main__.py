"""Serves the import hook: takes a module's name as the argument and its text on stdin, and answers in JSON."""

import json
import os
import sys

from opari_py.instrument.model import Source
from opari_py.instrument.python.pipeline import instrument_python
from opari_py.instrument.selection import Selection
from opari_py.languages.kinds import PYTHON
from opari_py.settings import find_settings


def main() -> None:
    settings = find_settings(os.environ.get("OPARI_PY_PYTHON_SETTINGS", "").partition(":")[2])
    selection = Selection.from_settings(settings, os.environ.get("OPARI_PY_PYTHON_ROOT", os.curdir))
    source = Source(sys.argv[1], sys.stdin.buffer.read(), PYTHON)
    result = instrument_python(source, selection, is_interpreted=True)
    warnings = [str(warning) for warning in result.diagnostics]
    print(json.dumps({"text": result.data.decode("latin-1"), "origins": result.origins, "warnings": warnings}))


if __name__ == "__main__":
    main()
