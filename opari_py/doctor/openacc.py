"""OpenACC, and the events of its profiling interface."""

from collections.abc import Iterator

from opari_py.doctor.bench import Bench, Check

_GET_OPENACC = "use GCC or NVIDIA's HPC SDK"


def examine(bench: Bench) -> Iterator[Check]:
    listener = bench.build_listener("openacc_listener.o", "-c")
    outcome = bench.first_that_works("openacc", ((flag, listener) for flag in ("-fopenacc", "-acc", "-hacc")))
    if not (outcome.run and outcome.said("version")):
        yield Check("OpenACC", False, "not supported", _GET_OPENACC)
        return
    yield Check("OpenACC", True, f"version {outcome.said('version')[0]} with {outcome.flags[0]}; probes work")
    events = list(dict.fromkeys(outcome.said("event")))
    remedy = "" if "enqueue_download" in events else "for bytes and transfer times, use NVIDIA's HPC SDK on a GPU"
    yield Check("OpenACC events", bool(events), ", ".join(events) or "none; directives are timed from the host", remedy)
