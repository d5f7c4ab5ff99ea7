"""The table of compilers: a row for each family, from its manual. An option that is not here is passed on unread.

A row is a class, and differs from its base only in what it names. A string is a pattern that must match a whole option,
with a space before its value if that is a word of its own. docs/wrapper.md shows the table in words.
"""

_NEVER = "(?!)"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Family:
    """An unknown compiler. Its options are read in any maker's spelling, and it is given only those of POSIX."""

    name = "unknown"
    # Its drivers' names, without a target before or a version after; and words of what they answer to --version.
    drivers = _words("")
    banners: tuple[str, ...] = ()

    # How to read its command line.
    takes_value = _words("-o -x -I -D -U -L -l -MF -MT -MQ -include -isystem -Xlinker")
    # The next word is the value, unless it is an option or a file to compile or link.
    may_take_value = _words("-J -module -extend-source -extend_source -f -N")
    output = r"(?:-o(?!penmp|ffload|pt-|netrip) ?|--output[ =])(.+)"
    output_folder = _NEVER
    names_language = r"-x (.+)|-x(none|c|c\+\+|cuda|hip|f\d\d|.*-(?:input|output|header))"
    makes_no_code = r"-E|-M|-MM|-###|-fsyntax-only|--preprocess|--precompile|--analyze"
    stops_before_linking = r"-c|-S|--compile|--assemble"
    links_partly = r"-r|--emit-static-lib"
    # Besides @FILE.
    reads_options_from: frozenset[str] = frozenset()

    # What is switched on.
    openmp = r"-(?:f|q|fi)?openmp(?:=.*)?|-mp(?:=.*)?|-qsmp(?:=.*)?"
    no_openmp = r"-fno-openmp"
    openacc = r"-fopenacc|-acc(?:=.*)?|-h ?acc"
    # The program may give work to a device, as it may with OpenACC.
    offloads = r"-fopenmp-targets=.*|--offload-.*|-lomptarget|-mp=.*"

    # Fortran's source forms. The group of `fixed_length` is the last column; without it, that is 132.
    runs_cpp = r"-cpp|-fpp|-Mpreprocess|-qpreprocess"
    skips_cpp = r"-nocpp|-nofpp|-fpreprocessed"
    free_form = r"-ffree-form|-free|-FR|-nofixed|-Mfree(?:form)?|-f ?free|-qfree(?:=\w+)?"
    fixed_form = r"-ffixed-form|-fixed|-FI|-nofree|-Mfixed|-Mnofree(?:form)?|-f ?fixed|-qfixed(?:=\d+)?"
    fixed_length = (
        r"(?:-ffixed-line-length[-=]|-qfixed=|-extend[-_]source[ =]|-N ?|-(?=72|80|132))(\d+|none)"
        r"|-extend[-_]source|-Mextend"
    )
    free_length = r"-ffree-line-length[-=](\d+|none)"
    usual_fixed_length: int | None = None

    # How to preprocess. With these options it prints the text that it would compile, with line markers.
    preprocess: tuple[str, ...] = ("-E",)
    not_for_preprocessing = _NEVER
    # That text may be compiled in place of a C or C++ source, or of a Fortran one, unless an option needs the source.
    compiles_preprocessed_c = False
    compiles_preprocessed_fortran = False
    needs_source = _NEVER
    # Its preprocessed Fortran is known to keep the directives and their lines.
    shows_fortran = False
    # Keeps CUDA or HIP from being preprocessed for the devices too.
    host_only: tuple[str, ...] = ()
    # A Fortran file that is included looks for its own includes beside itself.
    includes_from_includer = True
    # It is known to look beside the source first and then by -I. Others may try the working folder, or -I first.
    has_usual_include_order = False

    # Which of our flags it accepts. An empty one is not given.
    quoted_include = "-I"
    for_linker = ""
    syntax_only: tuple[str, ...] = ()
    no_warnings: tuple[str, ...] = ()
    quiet_about_unused: tuple[str, ...] = ()
    quiet_about_pragmas: tuple[str, ...] = ()
    function_hooks: tuple[str, ...] = ()
    maps_debug_paths = False
    reads_response_files = False
    # -ivfsoverlay puts a copy in a file's place, under the file's own name.
    overlays_files = False


