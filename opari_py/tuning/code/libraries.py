"""What is known of the functions that a project calls and does not define."""

import re

_MATHS = (
    "a?(?:sin|cos|tan)h?|atan2|exp|exp2|expm1|log|log2|log10|log1p|pow|sqrt|cbrt|hypot|abs|floor|ceil|round|lround|"
    "trunc|rint|mod|min|max|fma|erfc?|[lt]gamma|copysign|isnan|isinf|isfinite"
)
_OF_FORTRAN = (
    "int|nint|real|dble|float|cmplx|dcmplx|conjg|aimag|merge|sign|modulo|ceiling|sum|product|dot_product|maxval|minval|"
    "size|lbound|ubound|huge|tiny|epsilon|kind|iand|ior|ieor|ishft|shift[lr]|btest|min0|max0|[ad](?:min|max)1|any|all|"
    "count|norm2|matmul|transpose|maxloc|minloc|reshape|spread|dim|aint|anint|iabs|isign|dsign|alog|alog10|ibits|popcnt"
)
SLEEPS = re.compile(r"u?sleep|(?:clock_)?nanosleep|sleep_for|sleep_until|thrd_sleep|sched_yield")
CONSTANTS = re.compile(r"NULL|nullptr|CLOCK_(?:MONOTONIC|REALTIME)\w*|CLOCK_\w+_CPUTIME_ID|TIMER_ABSTIME")
# These change nothing that the program can see. Sleeping and reading a clock are among them.
WITHOUT_EFFECT = re.compile(
    rf"[fdl]?(?:{_MATHS})[fl]?|llabs|{_OF_FORTRAN}|{SLEEPS.pattern}|omp_get_wtime|omp_get_max_threads|clock|"
    r"U?INT\d+_C|now|(?:milli|micro|nano)?seconds|"
    r"strlen|strn?cmp|memcmp|malloc|calloc|alloca|assert|static_cast|__builtin_(?:popcount|clz|ctz|expect)\w*"
)
GIVES_FRACTION = re.compile(
    r"[fd]?(?:a?(?:sin|cos|tan)h?|atan2|exp\w*|log\w*|pow|sqrt|cbrt|hypot|erfc?)[fl]?|f(?:abs|mod|min|max|ma)[fl]?|"
    r"real|dble|float|double|norm2|matmul|transpose|reshape|spread|dim|dsign|alog(?:10)?|dabs|[ad](?:min|max)1"
)
# By name, the one argument that they write through.
WRITES_ARGUMENT = {
    **dict.fromkeys(("memset", "memcpy", "memmove", "strcpy", "sprintf", "snprintf", "rand_r", "free"), 0),
    **dict.fromkeys(("gettimeofday", "system_clock", "cpu_time"), 0),
    "clock_gettime": 1,
}
# By name, the arguments that they read through.
READS_ARGUMENTS = {
    **dict.fromkeys(("memcpy", "memmove", "strcpy"), (1,)),
    **dict.fromkeys(("memcmp", "strcmp", "strncmp", "strlen"), (0, 1)),
}
PRINTS = frozenset(("printf", "fprintf", "puts", "fputs", "putchar", "fflush"))
# The member functions of containers that only look.
LOOKS = frozenset(("size", "empty", "length", "c_str", "front", "back", "count", "at"))
ALLOCATES = re.compile(r"(?:\([^()]*\))?(?:(?:std::)?(?:malloc|calloc|aligned_alloc)\(|new )|(?:NULL|nullptr|0)$")
_SIZE = r"sizeof(?:\([^()]*\)| ?\*?\w+)"
ALLOCATED_LENGTH = re.compile(
    rf"(?:\([^()]*\))?(?:std::)?(?:calloc\((?P<count>\w+),{_SIZE}|malloc\((?:(?P<before>\w+)\*{_SIZE}|{_SIZE}\*(?P<after>\w+)))\)"
    r"|new [\w: ]+\[(?P<elements>\w+)\](?:\(\)|\{\})?"
)
# These give each thread an answer of its own.
HAS_STATE_BY_THREAD = frozenset(("get_id", "random_number"))
# What tells one thread from another, or one size of team from another.
KNOWS_THREAD = re.compile(
    r"omp_get_(?:thread_num|num_threads|team_size|ancestor_thread_num|place_num|active_level)|omp_in_parallel|"
    r"pthread_(?:self|getspecific)|sched_getcpu|gettid"
)
