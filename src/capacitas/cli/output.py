"""What commands print: a table for people, or one JSON document for programs."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from pydantic_core import to_json

Json = Annotated[bool, Parameter(negative=(), help="Print one JSON document instead of a table.")]


def emit(text: object, document: Any, as_json: bool) -> None:
    """Print `text` (see `core.text.table`) or `document` to standard output."""
    print(
        to_json(_printable(document), indent=2, inf_nan_mode="strings", fallback=_plain).decode()
        if as_json
        else text
    )


def _printable(value: Any) -> Any:
    """The bytes of a file name that are not UTF-8 become escapes, which JSON can hold."""
    if isinstance(value, str | Path):
        return str(value).encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    return [_printable(item) for item in value] if isinstance(value, list | tuple) else value


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
