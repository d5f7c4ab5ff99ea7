"""Prints the nanoseconds for a call of a function that is one region."""

import statistics
import sys
import time

TRIPS = 5000
BATCHES = 21


def work():
    # pomp inst begin(empty)
    pass
    # pomp inst end(empty)


def loop(trips):
    start = time.perf_counter_ns()
    for _ in range(trips):
        work()
    return (time.perf_counter_ns() - start) / trips


if "viztracer" in sys.argv:
    from viztracer import VizTracer

    VizTracer(verbose=0).start()
print(statistics.median(loop(TRIPS) for _ in range(BATCHES)))
