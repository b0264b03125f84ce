"""What commands print: a table for people, or one JSON document for programs."""

from typing import Annotated, Any

from cyclopts import Parameter
from pydantic_core import to_json

Json = Annotated[bool, Parameter(negative=(), help="Print one JSON document instead of a table.")]


def emit(text: object, document: Any, as_json: bool) -> None:
    """Print `text` (see `core.text.table`) or `document` to standard output."""
    print(to_json(document, indent=2, inf_nan_mode="strings", fallback=_plain).decode() if as_json else text)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
