"""Four threads pass the same regions at once. At the end it prints whether the GIL is on."""

import sys
import threading

import opari_py

THREADS, ROUNDS = 4, 5000
together = threading.Barrier(THREADS)


def work():
    together.wait()
    for _ in range(ROUNDS):
        # pragma omp parallel for
        for _ in range(2):
            with opari_py.region("inner"):
                pass


threads = [threading.Thread(target=work) for _ in range(THREADS)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(sys._is_gil_enabled() if sys.version_info >= (3, 13) else True)
