"""`opari_py.region`: a user region without a directive."""

from __future__ import annotations

import sys

from opari_py.python import _probes, places
from opari_py.python.greenlets import watch_greenlets
from opari_py.python.processes import watch_workers
from opari_py.python.suspension import ASYNC_GENERATOR, COROUTINE, GENERATOR, hide_frames, suspendable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from opari_py.python.suspension import Function


class Region(_probes.Region):
    """A context manager, and a decorator for functions, generators and coroutines."""

    name: str

    def __call__(self, function: Function) -> Function:
        import functools

        code = getattr(function, "__code__", None)
        region = self
        if code:
            last = max(line or 0 for _, _, line in code.co_lines())
            region = _make(Region, self.name, code, code.co_firstlineno, last)
        if code and code.co_flags & (GENERATOR | COROUTINE | ASYNC_GENERATOR):
            return suspendable(function, region)

        @functools.wraps(function)
        def in_region(*arguments: Any, **keywords: Any) -> Any:
            try:
                with region:
                    return function(*arguments, **keywords)
            except BaseException as error:
                hide_frames(error)
                raise

        return in_region  # type: ignore[return-value]


class _RegionInCoroutine(Region):
    def __enter__(self) -> None:
        if not _probes.has_journal() and "asyncio" in sys.modules:
            from opari_py.python.tasks import adopt_current_task

            adopt_current_task()
        super().__enter__()


# By the identity of the code that they are in, which each keeps alive.
_known: dict[tuple[int, str], Region] = {}
_latest: dict[str, Region] = {}


def _find(name: str) -> Region:
    """Measures a block, as `with region("solve"):`, or each call of a function, as `@region("solve")`.

    All uses of one name in one function are one region.
    """
    if not isinstance(name, str) or not name:
        raise TypeError('a region needs a name, as in @region("solve")')
    frame = sys._getframe(1)
    code = frame.f_code
    found = _known.get((id(code), name))
    if found is None:
        kind = _RegionInCoroutine if code.co_flags & (COROUTINE | ASYNC_GENERATOR) else Region
        found = _known.setdefault((id(code), name), _make(kind, name, code, frame.f_lineno, frame.f_lineno))
    _latest[name] = found
    return found


region = _probes.recalling(_latest, _find)


def _make(kind: type[Region], name: str, code: CodeType, line: int, end_line: int) -> Region:
    from opari_py.model.descriptor import Descriptor, region_id
    from opari_py.model.roles import RegionRole

    file, function = places.file_name(code.co_filename), code.co_qualname.replace(".<locals>", "")
    line, end_line = (places.original_line(code.co_filename, each) for each in (line, end_line))
    descriptor = Descriptor("user", "user", name, function, file, line, end_line, role=RegionRole.APPLICATION)
    made = kind(int(region_id(file, function, f"user {name}", "call"), 16), descriptor.encode(), code)
    made.name = name
    return made


watch_workers()
watch_greenlets()
