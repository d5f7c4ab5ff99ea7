"""Loops that only wait for another thread, as their machine code shows. Only x86-64's is understood."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from opari_py.measurement.symbols import Code, ask, by_unchanged_module

# A loop that spins is no longer than this many bytes on either side of a sample in it.
_REACH = 48
_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(?:lock )?(\w+) *([^#<\n]*)", re.MULTILINE)
_CHANGE_NOTHING = re.compile(r"j\w+|cmp[bwlq]?|test[bwlq]?|u?comis[sd]|pause|nop\w*|[lms]fence")
# What a lock's fast path does again and again, always to the same word.
_TRY_A_LOCK = re.compile(r"xchg[bwlq]?|cmpxchg[bwlq]?")
_LOADS = re.compile(r"mov\w*")


@dataclass(frozen=True, slots=True)
class _Instruction:
    address: int
    name: str
    operands: str

    @property
    def target(self) -> int | None:
        is_direct_jump = self.name.startswith("j") and re.fullmatch(r"(?:0x)?[0-9a-f]+", self.operands)
        return int(self.operands, 16) if is_direct_jump else None


def spinning(codes: Iterable[Code]) -> set[Code]:
    """Those that lie in a loop which reads memory again and again, and computes nothing."""
    return {
        code
        for module, in_module in by_unchanged_module(codes)
        for code in in_module
        if _spins(_loop_around(module, code.offset))
    }


def _disassembled(module: str, start: int, stop: int) -> list[_Instruction]:
    span = [f"--start-address={start:#x}", f"--stop-address={stop:#x}"]
    listing = ask(("objdump",), ["-d", "--no-show-raw-insn", *span, module])
    return [_Instruction(int(at, 16), name, rest.strip()) for at, name, rest in _INSTRUCTION.findall(listing)]


def _loop_around(module: str, offset: int) -> list[_Instruction]:
    """Instructions vary in length, so they can be read only from a known start: the sample, or a jump's target."""
    for each in _disassembled(module, offset, offset + _REACH):
        if each.target is not None and offset - _REACH <= each.target <= offset:
            return [one for one in _disassembled(module, each.target, each.address + 8) if one.address <= each.address]
    return []


def _register(name: str) -> str:
    """One name for all widths: `ax` for `%rax`, `%eax` and `%al`, and `r8` for `%r8d`."""
    return re.sub(r"^%(?:(r\d+)[dwb]?|[re]?([a-d])[xlh]|[re]?(si|di|bp|sp)l?)$", r"\1\2\3", name)


def _spins(loop: list[_Instruction]) -> bool:
    addresses = [
        operand for each in loop if not each.name.startswith("nop") for operand in re.findall(r"\(.*?\)", each.operands)
    ]
    pointing = {_register(name) for address in addresses for name in re.findall(r"%\w+", address)}

    def makes_no_progress(each: _Instruction) -> bool:
        written = each.operands.rpartition(",")[2]
        if _LOADS.fullmatch(each.name) or (each.name == "xor" and each.operands == f"{written},{written}"):
            # A load into a register that addresses memory walks a list.
            return written.startswith("%") and _register(written) not in pointing
        is_flush = each.name.startswith("or") and each.operands == "$0x0,(%rsp)"
        return is_flush or bool(_CHANGE_NOTHING.fullmatch(each.name) or _TRY_A_LOCK.fullmatch(each.name))

    return bool(addresses) and all(map(makes_no_progress, loop))
