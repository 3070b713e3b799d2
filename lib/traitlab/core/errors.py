"""The errors that users see."""

import difflib
from collections.abc import Iterable
from numbers import Integral


class InputError(ValueError):
    """Input that traitlab cannot use; the message names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """Have IPython show the message alone: the calls that led here would only bury it."""
        return [f"InputError: {self}"]


class NotebookError(RuntimeError):
    """A notebook stopped; the message names it, the cell and the cause."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """Return the valid name that `name` most resembles, for a "did you mean" message."""
    by_folded = {candidate.casefold(): candidate for candidate in valid}
    return by_folded[difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)[0]]


def check_seed(seed: object) -> None:
    """Refuse a seed that NumPy would refuse later, and less clearly."""
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number of 0 or more.")
