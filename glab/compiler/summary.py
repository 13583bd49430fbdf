"""What `program.summary()` returns: a table of passes, as text and for a notebook."""

import html
from dataclasses import dataclass
from typing import NamedTuple


class Row(NamedTuple):
    label: str
    ops: str
    shape: tuple[int, ...]
    drawn: str  # how many times in each run: a number, "varies", or "once" for all runs
    fetches: int  # texels, for each time that it is drawn
    nbytes: int  # of the texture that it writes


@dataclass(frozen=True)
class Summary:
    rows: tuple[Row, ...]
    nbytes: int  # of all that the passes write, where those that can share a texture do

    @property
    def passes(self) -> int:
        """How many are drawn in each run."""
        return sum(row.drawn != "once" for row in self.rows)

    @property
    def fetches(self) -> int:
        """In each run. A loop whose count varies counts once."""
        times = {"once": 0, "varies": 1}
        return sum(row.fetches * int(times.get(row.drawn, row.drawn)) for row in self.rows)

    def _cells(self) -> list[list[str]]:
        cells = [["pass", "ops", "shape", "drawn", "fetches", "bytes"]]
        for label, ops, shape, drawn, fetches, nbytes in self.rows:
            size = "×".join(map(str, shape)) or "scalar"
            cells.append([label, ops, size, drawn, f"{fetches:,}", f"{nbytes:,}"])
        total = f"{self.passes} pass{'es' * (self.passes != 1)}"
        return [*cells, [total, "", "", "", f"{self.fetches:,}", f"{self.nbytes:,}"]]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join(
            "  ".join(
                f"{text:{way}{n}}" for text, way, n in zip(row, "<<<>>>", widths, strict=True)
            )
            for row in cells
        )

    def _repr_html_(self) -> str:
        head, *body, foot = self._cells()

        def line(row: list[str], tag: str) -> str:
            styles = [' style="text-align:left"'] * 3 + [""] * 3
            pairs = zip(styles, map(html.escape, row), strict=True)
            return f"<tr>{''.join(f'<{tag}{style}>{text}</{tag}>' for style, text in pairs)}</tr>"

        rows = "".join(line(row, "td") for row in body) + line(foot, "th")
        return f"<table><thead>{line(head, 'th')}</thead><tbody>{rows}</tbody></table>"
