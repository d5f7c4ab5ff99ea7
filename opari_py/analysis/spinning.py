"""Loops that only wait for another thread, as their machine code shows."""

import re
from collections.abc import Iterable

from opari_py.analysis.machine_code import Instruction, loop_around
from opari_py.measurement.symbols import Code, by_unchanged_module

# A loop that spins is no longer than this many bytes on either side of a sample in it.
_REACH = 48
_CHANGE_NOTHING = re.compile(r"j\w+|cmp[bwlq]?|test[bwlq]?|u?comis[sd]|pause|nop\w*|[lms]fence")
# What a lock's fast path does again and again, always to the same word.
_TRY_A_LOCK = re.compile(r"xchg[bwlq]?|cmpxchg[bwlq]?")


def spinning(codes: Iterable[Code]) -> set[Code]:
    """Those that lie in a loop which reads memory again and again, and computes nothing."""
    return {
        code
        for module, in_module in by_unchanged_module(codes)
        for code in in_module
        if _spins(loop_around(module, code.offset, _REACH))
    }


def _spins(loop: tuple[Instruction, ...]) -> bool:
    accesses = [access for each in loop if (access := each.access)]
    pointing = {name for access in accesses for name in access.registers}

    def makes_no_progress(each: Instruction) -> bool:
        if each.name.startswith("mov") or (each.name == "xor" and len(set(each.operands.split(","))) == 1):
            # A load into a register that addresses memory walks a list.
            return bool(each.changed) and not each.changed & pointing
        is_flush = each.name.startswith("or") and each.operands == "$0x0,(%rsp)"
        return is_flush or bool(_CHANGE_NOTHING.fullmatch(each.name) or _TRY_A_LOCK.fullmatch(each.name))

    return bool(accesses) and all(map(makes_no_progress, loop))
