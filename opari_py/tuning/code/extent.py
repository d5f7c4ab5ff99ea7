"""Which of a folder's sources make up the program. The others may have namesakes of its variables and functions."""

import os
import re
from collections import defaultdict
from collections.abc import Set

from opari_py.advice.source.listing import SiteListing
from opari_py.languages.reaching import reachable
from opari_py.tuning.model import Listings

_INCLUDE = re.compile(r"""(?im)^[ \t]*#?[ \t]*include[ \t]*["'<](?:[^"'>\n]*/)?([^"'>\n]+)""")
_COMPUTED_INCLUDE = re.compile(r"(?m)^[ \t]*#[ \t]*include[ \t]+\w")


def included_by(text: str) -> set[str]:
    """Without their folders."""
    return set(_INCLUDE.findall(text))


def listings_of_program(listings: Listings, compiled: Set[str]) -> list[SiteListing]:
    """The `compiled` files, what they include, and those of a library that the build did not compile anew.

    In doubt, a file belongs to the program. If the build has compiled what it generated, all do.
    """
    readable = {name: listing for name, listing in listings.items() if listing.is_readable}
    if not compiled or not compiled <= readable.keys():
        return list(readable.values())
    by_base_name, definers = defaultdict(list), defaultdict(list)
    for name, listing in readable.items():
        by_base_name[os.path.basename(name)].append(name)
        for function in listing.file.functions:
            definers[function.name].append(name)

    def included(name: str) -> list[str]:
        if _COMPUTED_INCLUDE.search(listings[name].text):
            return list(readable)
        found = (by_base_name[base] for base in included_by(listings[name].text))
        return [each for alike in found for each in alike]

    built = reachable(compiled, included)

    def used(name: str) -> list[str]:
        candidates = (definers.get(word, ()) for word in listings[name].file.names)
        return [*included(name), *(each for files in candidates if built.isdisjoint(files) for each in files)]

    return [readable[name] for name in sorted(reachable(built, used))]