class Gcc(Family):
    name = "GCC"
    drivers = _words("gcc g++ gfortran")
    banners: tuple[str, ...] = ("Free Software Foundation", "GNU Fortran", "(GCC)")
    takes_value = Family.takes_value | _words(
        "-J -A -B -F -T -e -u -z -imacros -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot "
        "-imultilib -Xassembler -Xpreprocessor --param --sysroot --output -specs -wrapper -aux-info -dumpbase "
        "-dumpbase-ext -dumpdir -fintrinsic-modules-path --for-linker -arch -framework"
    )
    may_take_value = _words("")
    openmp = r"-fopenmp"
    openacc = r"-fopenacc"
    runs_cpp = r"-cpp"
    # -free is an optimisation.
    free_form = r"-ffree-form"
    fixed_form = r"-ffixed-form"
    fixed_length = r"-ffixed-line-length[-=](\d+|none)"
    usual_fixed_length: int | None = 72
    # These would drop the line markers, or write files of their own.
    not_for_preprocessing = r"-P|-Wp,-P|-CC?|-v|--?save-temps.*|-MJ.*|-ftime-trace.*|-fdirectives-only|-fpch-preprocess"
    compiles_preprocessed_c = True
    compiles_preprocessed_fortran = True
    # Preprocessed text goes without what is passed to the preprocessor, even if that is -fopenmp.
    needs_source = r"-finput-charset.*|-fmodule.*|-traditional.*|(?:-Xpreprocessor |-Wp,(?:.*,)?)-f.*"
    shows_fortran = True
    includes_from_includer = False
    has_usual_include_order = True
    quoted_include = "-iquote"
    for_linker = "-Wl,"
    syntax_only: tuple[str, ...] = ("-fsyntax-only",)
    no_warnings: tuple[str, ...] = ("-w",)
    quiet_about_pragmas: tuple[str, ...] = ("-Wno-unknown-pragmas",)
    function_hooks: tuple[str, ...] = ("-finstrument-functions",)
    maps_debug_paths = True
    reads_response_files = True


class Clang(Gcc):
    name = "Clang"
    drivers = _words("clang clang++ armclang armclang++")
    banners: tuple[str, ...] = ("clang version",)
    takes_value = Gcc.takes_value | _words(
        "-MJ -include-pch -cxx-isystem -ivfsoverlay -Xclang -Xopenmp-target -Xarch_device -Xarch_host -Xcuda-ptxas "
        "-Xoffload-linker -mllvm --config -target -rpath --serialize-diagnostics -resource-dir -iframework"
    )
    openmp = r"(?:-Xclang |-Xpreprocessor |-Wp,)?-fopenmp(?:=.*)?"
    # It compiles the source once for each device, or reads it in its own way.
    needs_source = (
        r"-finput-charset.*|-fmodule.*|-traditional.*|-Wp,(?:.*,)?-f.*|-include-pch.*|-frewrite-.*|-fcoverage-mapping"
        r"|-fopenmp-targets.*|--offload-arch.*|-fsycl.*"
    )
    not_for_preprocessing = Gcc.not_for_preprocessing + r"|-fopenmp-targets.*|--offload-arch.*|-Xopenmp-target.*"
    host_only: tuple[str, ...] = ("--cuda-host-only",)
    # It warns of the linker's flags when it does not link, and of the preprocessor's when it does not preprocess.
    quiet_about_unused: tuple[str, ...] = ("-Wno-unused-command-line-argument",)
    overlays_files = True


class Flang(Gcc):
    name = "Flang"
    drivers = _words("flang flang-new")
    banners: tuple[str, ...] = ("flang version", "flang-new version")
    takes_value = Clang.takes_value | _words("-Xflang -mmlir -module-dir")
    openmp = r"-fopenmp(?:=.*)?"
    # Its preprocessor lays the text out anew.
    compiles_preprocessed_c = False
    compiles_preprocessed_fortran = False
    not_for_preprocessing = Clang.not_for_preprocessing
    includes_from_includer = True
    quiet_about_pragmas = ()
    maps_debug_paths = False


class AmdClang(Clang):
    name = "AMD"
    drivers = _words("amdclang amdclang++")
    banners = ("AMD clang version",)


class Hipcc(AmdClang):
    """It takes every C++ file for HIP, which is compiled once for each device."""

    name = "AMD hipcc"
    drivers = _words("hipcc")
    banners = ("HIP version",)
    compiles_preprocessed_c = False
    preprocess = ("-E", "--cuda-host-only")


class AmdFlang(Flang):
    """AOCC and older ROCm have the classic Flang, with the options of NVIDIA's compiler."""

    name = "AMD Fortran"
    drivers = _words("amdflang amdflang-new")
    banners = ("AMD flang", "AMD AFAR")
    takes_value = Flang.takes_value | _words("-module")
    runs_cpp = Family.runs_cpp
    free_form = Family.free_form
    fixed_form = Family.fixed_form
    fixed_length = Family.fixed_length
    shows_fortran = False
    has_usual_include_order = False


