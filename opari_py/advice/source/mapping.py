"""Arrays that each round of a loop copies to or from a device anew."""

import re
from collections import defaultdict
from collections.abc import Iterator

from opari_py.advice.model import Finding
from opari_py.advice.source.listing import SiteListing, Suggestion, provided
from opari_py.directives import Trait
from opari_py.directives.splitting import base_of
from opari_py.instrument.naming import as_unicode
from opari_py.instrument.nesting import Node
from opari_py.languages.site import Site, Span
from opari_py.languages.source_file import NAME, Loop, names_in

_ACC_COPIES = ("copy", "copyin", "copyout")
_COPYING = ("target", "target data", "target enter data", "parallel", "kernels", "serial", "data", "enter data")
_KEEPING = ("target data", "target enter data", "data", "enter data", "declare", "declare target")
_NO_COPY = {"alloc", "storage", "always", "present", "release", "delete"}
_SETS_DEVICE = re.compile("omp_set_default_device|acc_set_device_num")
_MOVED_IN_C = rf"(?<![\w$])ARRAY\s*(?:\+=|=(?!=)(?!\s*{NAME}\s*[;,]))"
_MOVED_IN_FORTRAN = r"\bARRAY\s*=>[^\n]*\(|\ballocate\s*\(\s*ARRAY\b"


def find(listing: SiteListing) -> Iterator[Suggestion]:
    keepers = _keepers(listing)
    for node in listing.nodes:
        site = node.site
        if site.directive.leaves[0].name not in _COPYING or not (loops := listing.serial_loops(node)):
            continue
        loop = loops[-1]
        if _changes_device(listing, site, loop):
            continue
        items = [item for item in _copied(site) if _is_same_array(listing, site, loop, item)]
        names = dict.fromkeys(map(base_of, items))
        arrays = [name for name in names if not _is_kept(node, keepers[listing.file.fold(name)])]
        if not arrays:
            continue
        host = Span(loop.span.start, site.span.start), Span(site.end, loop.span.end)
        used = set().union(*(_on_host(listing, span) for span in host))
        touched = [name for name in arrays if listing.file.fold(name) in used]
        region, update = ("acc data", "acc update") if site.directive.api == "acc" else ("target data", "target update")
        others = ", ".join(name for name in arrays if name not in touched)
        conditions = [f"no host function or pointer in that loop reads or writes {others}"] if others else []
        if touched:
            conditions.append(f"you copy with '{update}' what the host reads or writes of {', '.join(touched)}")
        fix = provided(conditions, f"Put '{region}' with these clauses around that loop.")
        finding = Finding(
            "repeated-transfer",
            listing.place(site),
            None,
            f"Each round of the loop at line {listing.line(loop.span.start)} copies the same arrays anew.",
            fix,
            (as_unicode(f"no data region in this file keeps {', '.join(arrays)} on the device"),),
        )
        yield Suggestion(finding, (listing.place(site),), ())


def _changes_device(listing: SiteListing, site: Site, loop: Loop) -> bool:
    file = listing.file
    chosen = names_in(file.fold(" ".join(each.text for each in site.directive.arguments_of("device"))))
    sets = any(node.site.directive.name == "set" for node in listing.within(loop.span))
    return sets or bool(chosen & file.assigned(loop.span) or _SETS_DEVICE.search(file.code(loop.span)))


def _copied(site: Site) -> Iterator[str]:
    for arguments in site.directive.arguments_of("map", *_ACC_COPIES):
        if not _NO_COPY & {word for modifier in arguments.modifiers for word in modifier.split()}:
            yield from arguments.groups[-1]


def _is_same_array(listing: SiteListing, site: Site, loop: Loop, item: str) -> bool:
    """Not a scalar, and not another part of an array in each round."""
    file, name = listing.file, listing.file.fold(base_of(item))
    section, subscripted = file.fold(item)[len(name) :], rf"(?<![\w$]){re.escape(name)}\s*[\[(]"
    if not section.strip() and not (site.block and re.search(subscripted, file.code(site.block))):
        return False
    if names_in(section) & file.assigned(loop.span):
        return False
    # A pointer that is only exchanged with another still means the same few arrays.
    moved = (_MOVED_IN_FORTRAN if file.is_fortran else _MOVED_IN_C).replace("ARRAY", re.escape(name))
    return not re.search(moved, file.code(loop.span))


def _keepers(listing: SiteListing) -> dict[str, list[Node]]:
    """For each variable, the directives that may keep it on a device."""
    keepers = defaultdict(list)
    for node in listing.nodes:
        directive = node.site.directive
        if directive.leaves[0].name in _KEEPING:
            for arguments in filter(None, (directive.argument, *(clause.arguments for clause in directive.clauses))):
                for item in arguments.groups[-1]:
                    keepers[listing.file.fold(base_of(item))].append(node)
    return keepers


def _is_kept(node: Node, keepers: list[Node]) -> bool:
    """Whether it may be on the device already, or is put there by another construct that gets the finding."""
    return any(
        other in node.around
        or (other.site.span.start < node.site.span.start and not other.site.block)
        or other.site.function != node.site.function
        for other in keepers
    )


def _on_host(listing: SiteListing, span: Span) -> set[str]:
    """The names in a stretch of code, but for its kernels."""
    names, start = set(), span.start
    for node in listing.within(span):
        site = node.site
        if Trait.DEVICE in site.directive.traits and start <= site.span.start:
            names |= names_in(listing.file.code(Span(start, site.span.start)))
            start = site.end
    return names | names_in(listing.file.code(Span(start, span.end)))
