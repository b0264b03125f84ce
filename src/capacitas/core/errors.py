"""The errors that capacitas raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class CapacitasError(ValueError):
    """A refusal. The message names the cause and, where there is one, the fix.

    Parameters
    ----------
    message
        What is wrong.
    key
        The name of the parameter at fault, if one is. It is also an attribute.

    Examples
    --------
    >>> try:
    ...     cap.Committee(hidden=0)
    ... except cap.CapacitasError as error:
    ...     print(error.key)
    hidden
    """

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


class ConvergenceError(CapacitasError):
    """A solver or a dynamics did not converge, so there is no number to return.

    Examples
    --------
    >>> issubclass(cap.ConvergenceError, cap.CapacitasError)
    True
    """


def unknown(kind: str, name: object, known: Iterable[str]) -> CapacitasError:
    """The refusal of a name that is not among the known ones."""
    names = list(known)
    close = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return CapacitasError(f"Unknown {kind} {name!r}.{hint} Known: {', '.join(names) or 'none'}.", str(name))
