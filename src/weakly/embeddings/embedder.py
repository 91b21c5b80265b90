"""A handle on a pretrained model, small enough to go in a model file or to a Dask worker."""

from collections.abc import Iterable
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from weakly.base import constants
from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError, first_line, warn
from weakly.base.storage import stored
from weakly.compute import progress
from weakly.compute.cache import Cache
from weakly.embeddings.location import (
    DEFAULT_NAME,
    LISTED,
    DefaultModel,
    Location,
    locate,
    open_model,
)
from weakly.embeddings.tokenizer import Tokenizer
from weakly.embeddings.vocabulary import seem_foreign

# Model files hold this text's vector, so it never changes.
_PROBE = "On 3 May, Zoë's naïve café charged me $42 twice! Can you refund it? Merci, 谢谢."
_SAME_MODEL = 1e-3  # the distance allowed between its vectors; rounding gives about 1e-6
_TEXTS_AT_ONCE = 512
_UNRELATED = (
    "The goalkeeper saved a penalty in the last minute",
    "Simmer the lentils with garlic until they are soft",
    "Shares fell after the bank cut its forecast",
    "How do I sort a list by two keys?",
    "The comet will pass closest to the sun in April",
    "My landlord has not repaired the heating",
    "She plays the cello in a string quartet",
    "The senate rejected the treaty",
    "Take one tablet twice a day with water",
    "Is there a night train to the coast?",
    "Bees return to the hive before it rains",
    "I forgot my password again",
)


class Embedded(NamedTuple):
    vectors: NDArray  # texts × dimensions, as float32
    familiarity: NDArray  # the share of each text that the model knows as words


@stored("Embedder", "name probe prefix follows_settings")
@dataclass(frozen=True, eq=False)
class Embedder:
    """Gives each text a vector of length 1, or of zeros if the text is blank."""

    name: str
    probe: NDArray = field(repr=False)  # one text's vector, which tells models apart in any format
    # As in `Location`, so that a copy of the model runs as it did. The defaults are version 2's.
    prefix: str = field(default="", repr=False)
    follows_settings: bool = field(default=False, repr=False)
    location: Location | None = field(default=None, repr=False)

    @property
    def width(self) -> int:
        return len(self.probe)

    @property
    def spread(self) -> float:
        """The range of its cosines, from unrelated texts up to 1, as a part of the usual range."""
        return _spread(self._found()) if self.follows_settings else 1.0

    def __call__(self, texts: Iterable[str | None]) -> NDArray:
        """Texts × `width`, as float32. Only texts that the cache lacks reach the model."""
        return self._embedded(texts).vectors

    def read(self, texts: Iterable[str | None]) -> Embedded:
        """For a table's texts, with a warning if they seem to be in another language."""
        cells = list(texts)
        embedded = self._embedded(cells)
        filled = np.flatnonzero(embedded.vectors.any(axis=1))
        if seem_foreign([str(cells[row]) for row in filled], embedded.familiarity[filled]):
            vocabulary = open_model(self._found()).vocabulary
            if vocabulary and not vocabulary.is_multilingual:
                its_own = "English" if self.name == DEFAULT_NAME else "its own language"
                warn(
                    f"The embedding model {self.name!r} knows few of the words in many of these "
                    f"rows. It reads only {its_own}. For other languages, fit with "
                    "--embedding-model multilingual (in Python, embeddings='multilingual')."
                )
        return embedded

    def tokenizer(self) -> Tokenizer:
        if (settings := open_model(self._found()).tokenizer_settings) is None:
            raise WeaklyError(
                f"The embedding model {self.name!r} has no tokenizer.json, which a fast model "
                "needs. Use another, or fit without --fast."
            )
        return Tokenizer.of(settings)

    def opened(self, model: Any = True) -> "Embedder":
        """This embedder, ready to run: as it is, or from a name or folder with the same model."""
        embedder = self if model is True else replace(self, location=self._like(locate(model)))
        open_model(embedder._found()).embed([_PROBE])  # past the cache, which would hide its lack
        return embedder

    def _embedded(self, texts: Iterable[str | None]) -> Embedded:
        stripped = [(text or "").strip() for text in texts]
        # Shortest first, so that texts which can share a batch come together.
        rows = sorted(
            (i for i, text in enumerate(stripped) if text), key=lambda i: len(stripped[i])
        )
        vectors = np.zeros((len(stripped), self.width), np.float32)
        familiarity = np.zeros(len(stripped), np.float32)
        if rows:
            vectors[rows], familiarity[rows] = _embed(self._found(), [stripped[i] for i in rows])
        return Embedded(vectors, familiarity)

    def _like(self, location: Location) -> Location:
        return location._replace(prefix=self.prefix, follows_settings=self.follows_settings)

    def _found(self) -> Location:
        if self.location is None and self.name not in LISTED:
            raise WeaklyError(
                f"This model needs the embedding model {self.name!r}, which a model file can't "
                "open by itself. Give its name or folder: --embedding-model, or in Python "
                "weakly.load(path, embeddings=…)."
            )
        location = self.location or LISTED[self.name]
        probe = _probe(location)
        if probe.shape != self.probe.shape or not np.linalg.norm(probe - self.probe) < _SAME_MODEL:
            raise WeaklyError(
                f"This model was fitted with the embedding model {self.name!r}, and "
                f"{location.name!r} gives other vectors. Use the model of the fit, or fit again."
            )
        return location


