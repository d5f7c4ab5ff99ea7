"""What the wrapper must know about compiler options. Any option that is not here is passed on unread."""

# fmt: off
TAKES_VALUE = frozenset((
    "-o", "-x", "-I", "-D", "-U", "-L", "-l", "-J", "-A", "-B", "-F", "-T", "-e", "-u", "-z",
    "-MF", "-MT", "-MQ", "-MJ",
    "-include", "-include-pch", "-imacros", "-isystem", "-iquote", "-idirafter", "-iprefix", "-iwithprefix",
    "-iwithprefixbefore", "-isysroot", "-imultilib", "-cxx-isystem", "-ivfsoverlay",
    "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xclang", "-Xflang", "-Xopenmp-target", "-Xarch_device",
    "-Xarch_host", "-Xcuda-ptxas", "-Xoffload-linker", "-Xcompiler", "-mllvm", "-mmlir",
    "--param", "--sysroot", "--output", "--config", "-specs", "-target", "-arch", "-framework", "-rpath", "-wrapper",
    "-aux-info", "-dumpbase", "-dumpbase-ext", "-dumpdir", "-module", "-module-dir", "-fintrinsic-modules-path",
    "--serialize-diagnostics", "-ccbin", "--for-linker",
))

# The linker's words for a partial link. It takes a long option with one dash or two, and any unambiguous start of it.
PARTIAL_LINK = r"-r|-i|--?Ur|--?relo(c(a(t(a(b(le?)?)?)?)?)?)?"
STOPS_BEFORE_LINKING = frozenset(("-c", "-S", "--compile", "--assemble", "-dc"))
# The call makes no code, so it has no need of probes.
MAKES_NO_CODE = frozenset((
    "-E", "-M", "-MM", "-###", "-fsyntax-only", "--preprocess", "--precompile", "--analyze", "--version", "--help",
    "-show", "-showme", "--showme", "-compile_info", "-link_info", "-compile-info", "-link-info",
))

WRITES_DEPENDENCIES = ("-MD", "-MMD", "-Wp,-MD", "-Wp,-MMD")
DEPENDENCY_PREFIXES = (*WRITES_DEPENDENCIES, "-MF", "-MT", "-MQ", "-MP", "-MG", "-Wp,-M")
# These would make a preprocessing run drop its line markers, or write files of its own.
NOT_FOR_PREPROCESSING = ("-save-temps", "--save-temps", "-MJ", "-ftime-trace", "-fdirectives-only")
NOT_FOR_PREPROCESSING_EXACTLY = frozenset(("-P", "-Wp,-P", "-C", "-CC", "-v"))
# With these the compiler must see the source itself: it compiles it once per device, or reads it in its own way.
NEEDS_RAW_SOURCE = (
    "-fopenmp-targets", "--offload-arch", "-finput-charset", "-fmodule", "-include-pch", "-traditional",
    "-frewrite-", "-mp", "-acc", "-qopenmp", "-fiopenmp", "-fsycl",
)
NEEDS_RAW_SOURCE_EXCEPT = ("-mpc", "-mpopcnt", "-mpower", "-mprefer", "-mpku", "-mprfchw")
# The program may give work to a device. -mp alone is NVIDIA's host OpenMP.
OFFLOADS = ("-fopenmp-targets", "--offload-", "-lomptarget", "-mp=", "-fopenacc", "-acc", "-hacc")
NO_DEFAULT_LIBRARIES = frozenset(("-nostdlib", "-nodefaultlibs", "-nolibc"))
WARNINGS_ARE_ERRORS = ("-Werror", "-pedantic-errors")
NOT_IN_SUMMARY = ("-o", "--output", "-I", "-i", "-J", "-L", "-l", "-M", "-W", "-module")

# Programs that stand before the compiler and take its command line.
LAUNCHERS = frozenset(("ccache", "sccache", "distcc", "icecc", "buildcache"))

# The language of an input, by suffix and by -x, as the names of -x.
C_LANGUAGES = {
    "c": "cpp-output", "c++": "c++-cpp-output", "cpp-output": "cpp-output", "c++-cpp-output": "c++-cpp-output",
    "cuda": None, "cu": None, "hip": None,
}
FORTRAN_LANGUAGES = {"f77": "f77", "f77-cpp-input": "f77", "f95": "f95", "f95-cpp-input": "f95"}
SUFFIXES = {
    suffix: language
    for language, suffixes in {
        "c": ".c", "c++": ".cc .cp .cpp .cxx .c++ .C .CPP", "cpp-output": ".i", "c++-cpp-output": ".ii",
        "cuda": ".cu", "hip": ".hip",
        "f77": ".f .for .ftn .f77", "f77-cpp-input": ".F .FOR .FTN .F77 .fpp .FPP",
        "f95": ".f90 .f95 .f03 .f08 .f18", "f95-cpp-input": ".F90 .F95 .F03 .F08 .F18",
        "c-header": ".h .hh .hp .hpp .hxx .h++ .H .HPP .tcc",
    }.items()
    for suffix in suffixes.split()
}
# fmt: on
