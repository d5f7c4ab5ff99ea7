"""What git would ignore."""

import os
from typing import Any

from opari_py.files import contents_or_nothing, folders_upwards

# Each .gitignore in force, outermost first, with the folder that its patterns start from.
Rules = tuple[tuple[str, Any], ...]


def with_rules_of(folder: str, rules: Rules) -> Rules:
    text = contents_or_nothing(os.path.join(folder, ".gitignore")).decode("utf-8-sig", "surrogateescape")
    if not (lines := text.splitlines()):
        return rules
    from pathspec import GitIgnoreSpec

    return (*rules, (os.path.join(folder, ""), GitIgnoreSpec.from_lines(filter(_is_valid, lines))))


def _is_valid(line: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:  # git passes over such a line too
        return False
    return True


def inherited_rules(folder: str) -> Rules:
    """The rules from the folders above, within the repository. None apply if they ignore the folder itself."""
    above = list(folders_upwards(folder, ".git"))
    if not os.path.exists(os.path.join(above[-1], ".git")):
        return ()
    rules: Rules = ()
    for parent in reversed(above[1:]):
        rules = with_rules_of(parent, rules)
    return () if _matches(rules, folder, is_folder=True) else rules


def is_ignored(rules: Rules, path: str, *, is_folder: bool) -> bool:
    """A file that is committed in spite of a rule is part of the project."""
    from opari_py.git import committed_paths

    return _matches(rules, path, is_folder=is_folder) and path not in committed_paths(rules[0][0])


def _matches(rules: Rules, path: str, *, is_folder: bool) -> bool:
    for base, patterns in reversed(rules):
        verdict: bool | None = patterns.check_file(path.removeprefix(base) + "/" * is_folder).include
        if verdict is not None:
            return verdict
    return False
