"""What `program.summary()` returns: a table of passes, as text and for a notebook."""

from dataclasses import dataclass
from typing import NamedTuple

from glab.compiler.tables import Tabular
from glab.errors import UnsupportedError


class Row(NamedTuple):
    label: str
    ops: str
    shape: tuple[int, ...]
    drawn: str  # how many times in each run, or "once" for all runs
    fetches: int | None  # texels, for each time that it is drawn; None if they cannot be counted
    nbytes: int  # of the texture that it writes
    why: str  # that texture exists

    @property
    def draws(self) -> int:
        return 0 if self.drawn == "once" else int(self.drawn)


@dataclass(frozen=True, repr=False)
class Summary(Tabular):
    """A table with a row for each pass. It counts a run in which no loop ends early.

    A row gives the function and line that the pass comes from, its ops, why its result needs a
    texture, and that result's shape. It then says how often the pass is drawn in each run, where
    "once" means only before the first. Last come the texels that one draw fetches, and the bytes of
    its texture.
    """

    _words, _last_tag = 4, "th"
    rows: tuple[Row, ...]
    nbytes: int  # of all that the passes write, where those that can share a texture do
    _fetches: int | None
    counted_on: str = ""  # the data that kernels were run on, if it was not the caller's

    @property
    def passes(self) -> int:
        """How many are drawn in each run. One that a loop repeats counts each time."""
        return sum(row.draws for row in self.rows)

    @property
    def fetches(self) -> int:
        """The texels that are fetched in each run."""
        if self._fetches is None:
            label = next(row.label for row in self.rows if row.fetches is None)
            raise UnsupportedError(
                f"glab cannot count the fetches of the kernel in {label}. It counts them by a run "
                "that the driver does not cut short: call glab.fuse(f).program(...) on tensors"
            )
        return self._fetches

    def _cells(self) -> list[list[str]]:
        cells = [["pass", "ops", "why it is stored", "shape", "drawn", "fetches", "bytes"]]
        for label, ops, shape, drawn, fetches, nbytes, why in self.rows:
            size = "×".join(map(str, shape)) or "scalar"
            cells.append([label, ops, why, size, drawn, _number(fetches), _number(nbytes)])
        total = f"{self.passes:,} pass{'es' * (self.passes != 1)}"
        note = self.counted_on and f"fetches counted on {self.counted_on}"
        return [*cells, [total, note, "", "", "", _number(self._fetches), _number(self.nbytes)]]


def _number(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"
