"""Settings from `opari-py.toml`, or from `[tool.opari-py]` in `pyproject.toml`."""

import os
import re
from dataclasses import dataclass, replace
from typing import Any

from opari_py.diagnostics import OpariError, did_you_mean
from opari_py.files import folders_upwards

_LISTS = ("disable", "include", "exclude", "system-headers")
_PATHS = ("filter", "root")
_SWITCHES = ("strict", "split", "iterations")
FORTRAN_FORMS = ("free", "fixed")
_VERSION_CONTROL = (".git", ".hg", ".svn")


@dataclass(frozen=True, slots=True)
class Settings:
    """`file` is where they were read; `filter` and `root` are absolute."""

    file: str | None = None
    disable: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    filter: str | None = None
    root: str | None = None
    strict: bool = False
    functions: bool = False
    # Each a file pattern and a form. The last that matches holds.
    fortran_form: tuple[tuple[str, str], ...] = ()
    split: bool = False
    system_headers: tuple[str, ...] = ()
    iterations: bool = False

    def overlaid(self, options: "Settings") -> "Settings":
        """With the command line's options: lists add up, and the rest takes precedence."""
        names = (key.replace("-", "_") for key in (*_LISTS, "fortran-form"))
        lists = {name: getattr(self, name) + getattr(options, name) for name in names}
        others = {key: getattr(options, key) or getattr(self, key) for key in (*_PATHS, *_SWITCHES, "functions")}
        return replace(self, **lists, **others)


def find_settings(start: str) -> Settings:
    """The nearest settings at or above `start`, not looking beyond its repository."""
    for folder in folders_upwards(start, *_VERSION_CONTROL):
        for name in ("opari-py.toml", "pyproject.toml"):
            path = os.path.join(folder, name)
            if os.path.isfile(path) and (settings := _read(path)):
                return settings
    return Settings()


def _read(path: str) -> Settings | None:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read()
    is_shared = os.path.basename(path) == "pyproject.toml"
    if is_shared and "opari-py" not in text:
        return None
    import tomllib

    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r" \(at line (\d+), column (\d+)\)", str(error))
        line, column = map(int, place.groups()) if place else (text.count("\n") + 1, 1)
        raise OpariError(str(error).partition(" (at ")[0], "bad-settings", path, line, column) from None
    tools = table.get("tool")
    if isinstance(tools, dict) and "opari-py" in tools:
        table = tools["opari-py"]
    elif is_shared:
        return None
    if not isinstance(table, dict):
        raise OpariError("'tool.opari-py' must be a table", "bad-settings", path, line_of(path, "opari-py"))
    return Settings(path, **{key.replace("-", "_"): _value(path, key, value) for key, value in table.items()})


def _value(path: str, key: str, value: object) -> Any:
    keys = (*_LISTS, *_PATHS, *_SWITCHES, "fortran-form")
    if key not in keys:
        hint = did_you_mean(key, keys, 0.4) or f"; the keys are {', '.join(keys)}"
        raise OpariError(f"unknown key '{key}'{hint}", "unknown-setting", path, line_of(path, key))
    if key == "fortran-form":
        return _forms_by_pattern(path, value)
    items = [value] if isinstance(value, str) else value
    if key in _LISTS and isinstance(items, list) and all(isinstance(item, str) for item in items):
        return tuple(items)
    if key in _PATHS and isinstance(value, str):
        named = os.path.normpath(os.path.join(os.path.dirname(path), value))
        if key == "filter" and os.path.exists(named) and not os.path.isfile(named):
            raise OpariError("'filter' must be a regular file", "bad-settings", path, line_of(path, key))
        return named
    if key in _SWITCHES and isinstance(value, bool):
        return value
    wanted = "a list of strings" if key in _LISTS else "a path" if key in _PATHS else "true or false"
    raise OpariError(f"'{key}' must be {wanted}", "bad-settings", path, line_of(path, key))


def _forms_by_pattern(path: str, value: object) -> tuple[tuple[str, str], ...]:
    table: dict[str, Any] = value if isinstance(value, dict) else {"*": value}
    for pattern, form in table.items():
        if form not in FORTRAN_FORMS:
            message = """'fortran-form' must be "free", "fixed", or a table such as { "*.F" = "free" }"""
            line = (line_of(path, pattern) if table is value else None) or line_of(path, "fortran-form")
            raise OpariError(f"{message}, not {form!r}", "bad-settings", path, line)
    return tuple(table.items())


def line_of(path: str, word: str) -> int | None:
    """Where our part of a settings file first mentions `word`: tomllib keeps no positions."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read()
    found = text.find(word, max(text.find("tool.opari-py"), 0))
    return text.count("\n", 0, found) + 1 if found >= 0 else None
