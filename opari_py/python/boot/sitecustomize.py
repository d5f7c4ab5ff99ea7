"""`opari-py run` puts this folder on PYTHONPATH, so that every Python under it loads this file as it starts.

That may be another Python than the tool's: an old one must get through this file, and any other is lent the package.
"""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = os.path.dirname(os.path.dirname(_HERE))


def _install_hooks():  # type: ignore[no-untyped-def]
    from importlib.machinery import ModuleSpec, SourceFileLoader

    if "opari_py" not in sys.modules:
        loader = SourceFileLoader("opari_py", os.path.join(_PACKAGE, "__init__.py"))
        package = sys.modules["opari_py"] = type(sys)("opari_py")
        package.__spec__ = ModuleSpec("opari_py", loader, origin=loader.path, is_package=True)
        package.__path__ = package.__spec__.submodule_search_locations = [_PACKAGE]
        package.__file__, package.__loader__, package.__package__ = loader.path, loader, "opari_py"
        loader.exec_module(package)
    from opari_py.python.importer import install

    install()


def _import_next():  # type: ignore[no-untyped-def]
    """Runs the `sitecustomize` that this one hides, if there is one."""
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this
        if getattr(error, "name", __name__) != __name__:
            raise


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
if sys.hexversion >= 0x030B0000 and "OPARI_PY_PYTHON" in os.environ:
    _install_hooks()  # type: ignore[no-untyped-call]
_import_next()  # type: ignore[no-untyped-call]
