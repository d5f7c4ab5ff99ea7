"""The `async` queue of an OpenACC compute construct, as an expression that a probe may evaluate as well."""

import re

from opari_py.directives import Directive, Trait

# GCC's acc_async_noval. No other library is asked this way: theirs name the queue themselves.
_DEFAULT_QUEUE = "-1"
_NUMBER = re.compile(r"[0-9]{1,9}")
# Arithmetic on plain variables. Anything else may call a function or follow a pointer.
_C_OPERAND = r"[( ]*+\w++[) ]*+"
_FORTRAN_OPERAND = r"(?>(?:[( ]|mod *\()*)\w++[) ]*+"
_ARITHMETIC = {
    "c": re.compile(rf"(?!.*\) *[*&]){_C_OPERAND}(?:[-+*%&]{_C_OPERAND})*", re.ASCII),
    "fortran": re.compile(rf"{_FORTRAN_OPERAND}(?:[-+*,]{_FORTRAN_OPERAND})*", re.ASCII | re.IGNORECASE),
}


def queue_of(directive: Directive, family: str, may_name_variables: bool) -> str | None:
    """Without `may_name_variables` a name may be a macro, or exist only where OpenACC is switched on."""
    if directive.api != "acc" or Trait.DEVICE not in directive.traits or directive.has_clause("device_type", "dtype"):
        return None
    clause = next((clause for clause in directive.clauses if clause.name == "async"), None)
    if clause is None or clause.arguments is None:
        return _DEFAULT_QUEUE if clause else None
    text = clause.arguments.text.strip()
    is_safe = _NUMBER.fullmatch(text) or (may_name_variables and _ARITHMETIC[family].fullmatch(text))
    return text if is_safe else None
