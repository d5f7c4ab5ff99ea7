"""`opari-py wrap`. It runs once per file, so it imports the instrumenter only when a file may need it."""

import os
import sys

from opari_py import precompiled
from opari_py.toolchain import process
from opari_py.toolchain.command import Command
from opari_py.toolchain.link_inputs import link_optimises
from opari_py.toolchain.reading import SourceVersions

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from opari_py.settings import Settings

_ERROR = 2


def wrap(words: list[str], options: "Settings | None" = None) -> int:
    """Runs a compiler's command line with probes, and returns its exit status."""
    if process.OWN_BUILD in os.environ:
        return process.hand_over(words)
    try:
        if os.path.basename(words[0]) in ("pythran", "pyccel"):
            from opari_py.toolchain.python_compilers import wrap_python_compiler

            return wrap_python_compiler(words)
        # A launcher and CC may both name the wrapper.
        if os.path.basename(words[0]) == "opari-py" and words[1:2] == ["wrap"]:
            return _wrap_once(words)
        os.environ[process.OWN_BUILD] = "1"
        return _wrap(Command(words, may_ask=True), options)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        return _fail(error, words)


def _fail(error: Exception, words: list[str]) -> int:
    from opari_py.diagnostics import Diagnostic, OpariError

    if isinstance(error, OpariError):
        error.diagnostic.show()
    elif not isinstance(error, OSError):
        raise error
    elif error.filename in words:  # the compiler, or a source: the usual message is the best one
        return process.hand_over(words)
    else:
        Diagnostic.of_os_error(error).show()
    return _ERROR


def _wrap_once(inner: list[str]) -> int:
    """Leaves the work to the inner call, with the options of this one before its own."""
    return process.hand_over([*inner[:2], *sys.argv[2 : -len(inner)], *inner[2:]])


def _wrap(command: Command, options: "Settings | None") -> int:
    if not command.makes_code:
        return process.hand_over(command.words)
    functions = bool(options and options.functions)
    additions = link_additions(command, functions, command.offloads) if command.links else []
    if command.links and command.links_gnu_openmp_statically:
        from opari_py.toolchain.runtime_build import static_link_flags

        additions += static_link_flags()
    readings = [SourceVersions(command, source) for source in command.sources]
    if functions:
        additions += command.family.function_hooks
        if command.sources and not command.family.function_hooks:
            from opari_py.diagnostics import Diagnostic

            message = f"functions are not measured: no option for that is known for {command.compiler}"
            Diagnostic("warning", message, "no-function-hooks").show()
        for reading in readings:
            reading.spare_unhookable_functions()
    readings = [each for each in readings if each.is_edited or each.may_hold_directives()]
    if not readings and (command.last(command.family.stops_before_linking) or not link_optimises(command)):
        return process.hand_over([*command.words, *additions])

    precompiled.serve_libraries()
    from opari_py.settings import Settings, find_settings
    from opari_py.toolchain.compiling import compile_instrumented

    settings = find_settings(os.path.dirname(readings[0].source.path) if readings else ".")
    settings = (settings if settings.file else find_settings(".")).overlaid(options or Settings())
    return compile_instrumented(command, readings, settings, additions)


def link_additions(command: Command, functions: bool = False, devices: bool = False) -> list[str]:
    """An unknown compiler gets no flags for the linker. It needs none if these come after all objects."""
    prefix = command.family.for_linker
    flags = _link_flags(command, functions, devices)
    return [
        prefix + flag.removeprefix("-Wl,") if flag.startswith("-Wl,") else flag
        for flag in flags
        if prefix or not flag.startswith("-Wl,")
    ]


def _link_flags(command: Command, functions: bool, devices: bool) -> list[str]:
    from opari_py.toolchain.mpi.asking import libraries_of
    from opari_py.toolchain.runtime_build import LIBRARY, archive_folder, link_flags

    compiler = [command.compiler, *(option[0] for option in command.options)]
    libraries = command.values("-l")
    if command.names_own_libc and "c" not in libraries:  # The runtime comes in only if a probe asks for it.
        return [f"-L{archive_folder(compiler)}", f"-l{LIBRARY}"]
    flags = link_flags(compiler, functions, devices)
    if command.names_own_libc:  # It needs the system's libraries after it.
        system = (f"-l{name}" for name in libraries if name in ("c", "gcc", "gcc_eh", "gcc_s"))
        flags += ("-Wl,--start-group", *system, "-Wl,--end-group")
    if not (mpi := libraries_of(command)):
        return flags
    from opari_py.toolchain.mpi.building import mpi_link_flags

    return [*mpi_link_flags(command, mpi), *flags]
