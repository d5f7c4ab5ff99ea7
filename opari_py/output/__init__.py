"""One module per output format."""

from importlib import import_module
from types import ModuleType

# What follows a region's id wherever one is listed. A descriptor and a measured region both have these.
PLACE_FIELDS = ("file", "line", "end_line", "function", "construct", "name", "group")
# Views whose rows are not regions' figures. Each is a module NAME_report with `show(run, screen)`, `json_parts(run)`
# and `csv_rows(run)`.
OWN_VIEWS = ("line", "caller", "interval")


def own_view(name: str) -> ModuleType:
    return import_module(f"opari_py.output.{name}_report")
