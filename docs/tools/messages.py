"""The page of message codes: those that the source uses, with the meanings in messages.toml."""

import ast
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# What makes a message, in Python and in C. Its code is the argument that looks like one.
_MAKES_MESSAGE = re.compile(r"Diagnostic|OpariError|Obstacle|Refusal|Unclear|say|_?warn(?:ing)?")
_CODE = re.compile(r"(?!(?:error|warning|note)$)[a-z0-9]+(?:-[a-z0-9]+)*")
_C_WARNING = re.compile(r'warn\w*\(\s*"([a-z-]+)"')

INTRODUCTION = """# Messages

<!-- Written by docs/tools/messages.py. -->

Messages go to stderr in the form that compilers use, so editors and CI systems can follow them:

```text
solver.c:41:1: warning: 'barier' is left as it is: unknown directive; did you mean 'barrier'? [unknown-directive]
```

The code in brackets stays the same from release to release, so a script may match it. With `--strict`, every warning
about a source is an error. A command exits with 0 when it is done, with 1 when a check has found a difference, and with
2 after an error. The codes of findings are in [Advice](advice.md).
"""


def codes_in_source() -> Iterator[str]:
    for path in (ROOT / "opari_py").rglob("*.py"):
        for call in (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)):
            if _MAKES_MESSAGE.fullmatch(ast.unparse(call.func).rpartition(".")[2]):
                arguments = (*call.args, *(keyword.value for keyword in call.keywords))
                texts = (each.value for each in arguments if isinstance(each, ast.Constant))
                yield from (text for text in texts if isinstance(text, str) and _CODE.fullmatch(text))
    for path in (ROOT / "opari_py/runtime").rglob("*.c"):
        yield from _C_WARNING.findall(path.read_text())


def page() -> str:
    sections = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    explained = {code for meanings in sections.values() for code in meanings}
    if odd := explained.symmetric_difference(codes_in_source()):
        raise SystemExit(f"only one of the source and messages.toml has: {', '.join(sorted(odd))}")
    parts = [INTRODUCTION]
    for title, meanings in sections.items():
        rows = "".join(f"| `{code}` | {meaning} |\n" for code, meaning in sorted(meanings.items()))
        parts.append(f"## {title}\n\n| Code | Meaning |\n|---|---|\n{rows}")
    return "\n".join(parts)