def load_embedder(model: Any = True) -> Embedder:
    """`model` is True for the default, a name on Hugging Face, a folder, or an `Embedder`."""
    if isinstance(model, Embedder):
        return model
    location = locate(model)
    probe, name = _probe(location), location.name
    if location.modified:
        is_copy = open_model(location).fingerprint == DefaultModel.fingerprint
        name = DEFAULT_NAME if is_copy else Path(name).name
    return Embedder(name, probe, location.prefix, True, location)


def embed(texts: Iterable[str | None], model: bool | StrPath = True) -> NDArray:
    """Give each text a vector for its meaning. Only texts that the cache lacks reach the model.

    Parameters
    ----------
    texts : iterable of str
        A list, or a column of a table. A blank or missing text gets zeros.
    model : True, str or path, default=True
        The default model for English, "multilingual", a name on Hugging Face, or a folder.

    Returns
    -------
    ndarray of shape (n_texts, n_dimensions)
        As float32. Each row has length 1, so the product of two is their cosine.
    """
    return load_embedder(model).read(_as_texts(texts)).vectors


def _as_texts(texts: Any) -> list[str | None]:
    wanted = "`texts` is a list of texts, or one column of a table"
    if isinstance(texts, str | dict) or len(getattr(texts, "shape", ())) > 1:
        raise WeaklyError(f"{wanted}.")
    try:
        return pa.array(texts, pa.large_string(), from_pandas=True).to_pylist()
    except (TypeError, pa.ArrowException) as error:
        raise WeaklyError(f"{wanted}: {first_line(error)}") from error


@lru_cache(maxsize=16)
def _probe(location: Location) -> NDArray:
    return _embed(location, [_PROBE]).vectors[0]


@lru_cache(maxsize=16)
def _spread(location: Location) -> float:
    vectors = _embed(location, list(_UNRELATED)).vectors
    unrelated = np.median((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)])
    # Rounded, so that every processor gives the same.
    return float(np.clip((1 - unrelated) / (1 - constants.UNRELATED_COSINE), 0.01, 1).round(2))


def _embed(location: Location, texts: list[str]) -> Embedded:
    model = open_model(location)

    def compute(some: list[str]) -> list[bytes]:
        familiarity = model.vocabulary.familiarity(some) if model.vocabulary else np.ones(len(some))
        rows = np.column_stack([model.embed(some), familiarity]).astype("<f4")
        return [row.tobytes() for row in rows]

    def run() -> list[bytes]:
        if len(texts) > _TEXTS_AT_ONCE:
            progress.begin("Embedding texts")
        return Cache("embeddings", model.fingerprint).map(compute, texts, _TEXTS_AT_ONCE)

    held = copy_context().run(run)  # so that the caller's step gets its name back
    rows = np.frombuffer(b"".join(held), "<f4").reshape(len(texts), -1)
    return Embedded(rows[:, :-1], rows[:, -1])
