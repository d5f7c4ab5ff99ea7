"""`python planting.py FAULT [--checked] ARGUMENTS...` is opari-py with a wrong rewrite planted in it."""

import sys

from jinja2 import FileSystemLoader

from opari_py import cli
from opari_py.advice.source import checking, merging
from opari_py.directives import splitting
from opari_py.instrument import backing_off, strategy


def _edit_templates(old, new):
    read = FileSystemLoader.get_source

    def edited(*arguments):
        text, *rest = read(*arguments)
        return (text.replace(old, new), *rest)

    FileSystemLoader.get_source = edited


def _split_without_conditions():
    strategy.proven_split = lambda node, file: splitting.split(node.site.directive, file.is_fortran)


def _merge_without_conditions():
    merging.why_not_merged = lambda *_: None


FAULTS = {
    "second team": lambda: _edit_templates('r.directive ~ " nowait"', '"parallel " ~ r.directive'),
    "lost barrier": lambda: _edit_templates("{{ explicit_barrier(r) }}", ""),
    "lost clause": lambda: _edit_templates("r.split.outer", '"parallel"'),
    "lost probe": lambda: _edit_templates('{{ opening("fork_combined", r) }}', ""),
    "moved bounds": _split_without_conditions,
    "merged counter": _merge_without_conditions,
}

if __name__ == "__main__":
    FAULTS[sys.argv.pop(1)]()
    if sys.argv[1] == "--checked":
        del sys.argv[1]
    else:
        backing_off.first_difference = checking.first_difference = lambda *_, **__: None
    cli.main()
