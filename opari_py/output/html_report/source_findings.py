"""Adds the findings from the very text that the page shows. It reads no other file, and runs nothing."""

from opari_py.advice.model import Advice
from opari_py.advice.remarks import Remarks
from opari_py.advice.source import Examined, suggestions_for
from opari_py.advice.sources import with_sources
from opari_py.instrument.model import Source
from opari_py.instrument.pipeline import instrument
from opari_py.instrument.selection import Selection
from opari_py.sources.locating import SourceText


def with_source_findings(advice: Advice, texts: dict[str, SourceText]) -> Advice:
    """`texts` are by the run's names for them, so each finding is priced by its own file and not by a namesake."""
    sources = [Source(name, "\n".join([*text.lines, ""]).encode(), text.language) for name, text in texts.items()]
    files = tuple(filter(_can_be_examined, sources))
    if not files:
        return advice
    suggestions = tuple(each for source in files for each in suggestions_for(source))
    return with_sources(advice, Examined("", (), files, suggestions, ()), Remarks())


def _can_be_examined(source: Source) -> bool:
    """The rules read C and Fortran. A file that the scanner would misread has no entries."""
    return source.language != "python" and bool(instrument(source, Selection(), render=False).entries)
