"""Writes the pages that come from the code. `make docs` runs it."""

import runpy
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
PAGES = ("commands", "constructs", "messages")


def pages() -> dict[Path, str]:
    return {TOOLS.parent / f"{name}.md": runpy.run_path(str(TOOLS / f"{name}.py"))["page"]() for name in PAGES}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
