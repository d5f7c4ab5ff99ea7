"""How long work tells its caller how far it has got."""

from collections.abc import Callable

# It is given how much is done, and how much there is.
Progress = Callable[[int, int], None]
