"""What the wrapper must know about the options of all compilers. families.py has what differs among them."""

# fmt: off
# The linker's words for a partial link. It takes a long option with one dash or two, and any unambiguous start of it.
PARTIAL_LINK = r"-r|-i|--?Ur|--?relo(c(a(t(a(b(le?)?)?)?)?)?)?"
# Questions to a compiler, or to MPI's script around it.
ONLY_ASKS = frozenset((
    "--version", "--help", "-show", "-showme", "--showme", "-compile_info", "-link_info", "-compile-info", "-link-info",
))
LINKED_SUFFIXES = (".o", ".a", ".so", ".s", ".S")

WRITES_DEPENDENCIES = (
    "-MD", "-MMD", "-Wp,-MD", "-Wp,-MMD", "-gen-dep", "--generate-dependencies-with", "--generate-nonsystem-dep",
)
DEPENDENCY_PREFIXES = (*WRITES_DEPENDENCIES, "-MF", "-MT", "-MQ", "-MP", "-MG", "-Wp,-M", "--dependency-")
NO_DEFAULT_LIBRARIES = frozenset(("-nostdlib", "-nodefaultlibs", "-nolibc"))
OPTIMISES_AT_LINK = ("-flto", "-ipo")
WARNINGS_ARE_ERRORS = ("-Werror", "-pedantic-errors")
NOT_IN_SUMMARY = ("-o", "--output", "-I", "-i", "-J", "-L", "-l", "-M", "-W", "-module")

# Programs that stand before the compiler and take its command line.
LAUNCHERS = frozenset(("ccache", "sccache", "distcc", "icecc", "buildcache"))

# The language of an input, by suffix and by -x, as the names of -x.
C_LANGUAGES = {
    "c": "cpp-output", "c++": "c++-cpp-output", "cpp-output": "cpp-output", "c++-cpp-output": "c++-cpp-output",
    "cuda": None, "cu": None, "hip": None, "c++-module": None,
}
FORTRAN_LANGUAGES = {"f77": "f77", "f77-cpp-input": "f77", "f95": "f95", "f95-cpp-input": "f95"}
SUFFIXES = {
    suffix: language
    for language, suffixes in {
        "c": ".c", "c++": ".cc .cp .cpp .cxx .c++ .C .CPP", "cpp-output": ".i", "c++-cpp-output": ".ii",
        "cuda": ".cu", "hip": ".hip", "c++-module": ".cppm .ccm .cxxm .c++m",
        "f77": ".f .for .ftn .f77", "f77-cpp-input": ".F .FOR .FTN .F77 .fpp .FPP",
        "f95": ".f90 .f95 .f03 .f08 .f18", "f95-cpp-input": ".F90 .F95 .F03 .F08 .F18",
        "c-header": ".h .hh .hp .hpp .hxx .h++ .H .HPP .tcc",
    }.items()
    for suffix in suffixes.split()
}
# fmt: on
