"""Groups and joins the rows of tables that are held as arrays."""

import numpy as np

from opari_py.measurement.model import Counts, Flags, Indices, Seconds

_ROOM = 2**62


def combined(*columns: Counts | Indices) -> Counts:
    """One number for each row, equal and ordered as the rows are."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns if len(key) else ():
        values = column.astype(np.int64) - int(column.min())
        if not 0 <= values.min() <= values.max() < _ROOM // (int(key.max()) + 1):
            key, values = dense(key), dense(column.astype(np.int64))
        key = key * (int(values.max()) + 1) + values
    return key


def dense(key: Counts) -> Counts:
    """Equal and ordered as `key`, and counted from 0 without gaps."""
    return np.unique(key, return_inverse=True)[1]


def ordinals(is_first: Flags) -> Counts:
    """For groups that lie together, each row's place in its own."""
    rows = np.arange(len(is_first))
    return rows - np.maximum.accumulate(rows * is_first)


def firsts(sorted_key: Counts) -> Flags:
    is_first = np.ones(len(sorted_key), np.bool_)
    is_first[1:] = sorted_key[1:] != sorted_key[:-1]
    return is_first


def ordinals_within(key: Counts, time_s: Seconds) -> Counts:
    """Each row's place in time among those with its key. Rows of the same time keep their order."""
    order = np.lexsort((time_s, key))
    places = np.empty(len(key), np.int64)
    places[order] = ordinals(firsts(key[order]))
    return places


def latest_within(group: Counts, time_s: Seconds) -> Counts:
    """For each row, the row of its group with the latest time. Groups are dense."""
    latest_s = np.full(int(group.max(initial=-1)) + 1, -np.inf)
    np.maximum.at(latest_s, group, time_s)
    rows = np.flatnonzero(time_s == latest_s[group])
    latest = np.zeros(len(latest_s), np.int64)
    latest[group[rows]] = rows
    return latest[group]


def latest_so_far(group: Counts, place: Counts, time_s: Seconds) -> Counts:
    """For each row, the row with the latest time among those of its group up to its own place."""
    order, by_time = np.lexsort((place, group)), np.lexsort((time_s, group))
    # Every row of a later group stands higher than all of an earlier one, so the running maximum starts anew.
    standing = np.argsort(by_time)
    latest = np.empty(len(group), np.int64)
    latest[order] = by_time[np.maximum.accumulate(standing[order])]
    return latest


def partners(key: Counts, wanted: Flags, offered: Flags) -> tuple[Counts, Counts]:
    """The wanted rows for which a row with the same key is offered, and those rows."""
    asking, offers = np.flatnonzero(wanted), np.flatnonzero(offered)
    if not len(offers):
        return offers, offers
    offers = offers[np.argsort(key[offers], kind="stable")]
    found = offers.take(np.searchsorted(key[offers], key[asking]), mode="clip")
    matches = key[found] == key[asking]
    return asking[matches], found[matches]
