"""C and C++, raw or preprocessed."""

from opari_py.languages.c.scanner import Scanner
from opari_py.languages.site import Scan


def scan(text: str, *, preprocessed: bool) -> Scan:
    return Scanner(text, preprocessed=preprocessed).scan()
