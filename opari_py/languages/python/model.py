"""What the Python scanner finds. Python is edited by whole lines, which count from 1; ranges include both ends."""

from dataclasses import dataclass
from enum import Enum, auto

from opari_py.directives import Directive
from opari_py.languages.site import Obstacle


class PythonDialect(Enum):
    COMMENT = auto()  # Pythran's `#omp`, `# pragma omp`, and `#pomp`
    STRING = auto()  # Pythran's `"omp ..."` and `if "omp ...":`
    PYCCEL = auto()  # `#$ omp`
    OMP4PY = auto()  # `with omp("...")` and `omp("barrier")`
    NUMBA = auto()  # PyOMP's `with openmp("...")`, and `prange`


class Translator(Enum):
    """What reads a function besides CPython."""

    NONE = auto()
    OMP4PY = auto()
    JIT = auto()  # numba, for the host, where a plain call to a probe compiles
    CLOSED = auto()  # a compiler for a device, a ufunc or a stencil


@dataclass(frozen=True, slots=True)
class Scope:
    """A function, a class or the module. `first` is the line of its first decorator, `line` that of its `def`."""

    name: str
    first: int = 0
    line: int = 0
    indent: str = ""
    translator: Translator = Translator.NONE
    can_suspend: bool = False
    outer: "Scope | None" = None


@dataclass(frozen=True, slots=True)
class WithHeader:
    """The `with omp(...):` of an OMP4Py construct, which ends on line `last`.

    If the body stands on that same line, `inline` has the header's text and the body's, and `body_indent` is None.
    """

    callee: str
    last: int
    body_indent: str | None
    inline: tuple[str, str] | None = None


@dataclass(frozen=True, slots=True)
class PythonSite:
    """A directive on `line`. Probes may stand before line `first` and after line `last`, at `indent`."""

    directive: Directive
    dialect: PythonDialect
    scope: Scope
    line: int
    column: int
    end_line: int
    first: int
    last: int
    indent: str
    header: WithHeader | None = None
    has_code: bool = False
    # Its code holds a `yield` or an `await`.
    suspends: bool = False
    # Its code holds a `return`, or a `break` or `continue` of a loop outside it.
    escapes: bool = False
    # A user region whose end is in the same block, and so part of this site.
    is_closed: bool = False
    is_prange: bool = False
    obstacle: Obstacle | None = None
    # Why no probe may stand here.
    enclosure: str | None = None


@dataclass(frozen=True, slots=True)
class PythonScan:
    """`sites` are in source order. An import may stand before line `import_line`.

    `is_for_a_compiler` if the file seems to be written for Pythran or Pyccel.
    """

    sites: tuple[PythonSite, ...]
    import_line: int
    indent_unit: str
    is_for_a_compiler: bool
