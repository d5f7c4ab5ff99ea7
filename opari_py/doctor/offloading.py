"""OpenMP's target directives: which devices there are, and what is learnt from them."""

import os
from collections.abc import Iterator

from opari_py.analysis.devices import by_device
from opari_py.doctor.bench import Bench, Check, Trial
from opari_py.measurement.devices import devices_of
from opari_py.measurement.model import Run
from opari_py.toolchain.command import Command

# What the trial maps each way.
_BYTES = 8000
_GET_DEVICE = (
    "give the compiler's offloading flags after its name, such as --offload-arch=sm_90; "
    "Debian's clang-N needs clang-tools-N for them"
)
_GET_OMPT = "use LLVM (Debian: clang-19 clang-tools-19 libomp-19-dev), whose library reports kernels and copies"
_NAME_IS_MISSING = "LLVM's offloading library opens 'libomp.so', and the loader's path has no file of that name"
_TIMINGS = {
    "blocking": ("each launch and copy is timed on the host, since it runs before the call returns", ""),
    "waited": (
        "a directive that has both kernels and copies, or nowait, gets no times",
        "on NVIDIA, run with CUDA_LAUNCH_BLOCKING=1; on AMD, use ROCm's compiler, whose library traces",
    ),
}


def examine(bench: Bench) -> Iterator[Check]:
    if bench.openmp_flags is None:
        return
    outcome = _offload(bench, bench.openmp_flags)
    if outcome.run is None:
        yield Check("Offloading", False, f"a target directive does not build or run: {outcome.complaint}", _GET_DEVICE)
    elif device := next(iter(devices_of(outcome.run.processes[0]).values()), None):
        yield _figures(outcome.run, f"to '{device.type}' with {' '.join(outcome.flags)}")
        found, remedy = _TIMINGS.get(device.timing, ("kernels and copies are timed by the device", ""))
        yield Check("Device tracing", device.timing == "traced", found, remedy)
        if _lacks_library_name(bench):
            found = f"{_NAME_IS_MISSING}; opari-py supplies the name"
            yield Check("OMPT for devices", True, found, f"for other tools, {_name_remedy(bench)}")
    else:
        has_device = outcome.said("devices") != ["0"]
        found = "no device reports its work" if has_device else "no device"
        remedy = _GET_DEVICE if bench.is_llvm and not has_device else _GET_OMPT
        if has_device and _lacks_library_name(bench):
            found, remedy = f"{found}: {_NAME_IS_MISSING}", _name_remedy(bench)
        yield Check("Offloading", False, f"{found}; target directives are timed from the host", remedy)
        yield Check("Device tracing", False, "none")


def _lacks_library_name(bench: Bench) -> bool:
    """LLVM's own builds call the library libomp.so, so that the name is known once the program has loaded it."""
    link = bench.library_folder / "libomp.so"
    is_renamed = bench.is_llvm and link.exists() and link.resolve().name != link.name
    return is_renamed and not bench.can_load(link.name)


def _name_remedy(bench: Bench) -> str:
    return f"put {bench.library_folder} on LD_LIBRARY_PATH"


def _offload(bench: Bench, openmp: tuple[str, ...]) -> Trial:
    """With the user's flags; else to a GPU if there is one, or to the host as a device."""
    choices: list[tuple[str, ...]] = []
    if bench.is_llvm and not Command(bench.compiler).offloads:
        triples = (f"{os.uname().machine}-{vendor}-linux-gnu" for vendor in ("pc", "unknown"))
        choices = [("--offload-arch=native",), *((f"-fopenmp-targets={triple}",) for triple in triples)]
    elif "-mp=ompt" in openmp:
        choices = [("-mp=gpu",)]
    libraries = bench.library_flags if bench.is_llvm else ()
    flags = (tuple(dict.fromkeys((*openmp, *choice, *libraries))) for choice in (*choices, ()))
    return bench.first_that_works("target", flags)


def _figures(run: Run, where: str) -> Check:
    figures = {name: amount for row in by_device(run) for name, amount in row.figures.items()}
    moved = (figures.get("bytes_to_device"), figures.get("bytes_from_device"))
    if None in moved:
        return Check("Offloading", True, f"{where}; copies are not reported")
    exact = "bytes are exact" if moved == (_BYTES, _BYTES) else f"{_BYTES} bytes each way were reported as {moved}"
    return Check("Offloading", True, f"{where}; {exact}")
