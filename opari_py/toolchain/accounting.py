"""Takes the census of one source, from what became of its directives."""

import re
from collections.abc import Iterable

from opari_py.diagnostics import Diagnostic
from opari_py.instrument.model import Entry, Status
from opari_py.model import census
from opari_py.model.census import Counted

# The scanners' advice to those who make a mirror.
_WRAP_CAN = re.compile(r"; `opari-py wrap` can \w+ it")


def counted(entries: Iterable[Entry]) -> list[Counted]:
    return [
        Counted(*entry.descriptor.place)
        if entry.status is Status.MEASURED
        else Counted(*entry.descriptor.place, entry.status.value, without_advice_to_wrap(entry.reason or ""))
        for entry in entries
        if entry.status is not Status.DECLARATIVE
    ]


def without_advice_to_wrap(text: str) -> str:
    return _WRAP_CAN.sub("", text)


def of_unread_file(name: str, diagnostic: Diagnostic) -> Counted:
    """Stands for all directives of a file that could not be scanned."""
    return Counted(name, diagnostic.line or 1, "any directive", census.SKIPPED, diagnostic.message)


def all_skipped(directives: Iterable[Counted], reason: str) -> list[Counted]:
    return [
        each._replace(status=census.SKIPPED, reason=reason) if each.status == census.MEASURED else each
        for each in directives
    ]


def of_raw_text(written: list[Counted], seen: list[Counted], reason: str) -> list[Counted]:
    """`written` are the directives of the files that got probes as raw text, and `seen` those that the compiler sees.

    One in a branch that is not compiled does not count. One that only the compiler sees is skipped, for that `reason`.
    """
    by_place = {each.place: each for each in written}
    return [by_place.get(each.place, each) for each in all_skipped(seen, reason)]
