"""Lists the members of a source tree."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from opari_py.diagnostics import Diagnostic, OpariError
from opari_py.files import is_within, repository_of
from opari_py.languages import kinds
from opari_py.languages.conditions import Macros
from opari_py.sources.gitignore import Rules, inherited_rules, is_ignored, with_rules_of

MANIFEST = ".opari-py-mirror.json"
_NEVER_MIRRORED = frozenset((".git", ".hg", ".svn", ".bzr", "CVS", "__pycache__", "opari-py-runs", MANIFEST))


class MemberKind(Enum):
    FILE = auto()
    LINK = auto()
    EMPTY_FOLDER = auto()


@dataclass(frozen=True, slots=True)
class Member:
    """`name` starts from the root of the tree; `path` is as the user would type it.

    `is_outside`: a link has led to it, and it is neither in the sources that the user named nor in their repository.
    """

    name: str
    path: str
    kind: MemberKind = MemberKind.FILE
    language: str | None = None
    link_target: str = ""
    line_length: int | None = None
    macros: Macros | None = None
    is_outside: bool = False

    def unreadable(self, error: OSError) -> Diagnostic:
        return Diagnostic.of_os_error(error, self.path)


@dataclass(frozen=True, slots=True)
class Tree:
    """`folders` are the name prefixes of the folders that were walked whole."""

    root: str
    members: tuple[Member, ...]
    folders: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]


def read_tree(paths: Sequence[str], *, without: str | None = None, use_ignore_files: bool = True) -> Tree:
    """The root is the one folder given, or else the nearest that holds all of `paths`. Languages go by suffix."""
    from opari_py.git import refuse_committed_way_out

    for path in paths:
        refuse_committed_way_out(path)
        if not os.path.isdir(path) and not os.path.isfile(path):
            cause = "not a file or folder" if os.path.exists(path) else "no such file or folder"
            raise OpariError(cause, "no-input", path)
    absolute = [os.path.abspath(path) for path in paths]
    root = os.path.commonpath([path if os.path.isdir(path) else os.path.dirname(path) for path in absolute])
    walk = _Walk(absolute, without, use_ignore_files)
    members: dict[str, Member] = {}
    folders = []
    for path, whole in zip(paths, absolute, strict=True):
        name = os.path.relpath(whole, root)
        if os.path.isdir(whole):
            folders.append("" if name == "." else name + "/")
            rules = inherited_rules(whole) if use_ignore_files else ()
            members |= {member.name: member for member in walk.folder(path, folders[-1], rules, ())}
        else:
            members[name] = Member(name, path, language=kinds.language_of(path))
    return Tree(root, tuple(members[name] for name in sorted(members)), tuple(folders), tuple(walk.diagnostics))


def without_outside_files(tree: Tree) -> Tree:
    """For a command whose output shows what files hold."""
    outside = [member for member in tree.members if member.is_outside and member.language]
    message = "not read: a link leads to it from the sources; if you mean it, name the file by its real path"
    warnings = (Diagnostic("warning", message, "outside-link", member.path) for member in outside)
    members = tuple(member for member in tree.members if not member.is_outside)
    return replace(tree, members=members, diagnostics=(*tree.diagnostics, *warnings))


class _Walk:
    def __init__(self, paths: list[str], without: str | None, use_ignore_files: bool) -> None:
        self.inside = tuple(os.path.join(os.path.realpath(path), "") for path in paths)
        self.projects = [*self.inside, *filter(None, map(repository_of, self.inside))]
        self.without = without and os.path.realpath(without)
        self.use_ignore_files = use_ignore_files
        self.diagnostics: list[Diagnostic] = []

    def folder(self, path: str, prefix: str, rules: Rules, above: tuple[str, ...]) -> Iterator[Member]:
        real = os.path.realpath(path)
        if real == self.without or real in above or (above and os.path.exists(os.path.join(path, MANIFEST))):
            return
        try:
            with os.scandir(path) as scan:
                entries = [entry for entry in scan if entry.name not in _NEVER_MIRRORED]
        except OSError as error:
            self.diagnostics.append(Diagnostic("error", f"cannot read it: {error.strerror}", "unreadable", path))
            return
        absolute = os.path.abspath(path)
        rules = with_rules_of(absolute, rules) if self.use_ignore_files else rules
        is_outside = self.is_outside(real)
        if prefix and not entries:
            yield Member(prefix[:-1], path, MemberKind.EMPTY_FOLDER)
        for entry in entries:
            name, shown = prefix + entry.name, entry.path.removeprefix("./")
            is_folder = os.path.isdir(shown) if entry.is_symlink() else entry.is_dir()
            if rules and is_ignored(rules, os.path.join(absolute, entry.name), is_folder=is_folder):
                continue
            if entry.is_symlink() and (target := self.link_target(shown)):
                yield Member(name, shown, MemberKind.LINK, link_target=target)
            elif is_folder:
                yield from self.folder(shown, name + "/", rules, (*above, real))
            elif entry.is_file():
                is_linked_in = self.is_outside(shown) if entry.is_symlink() else is_outside
                yield Member(name, shown, language=kinds.language_of(name), is_outside=is_linked_in)

    def is_outside(self, path: str) -> bool:
        return not any(is_within(path, project) for project in self.projects)

    def link_target(self, path: str) -> str | None:
        """A link within the tree stays a link. One that leaves it is followed, or the mirror would not build.

        Whoever wrote a branch may not copy other files of this machine that way.
        """
        from opari_py.git import is_committed_way_out

        if not os.path.exists(path):
            return os.readlink(path)
        real = os.path.realpath(path)
        if os.path.join(real, "").startswith(self.inside):
            return os.path.relpath(real, os.path.realpath(os.path.dirname(path) or "."))
        if is_committed_way_out(path):
            message = "not followed: it is committed, and leads out of the repository"
            self.diagnostics.append(Diagnostic("warning", message, "outside-link", path))
            return os.readlink(path)
        is_above = any(inside.startswith(os.path.join(real, "")) for inside in self.inside)
        return os.readlink(path) if is_above else None
