"""OMP4Py's teams.

A probe passes no variable, so a member must find its team by itself. OMP4Py starts a new thread for each member, in
order, from the thread that forks; so each thread that is started is told the team that its starter is gathering.
"""

import _thread

from opari_py.python import _probes


class _Team:
    def __init__(self, id: int, handle: object) -> None:
        self.id = id
        self.handle = handle
        self.size = 1


class _Local(_thread._local):
    # From the fork until the forking thread begins, by when it has started every other member.
    gathering: _Team | None = None


_local = _Local()
_watch_lock = _thread.allocate_lock()
_is_watching = False


def _watch_thread_starts() -> None:
    import functools
    import threading

    start = threading.Thread.start

    @functools.wraps(start)
    def start_member(thread: threading.Thread) -> None:
        if team := _local.gathering:
            vars(thread)["_opari_py_seat"] = (team, team.size)
            team.size += 1
        start(thread)

    threading.Thread.start = start_member  # type: ignore[method-assign, assignment]


def fork(id: int, descriptor: str) -> None:
    global _is_watching
    with _watch_lock:
        if not _is_watching:
            _watch_thread_starts()
            _is_watching = True
    _local.gathering = _Team(id, _probes.team_fork(id, descriptor))


def begin(id: int) -> None:
    import threading

    team, member = _local.gathering, 0
    _local.gathering = None
    if team is None:
        team, member = vars(threading.current_thread()).pop("_opari_py_seat", (None, 0))
    if team is not None and team.id == id:
        _probes.team_begin(team.handle, id, member)


def join(id: int) -> None:
    _local.gathering = None
    _probes.join(id)
