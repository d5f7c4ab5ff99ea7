"""What all pages share: one file with its scripts and styles, and a policy that lets nothing else run or load."""

import base64
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from opari_py import __version__
from opari_py.resources import shipped

FOLDER = Path(shipped("templates", "html"))


def framed(template: str, script: str, style: str, blocks: dict[str, str], **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(
        version=__version__,
        blocks=blocks,
        # The browser keeps a reader's filters and zoom under it, so that they never reach another page.
        fingerprint=_hash("".join((script, *blocks.values()))),
        script=script,
        style=style,
        script_hash=_hash(script),
        style_hash=_hash(style),
        **values,
    )


def static_page(template: str, **values: Any) -> str:
    """A page of `templates/html/changes`. It is whole as it is written, and its script only switches the theme."""
    script = joined(FOLDER / "scripts/shared" / name for name in ("memory.js", "theme.js")) + "\nstartTheme();\n"
    sheets = [FOLDER / "styles" / f"{name}.css" for name in ("base", "colours", "source", "tables")]
    return framed(f"changes/{template}", script, joined([*sheets, FOLDER / "changes/changes.css"]), {}, **values)


def joined(files: Iterable[Path]) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def _hash(text: str) -> str:
    """In the form of a content security policy."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
