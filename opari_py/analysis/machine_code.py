"""The instructions around a sample, as objdump prints them. Only x86-64's are understood."""

import re
from dataclasses import dataclass
from functools import lru_cache

from opari_py.measurement.symbols import ask

_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(?:lock )?(\w+) *([^#<\n]*)(?:# (?:0x)?([0-9a-f]+))?", re.MULTILINE)
_MEMORY = re.compile(r"(?<![:\w-])(-?0x[0-9a-f]+)?\((%\w+)?(?:,(%\w+),(\d))?\)")
_ONLY_READ = re.compile(
    r"j\w+|call\w*|push\w*|cmp[bwlq]?|test[bwlq]?|v?u?comis[sd]|bt[wlq]?|i?div[bwlq]?|prefetch\w*|f\w+"
)
_LONGEST_INSTRUCTION = 15
# In the order of a sample's registers.
REGISTERS = ("a", "b", "c", "d", "si", "di", "bp", "sp", *(f"r{number}" for number in range(8, 16)))


def register(name: str) -> str:
    """One name for all widths: `a` for `%rax`, `%eax` and `%al`, and `r8` for `%r8d`."""
    return re.sub(r"^%(?:(r\d+)[dwb]?|[re]?([a-d])[xlh]|[re]?(si|di|bp|sp)l?)$", r"\1\2\3", name)


@dataclass(frozen=True, slots=True)
class Access:
    """An operand in memory, at the displacement plus each register times its factor.

    Without a register it is a global variable, and the displacement is its offset in the module.
    """

    displacement: int
    terms: tuple[tuple[str, int], ...]
    is_written: bool

    @property
    def registers(self) -> set[str]:
        return {name for name, _ in self.terms}

    def address(self, values: tuple[int, ...]) -> int:
        return (self.displacement + sum(values[REGISTERS.index(name)] * factor for name, factor in self.terms)) % 2**64


@dataclass(frozen=True, slots=True)
class Instruction:
    """`meant` is the address that objdump has worked out for an operand."""

    address: int
    name: str
    operands: str
    meant: int | None

    @property
    def target(self) -> int | None:
        is_direct_jump = self.name.startswith("j") and re.fullmatch(r"(?:0x)?[0-9a-f]+", self.operands)
        return int(self.operands, 16) if is_direct_jump else None

    @property
    def changed(self) -> set[str]:
        """The register that it names as its result, and those that it changes without naming them."""
        if self.name.startswith(("call", "ret")):
            return set(REGISTERS)
        if re.fullmatch(r"i?div\w?|mul\w?|c[lqwb]t[odlwq]|cmpxchg\w*", self.name) or (
            self.name.startswith("imul") and "," not in self.operands
        ):
            return {"a", "d"}
        names = self.operands.split(",") if self.name.startswith(("xchg", "xadd")) else self.operands.split(",")[-1:]
        return (
            set()
            if _ONLY_READ.fullmatch(self.name)
            else {register(name) for name in names if re.fullmatch(r"%\w+", name)}
        )

    @property
    def access(self) -> Access | None:
        """None too for one that a sample's registers do not show, such as a gather or a thread-local variable."""
        found = None if self.name.startswith(("lea", "nop")) else _MEMORY.search(self.operands)
        if not found:
            return None
        is_written = found.end() == len(self.operands) and not _ONLY_READ.fullmatch(self.name)
        if found[2] == "%rip":
            return None if self.meant is None else Access(self.meant, (), is_written)
        terms = tuple((register(name), int(factor)) for name, factor in ((found[2], 1), (found[3], found[4])) if name)
        return (
            Access(int(found[1] or "0", 16), terms, is_written) if all(name in REGISTERS for name, _ in terms) else None
        )


@lru_cache(maxsize=1024)
def disassembled(module: str, start: int, length: int) -> tuple[Instruction, ...]:
    """Instructions vary in length, so `start` must be that of one: a sample, or a jump's target."""
    span = [f"--start-address={start:#x}", f"--stop-address={start + length + _LONGEST_INSTRUCTION:#x}"]
    listing = ask(("objdump",), ["-d", "--no-show-raw-insn", *span, module])
    return tuple(
        Instruction(int(at, 16), name, operands.strip(), int(meant, 16) if meant else None)
        for at, name, operands, meant in _INSTRUCTION.findall(listing)
        if int(at, 16) <= start + length
    )


def loop_around(module: str, offset: int, reach: int) -> tuple[Instruction, ...]:
    """The innermost loop that holds the offset, if it ends within `reach` bytes on either side."""
    for each in disassembled(module, offset, reach):
        if each.target is not None and offset - reach <= each.target <= offset:
            return disassembled(module, each.target, each.address - each.target)
    return ()
