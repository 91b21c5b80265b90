"""What the rest of the library may ask of a label model."""

from typing import Any, Protocol, Self, runtime_checkable

from numpy.typing import NDArray

from weakly.blocks import Blocks
from weakly.votes import Evidence, Votes


@runtime_checkable
class LabelModelLike(Protocol):
    """Any label model, a user's own included."""

    def fit(self, votes: Votes, /) -> Any: ...

    def predict_proba(self, votes: Votes, /) -> NDArray:
        """Rows × classes, with the classes sorted."""


@runtime_checkable
class BlockLabelModel(LabelModelLike, Protocol):
    """A label model that fits rows in blocks, and explains itself, as the built-in ones do."""

    def fit_blocks(self, blocks: Blocks[Evidence], /) -> Self: ...

    def explain(self, votes: Votes, /) -> dict[str, NDArray]:
        """For one row: what each rule that voted adds to each class's score."""
