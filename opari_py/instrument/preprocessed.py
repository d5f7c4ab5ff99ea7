"""Names sites in preprocessed text so that each has the id that it has in its own file."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from opari_py.files import contents_or_nothing
from opari_py.instrument.model import Source
from opari_py.instrument.naming import Label, Namer, as_path
from opari_py.instrument.one_build import scan_for_build
from opari_py.instrument.pipeline import dialect_of, scannable
from opari_py.languages.positions import Positions
from opari_py.languages.site import Site
from opari_py.model.descriptor import region_id


class _RawFile:
    """The directives that a file shows without preprocessing."""

    def __init__(self, namer: Namer) -> None:
        source = namer.source
        dialect = dialect_of(source.language, source.line_length)
        text = scannable(source.data.decode("latin-1"), dialect)
        build = scan_for_build(text, None, dialect, namer)
        self.lines = text.split("\n")
        self.labels: dict[tuple[str, int, str], list[Label]] = defaultdict(list)
        for site, label in zip(build.scan.sites, build.labels, strict=True):
            # Preprocessors differ on which line of a continued directive they report.
            for line in range(label.descriptor.line, build.positions.at(site.span.end - 1).line + 1):
                self.labels[label.descriptor.file, line, label.descriptor.construct].append(label)


class PreprocessedNamer(Namer):
    def __init__(self, source: Source, name_in_project: Callable[[str], str]) -> None:
        super().__init__(source, name_in_project)
        self.files: dict[str, _RawFile] = {}

    def raw_file(self, path: str) -> _RawFile:
        if path not in self.files:
            data = contents_or_nothing(path)  # a #line may name any file
            source = replace(self.source, name=self.name_in_project(path), data=data)
            self.files[path] = _RawFile(Namer(source, self.name_in_project))
        return self.files[path]

    def labels(self, sites: Sequence[Site], positions: Positions) -> list[Label]:
        labels = []
        on_this_line: Counter[str] = Counter()
        last_place = None
        macro_ids: dict[tuple[str, int, str, int], str] = {}
        function_of: dict[str, str] = {}
        macro_uses: Counter[tuple[str, ...]] = Counter()
        for site in sites:
            descriptor = self.describe(site, positions)
            file, line, construct = descriptor.file, descriptor.line, descriptor.construct
            if (file, line) != last_place:
                on_this_line.clear()
            last_place = (file, line)
            number = on_this_line[construct]
            on_this_line[construct] += 1
            marked = positions.at(site.span.start).file
            raw = self.raw_file(self.source.shown_path if marked is None else as_path(marked))
            place = (file, line, construct)
            written = raw.labels.get(place) or self.raw_file(self.source.shown_path).labels.get(place)
            if written:
                # A macro that repeats its argument repeats the directive in it.
                id, original = written[min(number, len(written) - 1)]
                function = original.function or descriptor.function
                if _is_named_by_macro(original.function, descriptor.function):
                    # One text may serve several functions, as a header does that is included under several macros.
                    is_shared = function_of.setdefault(id, descriptor.function) != descriptor.function
                    if is_shared or file != self.source.name:
                        id = region_id(file, descriptor.function, construct, id)
                    function = descriptor.function
                labels.append(Label(id, replace(descriptor, function=function, line=original.line)))
                continue
            # A macro wrote it. The text of the line tells it from others, whichever branches were compiled.
            if (file, line, construct, number) not in macro_ids:
                text = "".join("".join(raw.lines[line - 1 : line]).split())
                key = (file, descriptor.function + site.overload, f"{construct} {text}")
                macro_ids[file, line, construct, number] = region_id(*key, macro_uses[key])
                macro_uses[key] += 1
            labels.append(Label(macro_ids[file, line, construct, number], descriptor))
        return labels


def _is_named_by_macro(written: str, preprocessed: str) -> bool:
    """Scopes do not count: macros that open a namespace leave the function its name."""
    return bool(written and preprocessed) and written.rpartition("::")[2] != preprocessed.rpartition("::")[2]