class IntelLlvm(Clang):
    name = "Intel"
    drivers = _words("icx icpx icx-cc dpcpp")
    banners = ("Intel(R) oneAPI DPC++",)
    takes_value = Clang.takes_value | _words(
        "-fp-model -fp-speculation -Xs -Xsycl-target-backend -Xopenmp-target-backend -diag-disable -diag-enable"
    )
    may_take_value = _words("-debug")
    openmp = r"-(?:q|f|fi)openmp(?:=.*)?"
    no_openmp = r"-[qf]no-i?openmp"


class IntelClassic(Family):
    name = "Intel classic"
    drivers = _words("icc icpc")
    banners = ("(ICC)",)
    takes_value = Gcc.takes_value | _words("-fp-model -fp-speculation -diag-disable -diag-enable -diag-error -wd")
    may_take_value = _words("-debug")
    makes_no_code = Family.makes_no_code + r"|-EP|-P|-syntax|-dryrun"
    openmp = r"-[qf]?openmp"
    no_openmp = r"-[qf]no-openmp"
    openacc = _NEVER
    offloads = r"-qoffload.*|-qopenmp-offload.*"
    not_for_preprocessing = Gcc.not_for_preprocessing
    quoted_include = "-iquote"
    for_linker = "-Wl,"
    syntax_only = ("-fsyntax-only",)
    no_warnings = ("-w",)
    quiet_about_pragmas = ("-Wno-unknown-pragmas",)
    function_hooks = ("-finstrument-functions",)
    reads_response_files = True


class IntelFortran(Family):
    """-u means IMPLICIT NONE, -x names a processor, and -P only preprocesses."""

    name = "Intel Fortran"
    drivers = _words("ifx ifort")
    banners = ("(IFX)", "(IFORT)")
    takes_value = _words(
        "-o -I -D -U -L -l -T -MF -MT -isystem -idirafter -Xlinker -module -assume -convert -names -real-size "
        "-integer-size -double-size -fp-model -fp-speculation -diag-disable -diag-enable -diag-error -diag-warning "
        "-reentrancy -ccdefault -fpscomp -Xopenmp-target-backend -mllvm"
    )
    may_take_value = _words(
        "-warn -check -debug -align -stand -extend-source -extend_source -heap-arrays -gen-interfaces -init -show"
    )
    names_language = _NEVER
    makes_no_code = r"-E|-EP|-P|-preprocess-only|-syntax(?:-only)?|-fsyntax-only|-dryrun"
    openmp = r"-(?:q|f|fi)?openmp"
    no_openmp = r"-[qf]no-i?openmp"
    openacc = _NEVER
    runs_cpp = r"-fpp|-cpp"
    preprocess = ()
    for_linker = "-Wl,"
    syntax_only = ("-syntax-only",)
    no_warnings = ("-w",)
    function_hooks = ("-finstrument-functions",)
    reads_response_files = True


class Nvidia(Family):
    """-F and -P only preprocess, and -mp alone is OpenMP on the host."""

    name = "NVIDIA HPC"
    drivers = _words("nvc nvc++ nvfortran pgcc pgc++ pgfortran pgf77 pgf90 pgf95")
    banners = ("NVIDIA Compilers and Tools", "PGI Compilers and Tools")
    takes_value = Family.takes_value | _words(
        "-u -module -tp -rc -soname -rpath -idirafter --preinclude --diag_suppress --diag_error --diag_warning "
        "--diag_remark --pch_dir --use_pch --create_pch"
    )
    may_take_value = _words("")
    makes_no_code = r"-E|-F|-P|-M|-MM|-dryrun|-drystdinc|--flagcheck|-fsyntax-only"
    openmp = r"-mp(?:=.*)?|-fopenmp"
    no_openmp = r"-nomp"
    openacc = r"-acc(?:=.*)?|-ta=.*"
    offloads = r"-mp=.*|-target=.*gpu.*|-stdpar(?:=gpu.*)?"
    runs_cpp = r"-Mpreprocess|-cpp"
    not_for_preprocessing = r"-v|-C|-Mlist|-Mkeepasm"
    for_linker = "-Wl,"
    no_warnings = ("-w",)
    function_hooks = ("-Minstrument=functions",)


