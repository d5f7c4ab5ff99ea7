"""Writes kernels as a source file, in C, C++ or either form of Fortran."""

import functools
import re
import textwrap
from typing import NamedTuple

from differential.factors import VARIABLES
from differential.kernels import SUBJECT, kernel_of

LANGUAGES = {".c": "c", ".cpp": "c++", ".cu": "c++", ".f90": "fortran", ".f": "fortran"}
_C_START = """\
#include <omp.h>
#define TWELVE 12
#ifdef __cplusplus
extern "C" {
#endif
void hit(int index), add(int sum, int amount), meet(void), leave(void);
int effect(int value);
int global = 12, own = 6;
#pragma omp threadprivate(own)
#ifdef __cplusplus
}
struct Counted {
    int value;
    Counted() : value(0) { add(7, 1); }
    Counted(const Counted &other) : value(other.value) { add(7, 100); }
    Counted &operator=(const Counted &other) { value = other.value; add(7, 10000); return *this; }
    ~Counted() { add(7, 1000000); }
};
#pragma omp declare reduction(+ : Counted : omp_out.value += omp_in.value)
#define KERNEL extern "C"
#else
#define KERNEL
#endif"""
_FORTRAN_START = """\
module shared_data
integer :: global = 12
integer :: own = 6
@threadprivate(own)
type holder
integer, allocatable :: parts(:)
end type
end module"""


class Program(NamedTuple):
    """`owners` has the kernel's number for each line, counted from 1; `subjects` has the lines of the subjects."""

    text: str
    owners: dict[int, int]
    subjects: dict[int, list[int]]


def program_of(cases, suffix):
    """`cases` are by number. Kernel N is the function `kernelN_`."""
    language = LANGUAGES[suffix]
    is_fortran = language == "fortran"
    start = _FORTRAN_START.replace("@", "!$omp ") if is_fortran else _C_START
    lines = [part for line in start.splitlines() for part in _laid_out(line, suffix)]
    owners, subjects = {}, {}
    for number, case in cases.items():
        own_lines, own_subjects = _kernel_text(number, case, suffix)
        subjects[number] = [len(lines) + line for line in own_subjects]
        owners |= dict.fromkeys(range(len(lines) + 1, len(lines) + len(own_lines) + 1), number)
        lines += own_lines
    return Program("\n".join(lines) + "\n", owners, subjects)


@functools.lru_cache(maxsize=2000)
def _kernel_text(number, case, suffix):
    """Its lines, and the numbers of those with its subject. A batch is written once for each way."""
    language = LANGUAGES[suffix]
    is_fortran = language == "fortran"
    lines, subjects = [], []
    for line in (_fortran_kernel if is_fortran else _c_kernel)(number, case, language):
        subjects += [len(lines) + 1] if line.startswith(SUBJECT) else []
        lines += _laid_out(re.sub("^@+", "!$omp " if is_fortran else "#pragma omp ", line), suffix)
    return lines, subjects


@functools.lru_cache(maxsize=2000)
def _laid_out(line, suffix):
    return _free(line) if suffix == ".f90" else _fixed(line) if suffix == ".f" else [line]


def _c_kernel(number, case, language):
    kernel, variable = kernel_of(case, language), VARIABLES[language][case.variable]
    storage = "static " if kernel.shares_variables else ""
    declarations = [f"{storage}int i, j, n, m = 3, sizes[3] = {{1, 2, 3}};", storage + variable.declaration]
    declarations += ["omp_depend_t dependence;"] if case.has("depobj") else []
    declarations += ["omp_interop_t handle;"] if case.has("interop") else []

    def function(heading, lines, has_variables):
        code = (_as_c(line.replace("routine", f"routine{number}"), variable) for line in lines)
        return [heading + " {", *(declarations if has_variables else []), *filter(None, code), "}"]

    routine = function(f"static void routine{number}(void)", kernel.routine, True) if kernel.routine else []
    return [*routine, *function(f"KERNEL void kernel{number}_(void)", kernel.main, not kernel.routine)]


def _as_c(line, variable):
    line = re.sub(r"\bV\b", variable.element, line).replace("LOOP", "for").replace("sizes(2) ", "sizes[1] ")
    if line.startswith("@"):
        return "" if line.startswith("@end ") else line.replace("sizes[1] ", "sizes(2) ")
    line = line.replace("sizes(2)", "sizes[1]")
    if loop := re.fullmatch(r"do (\w) = ([^,]+), ([^,]+)(?:, -(\w+))?", line):
        counter, first, last, down = loop.groups()
        goes_on = f"{counter} >= {last}; {counter} -= {down}" if down else f"{counter} <= {last}; {counter}++"
        return f"for ({counter} = {first}; {goes_on}) {{"
    return "}" if line == "end do" else line if line[-1] in "{}" else line.replace("call ", "") + ";"


def _fortran_kernel(number, case, language):
    kernel, variable = kernel_of(case, language), VARIABLES[language][case.variable]
    declarations = [
        "integer, parameter :: twelve = 12",
        "integer, external :: effect, omp_get_max_threads, omp_get_thread_num",
        "integer :: i, j, m, n, sizes(3)",
        *variable.declaration.split("; "),
        *(["integer(omp_depend_kind) :: dependence"] if case.has("depobj") else []),
        *(["integer(omp_interop_kind) :: handle"] if case.has("interop") else []),
        *(["save :: i, j, m, n, sizes, v"] if kernel.shares_variables else []),
        *(["integer :: times_j", "times_j(m) = m * j"] if case.clauses == "statement function" else []),
    ]
    # Reading omp_lib is most of a compiler's work on a kernel.
    kinds = ["use omp_lib_kinds"] if case.has("depobj", "interop") else []

    def subroutine(name, lines, has_variables):
        code = (line.replace("routine", f"routine{number}") for line in lines if line not in "{}")
        code = (re.sub(r"\bV\b", variable.element, line).replace("LOOP", "do") for line in code)
        code = (part for line in code for part in (["m = 3", "sizes = 1", line] if line == "n = 12" else [line]))
        specification = [*kinds, "use shared_data", "implicit none", *declarations] if has_variables else []
        return [f"recursive subroutine {name}{number}()", *specification, *code, "end subroutine"]

    routine = subroutine("routine", kernel.routine, True) if kernel.routine else []
    return [*routine, *subroutine("kernel", kernel.main, not kernel.routine)]


def _free(line):
    sentinel = "!$omp " if line.startswith("!$omp") else ""
    parts = textwrap.wrap(line.removeprefix(sentinel), 80, break_long_words=False, break_on_hyphens=False)
    return [f"{sentinel}{part}{' &' * (number < len(parts))}" for number, part in enumerate(parts, 1)]


def _fixed(line):
    sentinel = "C$OMP" if line.startswith("!$omp") else " " * 5
    parts = textwrap.wrap(line.removeprefix("!$omp ").upper(), 60, break_long_words=False, break_on_hyphens=False)
    return [f"{sentinel}{'& ' if number else ' '}{part}" for number, part in enumerate(parts)]
