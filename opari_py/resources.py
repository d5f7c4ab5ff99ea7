"""Where the files that ship with the package, and the files it caches, are kept."""

import os

PACKAGE = os.path.dirname(os.path.abspath(__file__))


def shipped(folder: str, *parts: str) -> str:
    """The path of a file in `grammar` or `templates`: inside an installed package, beside it in a checkout."""
    installed = os.path.join(PACKAGE, folder)
    base = installed if os.path.isdir(installed) else os.path.join(os.path.dirname(PACKAGE), folder)
    return os.path.join(base, *parts)


def cache_folder(name: str) -> str | None:
    """A folder that only this user can write, or None if there is no such place."""
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    roots = (
        os.environ.get("OPARI_PY_CACHE"),
        os.path.join(home_cache, "opari-py"),
        os.path.join(os.environ.get("TMPDIR") or "/tmp", f"opari-py-{os.getuid()}"),
    )
    for root in filter(None, roots):
        folder = os.path.abspath(os.path.join(root, name))
        try:
            os.makedirs(root, mode=0o700, exist_ok=True)
            # What is cached gets linked and executed, so someone else's folder will not do.
            if os.stat(root).st_uid != os.getuid():
                continue
            os.makedirs(folder, exist_ok=True)
        except OSError:
            continue
        if os.access(folder, os.W_OK):
            return folder
    return None