class Nvcc(Family):
    """It compiles a .cu file once for the host and once for each device, and refuses what it does not know."""

    name = "nvcc"
    drivers = _words("nvcc")
    banners = ("Cuda compiler driver",)
    takes_value = Family.takes_value | _words(
        "--output-file --pre-include --library --define-macro --undefine-macro --include-path --system-include "
        "--library-path --dependency-output --dependency-target-name -odir --output-directory -ccbin "
        "--compiler-bindir -arbin --archiver-binary -cudart --cudart -cudadevrt --cudadevrt -ldir -target-dir "
        "-opt-info --optimize -Ofc -dopt --dopt -ftemplate-backtrace-limit -ftemplate-depth --x -std --std -m "
        "--machine -Xcompiler --compiler-options --linker-options -Xarchive --archive-options -Xptxas --ptxas-options "
        "-Xnvlink --nvlink-options -Xcudafe -Xfatbin -Xcicc -t --threads -split-compile --split-compile -keep-dir "
        "--keep-dir -time --time -run-args --run-args -arch --gpu-architecture -code --gpu-code -gencode "
        "--generate-code -rdc --relocatable-device-code -e --entries -maxrregcount --maxrregcount -ftz --ftz "
        "-prec-div --prec-div -prec-sqrt --prec-sqrt -fmad --fmad -default-stream --default-stream -Werror --Werror "
        "-diag-error --diag-error -diag-suppress --diag-suppress -diag-warn --diag-warn -hls -compress-mode"
    )
    may_take_value = _words("-O")
    output = r"(?:-o|--output-file)[ =](.+)"
    output_folder = r"(?:-odir|--output-directory)[ =](.+)"
    names_language = r"--?x[ =](.+)"
    # The second line makes code for the device alone.
    makes_no_code = (
        r"-E|-M|-MM|--preprocess|--generate(?:-nonsystem)?-dependencies|--?dryrun|-clean|--clean-targets"
        r"|--?(?:ptx|cubin|fatbin|optix-ir|ltoir|fdevice-syntax-only)"
    )
    stops_before_linking = r"-c|--compile|-d[cw]|--device-[cw]|-dlink|--device-link|--?lib|--?cuda"
    links_partly = r"-r|--relocatable-link"
    reads_options_from = _words("-optf --options-file")
    openmp = r"(?:(?:-Xcompiler|--compiler-options)[ =](?:.*[ ,])?)?(?:-[qf]openmp|-mp)\b.*"
    openacc = r"(?:(?:-Xcompiler|--compiler-options)[ =](?:.*[ ,])?)?(?:-fopenacc|-acc)\b.*"
    # -E shows what a device sees, and only for a single one.
    preprocess = ("-E", "-Xcompiler", "-U__CUDA_ARCH__")
    not_for_preprocessing = (
        r"-v|--verbose|--?(?:keep|save-temps|run|odir|output-directory|time|dlto|lto)\b.*"
        r"|--?(?:arch|code|gencode|gpu-architecture|gpu-code|generate-code)[ =].*"
    )
    for_linker = "-Xlinker="
    no_warnings = ("-w", "-Xcompiler", "-w")
    quiet_about_pragmas = ("-Xcompiler", "-Wno-unknown-pragmas")
    function_hooks = ("-Xcompiler", "-finstrument-functions")


class CrayClang(Clang):
    """A module chooses the device, and no option tells."""

    name = "Cray C and C++"
    drivers = _words("craycc crayCC craycxx")
    banners = ("Cray clang version",)


class CrayFortran(Family):
    """Most of its options are one letter and a value. -r asks for a listing, -M for silence, and -F for macros."""

    name = "Cray Fortran"
    drivers = _words("crayftn")
    banners = ("Cray Fortran",)
    takes_value = _words("-o -I -D -U -L -l -A -b -d -e -f -G -h -J -K -m -M -N -O -p -Q -r -R -s -x -Y")
    may_take_value = _words("")
    names_language = _NEVER
    makes_no_code = r"-E|-e ?\w*P\w*|-d ?\w*B\w*"
    stops_before_linking = r"-c|-S|-e ?\w*S\w*"
    links_partly = _NEVER
    openmp = r"-[hO] ?(?:.*,)?omp(?:,.*)?|-fopenmp"
    no_openmp = r"-[hO] ?(?:.*,)?noomp(?:,.*)?|-fno-openmp"
    openacc = r"-h ?(?:.*,)?acc(?:,.*)?"
    offloads = _NEVER
    runs_cpp = r"-e ?\w*[TZ]\w*"
    skips_cpp = r"-d ?\w*[TZ]\w*"
    free_form = r"-f ?free"
    fixed_form = r"-f ?fixed"
    fixed_length = r"-N ?(\d+)"
    usual_fixed_length = 72
    preprocess = ()
    for_linker = "-Wl,"


# A banner may also match a later row: Cray's and AMD's say "clang version" too.
FAMILIES: tuple[type[Family], ...] = (
    CrayFortran, CrayClang, Nvcc, Nvidia, IntelFortran, IntelClassic, IntelLlvm, AmdFlang, Hipcc, AmdClang, Flang,
    Clang, Gcc,
)  # fmt: skip
