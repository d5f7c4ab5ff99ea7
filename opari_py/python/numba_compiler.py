"""Measures the time in numba's compiler as a region of its own, so that it does not pass for the program's work."""

import threading

from numba.core import event

from opari_py.model.descriptor import Descriptor, region_id
from opari_py.model.roles import RegionRole
from opari_py.python import _probes

_NAME = "numba compiler"
_ID = int(region_id("", "", _NAME, 0), 16)
_DESCRIPTOR = Descriptor("compiler", _NAME, _NAME, "", "", 0, 0, role=RegionRole.COMPILER).encode()


class _Held(threading.local):
    times = 0


class _LockListener(event.Listener):  # type: ignore[misc]
    """numba holds its compiler's lock, many times over, while it compiles a function or loads one from its cache."""

    held = _Held()

    def on_start(self, _: object) -> None:
        self.held.times += 1
        if self.held.times == 1:
            _probes.enter(_ID, _DESCRIPTOR)

    def on_end(self, _: object) -> None:
        if self.held.times == 1:
            _probes.exit(_ID)
        # The lock may have been held when the listening began.
        self.held.times = max(self.held.times - 1, 0)


event.register("numba:compiler_lock", _LockListener())
