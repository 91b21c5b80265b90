"""Rules that vote on text which is close in meaning to their examples."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

from numpy.typing import NDArray

from weakly.embeddings import Embedder, load_embedder
from weakly.errors import WeaklyError
from weakly.rules.cells import Frame
from weakly.rules.vote_column import with_strength
from weakly.rules.voters import LABEL_KEYS, Voter, column_at, texts_in, vote_code

# Cosines under the default model, checked by benchmarks/similar_to.py.
MIN_SIMILARITY = 0.3
FULL_STRENGTH = 0.5  # the part of the way from the least cosine to 1 at which a vote is sure


class SimilarTo(Voter):
    keys = ("similar_to", "min_similarity", "column", *LABEL_KEYS)
    embedder: Embedder | None = None  # the default, which is loaded only to vote

    def __init__(self, keys: Mapping[str, Any], classes: Sequence[Any]) -> None:
        self.examples = texts_in(keys["similar_to"], "`similar_to`")
        self.least = keys.get("min_similarity", MIN_SIMILARITY)
        if not isinstance(self.least, int | float) or not 0 <= self.least < 1:
            raise WeaklyError(
                f"`min_similarity` is a cosine from 0 to below 1, not {self.least!r}."
            )
        self.column, self.k = column_at(keys), len(classes)
        self.columns = {self.column: "prose"}
        self.says = [vote_code(keys, classes)]

    def using(self, embedder: Embedder) -> Self:
        other = copy(self)
        other.embedder = embedder
        other.fingerprint = f"{self.fingerprint} {hash(embedder.probe.tobytes())}"
        return other

    def vote(self, frame: Frame) -> NDArray:
        embed = self.embedder or load_embedder()
        cosines = (embed(frame[self.column].texts) @ embed(self.examples).T).max(axis=1)
        strengths = (cosines - self.least) / (FULL_STRENGTH * (1 - self.least))
        return with_strength(self.says[0], strengths.clip(max=1), self.k)
