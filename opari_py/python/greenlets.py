"""Keeps apart the regions of greenlets, as gevent and eventlet use them.

A greenlet is switched out in any call, where no probe sees it. Its regions close then, and open again with it. Those of
a thread's main greenlet stay open, and hold the others'.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

from opari_py.python import _probes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any


class _Tracer:
    """For one thread. It passes each switch on to the tracer that the program had set."""

    def __init__(self, earlier: Any) -> None:
        import weakref

        self.earlier = earlier
        # A greenlet's own journal, and that of the generator in which it was switched out, if it was in one.
        self.journals: weakref.WeakKeyDictionary[Any, list[_probes.Journal]] = weakref.WeakKeyDictionary()
        self.of_main: _probes.Journal | None = None

    def __call__(self, event: str, switch: tuple[Any, Any]) -> None:
        origin, target = switch
        if journals := self.journals.get(origin):
            own, innermost = journals[0], _current_journal()
            journals[1:] = [] if innermost is own or innermost is None else [innermost]
            if journals[1:]:
                _probes.suspend(own)
            _probes.suspend(self.of_main)
        if target.parent is not None:
            self.of_main = _current_journal()
            for journal in self.journals.setdefault(target, [[]]):
                _probes.resume(journal)
        if self.earlier:
            self.earlier(event, switch)


def _current_journal() -> _probes.Journal | None:
    current = _probes.resume([])
    _probes.suspend(current)
    return current


def _follow(greenlet: Any) -> None:
    if hasattr(greenlet, "settrace"):
        greenlet.settrace(_Tracer(greenlet.gettrace()))


class _FollowingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _follow(module)


class _GreenletFinder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "greenlet" else None
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _FollowingLoader(spec.loader.name, spec.loader.path)
        return spec


_watchers: list[_GreenletFinder] = []


def watch_greenlets() -> None:
    """Follows the switches of the thread that imports `greenlet`, or of this one if that has been done."""
    if _watchers:
        return
    _watchers.append(_GreenletFinder())
    if greenlet := sys.modules.get("greenlet"):
        _follow(greenlet)
    else:
        sys.meta_path.insert(sys.meta_path.index(PathFinder) if PathFinder in sys.meta_path else 0, *_watchers)
