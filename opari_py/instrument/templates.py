"""Loads the jinja2 templates."""

from functools import cache
from typing import TYPE_CHECKING, Any

from opari_py.resources import cache_folder, shipped

if TYPE_CHECKING:
    from jinja2 import Environment

# A probe template shows the user's code by these names; what it writes around them is inserted.
ANCHORS = ("directive", "block", "loop_body", "end")
ANCHOR_MARK = "\0"


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined

    folder = cache_folder("templates")
    environment = Environment(
        loader=FileSystemLoader(shipped("templates")),
        bytecode_cache=FileSystemBytecodeCache(folder) if folder else None,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update({anchor.upper(): f"{ANCHOR_MARK}{anchor}{ANCHOR_MARK}" for anchor in ANCHORS})
    return environment


@cache
def macros(path: str) -> Any:
    """The macros of a file under templates/, as attributes."""
    return _environment().get_template(path).module
