from opari_py.python import probes as _opari_py  # opari-py
@_opari_py.suspendable  # opari-py
def squares(count):
    _opari_py.enter(0xe9d9a8ec9917, "openmp|for|for|squares|script.py|2|4|")  # opari-py
    try:  # opari-py
        # omp for
        for number in range(count):
            yield number * number
    finally:  # opari-py
        _opari_py.exit(0xe9d9a8ec9917)  # opari-py


def total(count):
    result = 0
    _opari_py.enter(0xaa7cd89b87e6, "openmp|parallel for|parallel for|total|script.py|9|11|")  # opari-py
    try:  # opari-py
        # pragma omp parallel for
        for square in squares(count):
            result += square
    finally:  # opari-py
        _opari_py.exit(0xaa7cd89b87e6)  # opari-py
    _opari_py.count(0x2a6435fb9cdb, "openmp|barrier|barrier|total|script.py|12|12|count")  # opari-py
    # omp barrier
    return result


_opari_py.enter(0xb4ccfa010230, "user|user|main|<module>|script.py|16|18|")  # opari-py
try:  # opari-py
    # pomp inst begin(main)
    print(total(5))
    # pomp inst end(main)
finally:  # opari-py
    _opari_py.exit(0xb4ccfa010230)  # opari-py
