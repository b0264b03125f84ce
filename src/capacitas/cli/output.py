"""What commands print: a table for people, or one JSON document for programs."""

import json
from typing import Annotated, Any

from cyclopts import Parameter

Json = Annotated[bool, Parameter(negative=(), help="Print one JSON document instead of a table.")]


def emit(text: object, document: Any, as_json: bool) -> None:
    """Print `text` (see `core.text.table`) or `document` to standard output."""
    print(json.dumps(document, indent=2, allow_nan=False, default=_plain) if as_json else text)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
