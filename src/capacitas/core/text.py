"""Results as text."""

import io
import math
from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """An aligned plain-text table. Columns with no entries are left out, and cells are never markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    used = [column for column in range(len(header)) if any(row[column] for row in cells)]
    grid = Table(box=box.Box("    \n    \n -  \n" + "    \n" * 5), show_edge=False, pad_edge=False)
    for column in used:
        grid.add_column(Text(header[column]))
    for row in cells:
        grid.add_row(*(Text(row[column]) for column in used))
    page = io.StringIO()
    Console(file=page, width=100_000, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def with_error(value: float, error: float) -> str:
    """``2.853 ± 0.024``: two digits of the error, and the value to match."""
    decimals = max(0, 1 - math.floor(math.log10(error))) if error > 0 else 4
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"
