"""Rows as the label models' maths sees them, and sums over them."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weakly.base.names import UNKNOWN
from weakly.compute.blocks import Blocks, add
from weakly.compute.threads import threaded
from weakly.labels.core.scores import chunks

_SEED = (
    0x9E3779B9  # not 0, whose stream users' simulations share: the sample would follow the class
)
_ENOUGH_ROWS = 50_000
_ENOUGH_VOTES = 500  # of one column: its precision is then known to within two points


class VoteBlock(NamedTuple):
    votes: sparse.csr_array  # rows × columns
    y: NDArray  # the class where it is known, from a label or the list; else UNKNOWN
    listed: NDArray  # True on known positives
    counted: NDArray  # False on rows that say nothing about the class balance
    strengths: sparse.csr_array | None = None  # as in `Votes`, if some voter gave probabilities

    @property
    def drawn(self) -> NDArray:
        """The rows that are known because of their class: listed, or picked."""
        return (self.y != UNKNOWN) & (self.listed | ~self.counted)

    def count_known(self) -> int:
        return int(np.count_nonzero(self.y != UNKNOWN))

    def count_votes(self) -> NDArray:
        return np.bincount(self.votes.indices, minlength=self.votes.shape[1])

    def take(self, rows: NDArray) -> "VoteBlock":
        return VoteBlock._make(None if part is None else part[rows] for part in self)

    def sample(self, chance: Any) -> "VoteBlock":
        """Each row with that chance, and besides those every row of known class."""
        picked = np.random.default_rng(_SEED).random(len(self.y), np.float32) < chance
        rows = np.flatnonzero(picked | (self.y != UNKNOWN))
        taken = self.take(rows)
        return taken._replace(counted=taken.counted & picked[rows])

    def runs(self, n_classes: int) -> Iterator["VoteBlock"]:
        """Short runs of rows, so that rows × classes is never held whole."""
        for rows, votes in chunks(self.votes, n_classes):
            strengths = None if self.strengths is None else self.strengths[rows]
            yield VoteBlock(votes, self.y[rows], self.listed[rows], self.counted[rows], strengths)


def total(blocks: Blocks[VoteBlock], statistic: Callable[[VoteBlock], Any], n_classes: int) -> Any:
    """Add up a statistic that needs rows × classes."""
    return blocks.sum(partial(_total, statistic, n_classes))


def thinned(blocks: Blocks[VoteBlock]) -> Blocks[VoteBlock]:
    """A random sample of the rows, if one leaves enough rows, and enough votes in every column."""
    n_rows = blocks.sum(lambda block: len(block.y))
    if n_rows < 2 * _ENOUGH_ROWS:
        return blocks
    cast = blocks.sum(VoteBlock.count_votes)
    chance = max(_ENOUGH_ROWS / n_rows, _ENOUGH_VOTES / cast[cast > 0].min(initial=n_rows))
    return blocks if chance > 0.5 else blocks.map(partial(VoteBlock.sample, chance=chance)).keep()


def _total(statistic: Callable[[VoteBlock], Any], n_classes: int, block: VoteBlock) -> Any:
    return reduce(add, threaded(statistic, block.runs(n_classes)))
