"""Results as text, and as HTML for notebooks."""

import html
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

_MOST_HTML_ROWS = 200


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """An aligned plain-text table. Columns with no entries are left out, and cells are never markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells, used = _filled(header, rows)
    grid = Table(box=box.Box("    \n    \n -  \n" + "    \n" * 5), show_edge=False, pad_edge=False)
    for column in used:
        grid.add_column(Text(header[column]))
    for row in cells:
        grid.add_row(*(Text(row[column]) for column in used))
    page = io.StringIO()
    Console(file=page, width=100_000, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _filled(header: Sequence[str], rows: Iterable[Sequence[object]]) -> tuple[list[list[str]], list[int]]:
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    return cells, [column for column in range(len(header)) if any(row[column] for row in cells)]


@dataclass(frozen=True)
class Sheet:
    """A table with sentences below it. `str` gives it as text."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    notes: Sequence[str] = ()

    def __str__(self) -> str:
        grid = table(self.header, self.rows) if self.rows else "Nothing to show."
        return "\n".join([grid, "", *self.notes]) if self.notes else grid

    def html(self) -> str:
        """Notebooks would read text between dollar signs as mathematics, unless it has these classes."""
        cells, used = _filled(self.header, self.rows[:_MOST_HTML_ROWS])
        lines = [
            "".join(f'<{tag} style="text-align: left">{html.escape(row[column])}</{tag}>' for column in used)
            for tag, row in [("th", self.header), *(("td", row) for row in cells)]
        ]
        more = [f"And {len(self.rows) - len(cells):,} more rows."] * (len(self.rows) > len(cells))
        body = "".join(f"<tr>{line}</tr>" for line in lines)
        notes = "<br>".join(map(html.escape, [*more, *self.notes[:_MOST_HTML_ROWS]]))
        return f'<div class="tex2jax_ignore mathjax_ignore"><table>{body}</table><p>{notes}</p></div>'


class Shown:
    """A result that a notebook shows as a table: its `sheet`, which by default lists a dataclass's fields."""

    def _values(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.repr}

    def sheet(self) -> Sheet:
        """The result as a table."""
        values = self._values()
        rows = [(key, f"{value:.6g}" if isinstance(value, float) else value) for key, value in values.items()]
        return Sheet(
            [type(self).__name__, "value"], [row for row in rows if row[1] is not None and str(row[1])]
        )

    def _repr_html_(self) -> str:
        return self.sheet().html()


def with_error(value: float, error: float) -> str:
    """``2.853 ± 0.024``: two digits of the error, and the value to match."""
    decimals = max(0, 1 - math.floor(math.log10(error))) if error > 0 else 4
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"
