"""Which kernels may reach a device function, going by names. Clang does not say, unless it has inlined the function."""

from collections import defaultdict
from collections.abc import Iterable

from opari_py.advice.model import Place
from opari_py.advice.source.listing import SiteListing, block_of
from opari_py.instrument.model import Source
from opari_py.languages.reaching import reachable
from opari_py.languages.source_file import names_in


class Callers:
    def __init__(self, sources: Iterable[Source]) -> None:
        self._functions: dict[str, list[tuple[range, str]]] = defaultdict(list)
        self._kernels: list[Place] = []
        # For each name, the functions and the kernels in which it stands.
        self._users: dict[str, set[str | Place]] = defaultdict(set)
        for listing in map(SiteListing, sources):
            for name, body in listing.file.functions:
                lines = range(listing.line(body.start), listing.line(body.end - 1) + 1)
                self._functions[listing.source.name].append((lines, name))
                self._note(name, listing.file.code(body))
            for node in listing.constructs("target"):
                self._kernels.append(listing.place(node.site))
                self._note(self._kernels[-1], listing.file.code(block_of(node.site)))

    def _note(self, user: str | Place, code: str) -> None:
        for name in names_in(code):
            self._users[name].add(user)

    def kernels_of(self, file: str, line: int) -> set[Place]:
        if around := {each for each in self._kernels if each.file == file and each.line <= line <= each.end_line}:
            return around
        functions: list[str | Place] = [name for lines, name in self._functions[file] if line in lines]
        reached = reachable(functions, lambda user: self._users[user] if isinstance(user, str) else ())
        return {user for user in reached if isinstance(user, Place)}
