"""Tells from a chain of calls which of them a person would call the caller."""

import os
import re
from dataclasses import dataclass, field
from itertools import takewhile

from opari_py.measurement.frame_names import Spot
from opari_py.measurement.model import Region

# As GCC's and LLVM's tools spell one.
_LAMBDA = r"\{lambda\(|<lambda\(|'lambda\d*'|\$_\d|\(lambda at "
_LAMBDA_ARGUMENT = re.compile(rf"<.*(?:{_LAMBDA})")
_LAMBDA_OWNER = re.compile(rf"(\w+)(?:\([^()]*\)(?: const)?)?::(?:{_LAMBDA})")
_LIBRARY_FUNCTION = re.compile(r"(?:Kokkos|RAJA|std|__gnu_cxx|thrust)::")
_LIBRARY_FILE = re.compile(r"(?:^|/)(?:Kokkos_\w+\.hpp$|RAJA/|include/c\+\+/|mpicxx\.h$|ompi/mpi/cxx/)")
_MPI_BINDING = re.compile(r"(?:MPI::|p?mpir?_)", re.IGNORECASE)
_OPERATOR = re.compile(r"operator\s*(?:\(\)|[<>=\-]+| \w+)")
# The runtime's own, between the OpenMP library and the code that a team runs.
_HOOKS = ("serve_gnu_team", "serve_llvm_team", "run_gnu_iterations")
_MAIN_PROGRAM = "main program"


@dataclass(frozen=True, slots=True)
class Reach:
    """How a region was reached. An empty text or a line of 0 is not known.

    `function`, `file` and `line` are the call's. `instance` is the region's own function, if that is a template's.
    `address` stands in for the line in a module without debug information.
    """

    label: str = ""
    function: str = ""
    file: str = ""
    line: int = 0
    instance: str = ""
    address: str = ""
    module: str = field(default="", compare=False)

    @property
    def name(self) -> str:
        return self.label or self.function

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.address

    def __str__(self) -> str:
        name = f"'{self.label}'" if self.label else self.function
        return f"{name} at {self.place}" if name and self.place else name or self.place


def reach_of(region: Region, label: str, chain: list[tuple[Spot, int]], body: str) -> Reach:
    """`chain` has each spot with its offset in its module, from the region outwards.

    `body` is the function after which the compiler named a team's block. That name outlasts inlining.
    """
    own, is_inlined = "", False
    chain = list(takewhile(lambda each: each[0].function not in _HOOKS, chain))
    if region.group == "mpi":
        chain = [each for each in chain if "/mpi4py/" not in each[0].module]
        chain = [each for each in chain if not _MPI_BINDING.match(_without_signature(each[0].function))] or chain
    elif chain and _is_own_function(chain[0][0], region):
        own, chain = chain[0][0].function, chain[1:]
    elif _is_own_function(Spot(function=body), region):
        own, is_inlined = body, True
    # The `main` above a Fortran program is the compiler's.
    if own == _MAIN_PROGRAM:
        chain = []
    instance = _without_signature(own) if "<" in _OPERATOR.sub("", _without_signature(own)) else ""
    callers = [each for each in chain if not _passes_kernel_on(each[0])]
    owner = _LAMBDA_OWNER.search(instance)
    if not callers and (owner or label or not chain):
        return Reach(label, owner[1] if owner else "", instance=instance)
    spot, offset = callers[0] if callers else chain[-1]
    address = "" if spot.line or label else f"{os.path.basename(spot.module)}+{offset:#x}"
    function = _without_signature(spot.function)
    # The function that wrote the lambda may have been inlined as well.
    function = owner[1] if owner and is_inlined else function
    if region.file.lower().rpartition(".")[2].startswith("f") and region.group != "mpi":
        function = function.removesuffix("_")
    return Reach(label, function, spot.file if spot.line else "", spot.line, instance, address, spot.module)


def _is_own_function(spot: Spot, region: Region) -> bool:
    """Without debug information, a function that was inlined leaves no trace, and its caller comes first."""
    if spot.line or not spot.function or not region.function or spot.function == _MAIN_PROGRAM:
        return True
    written = _without_brackets(region.function).lower().rpartition("::")[2].rpartition(".")[2]
    linked = _without_brackets(_without_signature(spot.function)).lower()
    return any(part in (written, f"{written}_") for part in re.split(r"::|\.", linked))


def _passes_kernel_on(spot: Spot) -> bool:
    """A layer of a library, or a template that is instantiated for a lambda, says less than its caller."""
    name = _without_signature(spot.function)
    is_instance = _LAMBDA_ARGUMENT.search(name) and name.endswith(">") and not name.endswith("operator()>")
    return bool(is_instance or _LIBRARY_FUNCTION.match(name) or _LIBRARY_FILE.search(spot.file))


def _depths(name: str) -> list[int]:
    """How many brackets are around each letter. A bracket counts as inside itself."""
    depth, depths = 0, []
    for letter in _OPERATOR.sub(lambda found: "o" * len(found[0]), name):
        depth += letter in "<({["
        depths.append(depth)
        depth -= letter in ">)}]"
    return depths


def _without_brackets(name: str) -> str:
    return "".join(letter for letter, depth in zip(name, _depths(name), strict=True) if depth <= 0)


def _without_signature(function: str) -> str:
    """`void ns::step<float>(int) const` is `ns::step<float>`."""
    name = function.replace("(anonymous namespace)::", "")
    depths = _depths(name)
    opening = [at for at, letter in enumerate(name) if letter == "(" and depths[at] == 1]
    if not opening or "::" in _without_brackets(name[opening[-1] :]):
        return name
    name = name[: opening[-1]]
    masked = _OPERATOR.sub(lambda found: "o" * len(found[0]), name.replace(" const::", "_const::"))
    blanks = [at for at, letter in enumerate(masked) if letter == " " and not depths[at]]
    return name[blanks[-1] + 1 :] if blanks else name
