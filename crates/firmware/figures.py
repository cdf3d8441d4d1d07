"""Hold measured figures to the tables of a page."""

import re
from pathlib import Path

Rows = dict[str, list[int]]


def hold(page: Path, columns: list[str], rows: Rows, tolerance: float, write: bool) -> list[str]:
    """Print `rows`, and return a complaint for each figure that `page` has wrong, or `write` it.

    A row of the page starts with its name, and its figures are the next cells.
    """
    text, failures = page.read_text(), []
    print(" " * 32, *(f"{column:>13}" for column in columns))
    for name, values in rows.items():
        print(f"{name.replace('`', ''):32}", *(f"{value:13,}" for value in values))
        cells = r" ([\d,]+) \|" * len(values)
        row = re.search(rf"^\| {re.escape(name)} \|{cells}", text, re.MULTILINE)
        if not row:
            failures.append(f"{page} has no row for {name}")
        elif write:
            text = text.replace(row[0], f"| {name} |" + "".join(f" {v:,} |" for v in values))
            page.write_text(text)
        else:
            for column, value, cell in zip(columns, values, row.groups(), strict=True):
                claim = int(cell.replace(",", ""))
                if abs(value - claim) > tolerance * claim:
                    failures.append(f"{page}: {name}, {column} is now {value:,}, not {cell}")
    print()
    return failures
