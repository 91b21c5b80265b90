"""What one model learns. Several targets can be learnt on the same prepared features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from weakly.compute.blocks import Blocks
from weakly.dataset.rows import RowCounts, Rows


@dataclass(frozen=True)
class Target:
    """Classes, and all that is known of them. Codes, in the rows too, index `classes`."""

    classes: list[Any]  # sorted
    positive: int | None  # the class that known positives are, and known negatives are not
    blocks: Blocks[Rows]
    counts: RowCounts  # of those
    sampled: Rows  # those of them whose features were prepared
    prior: float | None = None  # the share of `positive`, if the user gave it
    balance: NDArray | None = None  # each class's share, likewise
    descriptions: Mapping[int, Sequence[str]] = field(default_factory=dict)
    keywords: Sequence[str] = ()  # with descriptions: each class's, as one text
    otherwise: int | None = None  # with descriptions: the class of rows that fit none
    votes_are_sampled: bool = False  # whether most rows have no vote only as they were not asked
