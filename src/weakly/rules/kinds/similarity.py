"""Rules that vote on text which is close in meaning to their examples."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

from weakly.base.errors import WeaklyError
from weakly.compute.arrays import row_products
from weakly.embeddings import Embedder, load_embedder
from weakly.rules.cells import Frame
from weakly.rules.vote_column import VoteColumn
from weakly.rules.voter import LABEL_KEYS, Voter, column_at, texts_in, vote_code

MIN_SIMILARITY = 0.3  # a cosine under the default model, checked by benchmarks/similar_to.py


class SimilarTo(Voter):
    keys = ("similar_to", "min_similarity", "column", *LABEL_KEYS)
    needs_label = needs_embeddings = True
    embedder: Embedder | None = None  # the default, which is loaded only to vote

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        self.examples = texts_in(keys["similar_to"], "`similar_to`")
        self.least = keys.get("min_similarity")
        if self.least is not None and not (
            isinstance(self.least, int | float) and 0 <= self.least < 1
        ):
            raise WeaklyError(
                f"`min_similarity` is a cosine from 0 to below 1, not {self.least!r}."
            )
        self.column = column_at(keys)
        self.columns = {self.column: "prose"}
        self.says = [vote_code(keys, classes)]

    def using(self, embedder: Embedder) -> Self:
        other = copy(self)
        other.embedder = embedder
        model = embedder.probe.tobytes(), embedder.follows_settings
        other.fingerprint = f"{self.fingerprint} {hash(model)}"
        return other

    def vote(self, frame: Frame) -> VoteColumn:
        embed = self.embedder or load_embedder()
        vectors = frame[self.column].vectors(embed)
        cosines = row_products(vectors, embed(self.examples).T).max(axis=1)
        least = 1 - (1 - MIN_SIMILARITY) * embed.spread if self.least is None else self.least
        return VoteColumn.graded(self.says[0], (cosines.clip(max=1) - least) / (1 - least))
