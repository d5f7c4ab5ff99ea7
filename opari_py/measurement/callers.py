"""A profile's callers, and their shares of its nodes. The runtime's side is runtime/core/callers.c."""

import re

import numpy as np

from opari_py.measurement import layout
from opari_py.measurement.catalogue import Catalogue
from opari_py.measurement.cells import Cells, translate
from opari_py.measurement.layout import Records
from opari_py.measurement.model import NO_CALLER, NO_FRAME, Caller, Indices, Nodes, Shares
from opari_py.measurement.samples import read_modules
from opari_py.measurement.symbols import Code

# Their compiled callers are the interpreter, or code that nobody wrote.
_OF_PYTHON = (".py", ".pyx", ".pxi", ".pxd", ".ipynb", ">")
_MOST_NUMBERS = 1 << 16
_OF_BODY = 1 << 32
_SUMS = ("visits", "inclusive", "work", "wait")


def read_callers(cells: Cells, catalogue: Catalogue, nodes: Records, region: Indices) -> Indices:
    """A table from the profile's numbers for callers to the run's. `region` has that of each node."""
    texts = [(number, text) for _, number, text in cells.texts(layout.CALLER) if 0 < number < _MOST_NUMBERS]
    table = np.full(max((number for number, _ in texts), default=0) + 2, NO_CALLER, np.int32)
    if not texts:
        return table
    is_compiled = np.array([not each.file.endswith(_OF_PYTHON) for each in catalogue.regions], np.bool_)[region]
    shares = cells.tagged(layout.SHARE, layout.SHARE_CELL)[1]
    used = {*nodes["caller"][is_compiled].tolist()}
    used |= {*shares["caller"][np.isin(shares["node"], nodes["cell"][is_compiled])].tolist()}
    modules = read_modules(cells)
    bodies = {number - _OF_BODY: text for _, number, text in cells.texts(layout.CALLER) if number > _OF_BODY}

    def frames_in(text: bytes) -> tuple[int, ...]:
        places = [(modules.get(int(cell)), int(at)) for cell, at in re.findall(rb"(\d{1,10}):(\d{1,19})", text)]
        codes = [Code(module[0], offset, module[1]) for module, offset in places if module]
        return tuple(catalogue.frame(NO_FRAME, code) for code in codes) if len(codes) == len(places) else ()

    for number, text in texts:
        if number in used:
            chain, _, label = text.partition(b"|")
            body = next(iter(frames_in(bodies.get(number, b""))), NO_FRAME)
            table[number] = catalogue.caller(Caller(label.decode(errors="replace"), frames_in(chain), body))
    return table


def read_shares(cells: Cells, callers: Indices, stored: Records, nodes: Nodes, tick_s: float) -> Shares:
    """`stored` has the record of each of the `nodes`. A node's latest caller gets what the others leave."""
    if len(callers) <= 2 and callers.max() == NO_CALLER:
        return Shares.empty()
    row_of = cells.lookup()
    row_of[stored["cell"]] = np.arange(len(stored))
    shares = cells.tagged(layout.SHARE, layout.SHARE_CELL)[1]
    shares = shares[translate(row_of, shares["node"]) >= 0]
    shares = shares[shares["caller"] != stored["caller"][row_of[shares["node"]]]]
    row = row_of[shares["node"]]
    whole = np.stack([nodes.visits, *(stored[name] for name in _SUMS[1:])])
    ended, rest = np.stack([shares[name] for name in _SUMS]), whole.copy()
    np.subtract.at(rest.T, row, ended.T)
    # A file that is damaged, or that changed while it was read, may have shares that do not fit their node.
    fits = rest.min(axis=0) >= 0
    fits[row[((ended < 0) | (ended > whole[:, row])).any(axis=0)]] = False
    row = np.concatenate((row, np.arange(len(stored))))
    caller = translate(callers, np.concatenate((shares["caller"], stored["caller"])))
    sums = np.hstack((ended, rest))
    split = Shares(nodes.thread[row], nodes.path[row], caller, sums[0], *(sums[1:] * tick_s))
    return split.pick(fits[row] & (caller != NO_CALLER) & sums.any(axis=0))


def settle_shares(shares: Records, nodes: Records, numbers: Records) -> None:
    """Makes each node's latest share whole, in place. `shares` and `nodes` are all cells, and `numbers` the shares'."""
    node = nodes.take(shares["node"][numbers], mode="clip")
    is_latest = shares["caller"][numbers] == node["caller"]
    for name in _SUMS:
        shares[name][numbers] += is_latest * (node[name] + node["untimed"] * (name == "visits"))
