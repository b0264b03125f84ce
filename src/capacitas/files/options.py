"""The options that say how to read a file, for every command and for study files."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from capacitas.core.errors import CapacitasError
from capacitas.core.spec import Spec

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


class Reading(Spec):
    """How to read a table. A column is given by its name, or by its number from 1.

    Parameters
    ----------
    ignore
        A column that is no input, by name or by number from 1. Repeat it for several.
    keep
        A column to take as written, though it looks like row numbers or has words that are nearly alike.
    categories
        A column of categories, though it holds numbers or many different words.
    skip_missing
        Leave out the rows that have a missing cell.
    header
        Whether the table starts with column names. By default its first rows decide.
    transpose
        The file has one example or pattern a column.
    sheet
        The sheet of a workbook, or the variable of a MATLAB or .npz file.
    separator
        What separates cells: comma, semicolon, tab, space or any one character. By default it is detected.
    decimal
        The decimal mark. The other one then groups thousands. By default the numbers decide.
    encoding
        The encoding of a text file, such as cp1252 or utf-16.
    """

    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    skip_missing: bool = False
    header: bool | None = None
    transpose: bool = False
    sheet: str | None = None
    separator: str | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str = "utf-8"

    def check(self) -> None:
        if self.delimiter is not None and not re.fullmatch(r'[^"\w\r\n\x80-\U0010ffff]', self.delimiter):
            raise CapacitasError(
                f"The separator must be comma, semicolon, tab, space or one sign, not {self.separator!r}.",
                "separator",
            )
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise CapacitasError(
                f"Unknown encoding {self.encoding!r}. Try utf-8, utf-16 or cp1252.", "encoding"
            ) from None

    @property
    def delimiter(self) -> str | None:
        """The character that `separator` names."""
        return _SEPARATORS.get(self.separator or "", self.separator)

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any]) -> "Reading":
        """The options among a study's keys, where a column may be a bare number, and one needs no list."""
        given = {key: keys[key] for key in cls.defaults() if key in keys}
        for key in filter(cls.takes_list, given):
            given[key] = list(map(str, given[key] if isinstance(given[key], list | tuple) else [given[key]]))
        return cls(**given)

    def refuse(self, what: Path | str, *keys: str) -> None:
        """Refuse these options, or else any, which mean nothing for `what`."""
        for key, value in self.changed().items():
            if key in keys or not keys:
                flag = "no-" * (value is False) + key.replace("_", "-")
                raise CapacitasError(f"The option {flag} does not apply to {what}. Leave it out.", key)


AS_IT_IS = Reading()


def with_keys(message: str) -> str:
    """A message of the reader, with the options that it advises written as a study's keys."""

    def key(flag: re.Match[str]) -> str:
        name = flag[2].replace("-", "_")
        if not isinstance(Reading.defaults()[name], bool) and name != "header":
            return f"{name} = " + (flag[3] if flag[3][1] in "'\"" else f'"{flag[3][1:]}"').strip()
        return f"{name} = {'false' if flag[1] else 'true'}{flag[3] or ''}"

    names = "|".join(Reading.defaults()).replace("_", "-")
    return re.sub(rf"""(?<= )--(no-)?({names})\b( '[^']*'| "[^"]*"| [\w-]+)?""", key, message)
