"""A handle on a pretrained model, small enough to go in a model file or to a Dask worker."""

import os
from collections.abc import Iterable
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, first_line
from weakly.base.storage import stored
from weakly.compute import progress
from weakly.compute.cache import Cache
from weakly.embeddings.onnx_model import DEFAULT_NAME, REPOSITORY, DefaultModel, from_folder
from weakly.embeddings.torch_model import TorchModel

# Model files hold this text's vector, so it never changes.
_PROBE = "On 3 May, Zoë's naïve café charged me $42 twice! Can you refund it? Merci, 谢谢."
_SAME_MODEL = 1e-3  # the distance allowed between its vectors; rounding gives about 1e-6
_TEXTS_AT_ONCE = 512


class Model(Protocol):
    fingerprint: str  # changes with anything that changes a vector

    def embed(self, texts: list[str]) -> NDArray:
        """Texts × dimensions, each row of length 1."""


class Location(NamedTuple):
    """Where a model is. Only the user says so, never a model file."""

    name: str  # on Hugging Face, or else an absolute path
    modified: int = 0  # of a folder, so that a process notices when it changes


_DEFAULT = Location(DEFAULT_NAME)


@stored("Embedder", "name probe")
@dataclass(frozen=True, eq=False)
class Embedder:
    """Gives each text a vector of length 1, or of zeros if the text is blank."""

    name: str
    probe: NDArray = field(repr=False)  # one text's vector, which tells models apart in any format
    location: Location | None = field(default=None, repr=False)

    @property
    def width(self) -> int:
        return len(self.probe)

    def __call__(self, texts: Iterable[str | None]) -> NDArray:
        """Texts × `width`, as float32. Only texts that the cache lacks reach the model."""
        stripped = [(text or "").strip() for text in texts]
        # Shortest first, so that texts which can share a batch come together.
        rows = sorted(
            (i for i, text in enumerate(stripped) if text), key=lambda i: len(stripped[i])
        )
        vectors = np.zeros((len(stripped), self.width), np.float32)
        if rows:
            vectors[rows] = copy_context().run(_embed, self._found(), [stripped[i] for i in rows])
        return vectors

    def found_at(self, model: Any) -> "Embedder":
        """This embedder, run from a name or folder that must hold the same model."""
        location = load_embedder(model).location or _DEFAULT
        self._check(location)
        return Embedder(self.name, self.probe, location)

    def _found(self) -> Location:
        if self.location is None and self.name != DEFAULT_NAME:
            raise WeaklyError(
                f"This model needs the embedding model {self.name!r}, which a model file can't "
                "open by itself. Give its name or folder: --embedding-model, or in Python "
                "weakly.load(path, embeddings=…)."
            )
        location = self.location or _DEFAULT
        self._check(location)
        return location

    def _check(self, location: Location) -> None:
        probe = _probe(location)
        if probe.shape != self.probe.shape or not np.linalg.norm(probe - self.probe) < _SAME_MODEL:
            raise WeaklyError(
                f"This model was fitted with the embedding model {self.name!r}, and "
                f"{location.name!r} gives other vectors. Use the model of the fit, or fit again."
            )


def load_embedder(model: Any = True) -> Embedder:
    """`model` is True for the default, a name on Hugging Face, a folder, or an `Embedder`."""
    if isinstance(model, Embedder):
        return model
    location = _locate(model)
    probe = _probe(location)
    if not location.modified:
        return Embedder(location.name, probe, location)
    is_copy = _open(location).fingerprint == DefaultModel.fingerprint
    return Embedder(DEFAULT_NAME if is_copy else Path(location.name).name, probe, location)


def _locate(model: Any) -> Location:
    if model is True or model is np.True_:
        return _DEFAULT
    if not isinstance(model, str | os.PathLike) or model == "":
        raise WeaklyError(f"`embeddings` is True, a model's name or a folder, not {model!r}.")
    folder = Path(model).expanduser()
    if folder.is_dir():
        files = [folder, *folder.glob("*"), *folder.glob("onnx/*")]
        return Location(
            str(folder.resolve()), max(1, *(each.lstat().st_mtime_ns for each in files))
        )
    if not isinstance(model, str) or folder.exists() or folder.is_absolute() or model[0] == ".":
        raise WeaklyError(f"The embedding model {str(model)!r} is not a folder.")
    is_default = model in (DEFAULT_NAME, REPOSITORY, f"sentence-transformers/{DEFAULT_NAME}")
    return _DEFAULT if is_default else Location(model)


@lru_cache(maxsize=4)
def _open(location: Location) -> Model:
    if location == _DEFAULT:
        return DefaultModel()
    if location.modified and not Path(location.name).is_dir():
        raise WeaklyError(f"The embedding model's folder {location.name} is not on this machine.")
    try:
        return (from_folder(Path(location.name)) if location.modified else None) or TorchModel(
            location.name
        )
    except WeaklyError:
        raise
    except Exception as error:  # each library has errors of its own
        raise WeaklyError(
            f"Can't open the embedding model {location.name!r}: {first_line(error)}"
        ) from error


@lru_cache(maxsize=16)
def _probe(location: Location) -> NDArray:
    return copy_context().run(_embed, location, [_PROBE])[0]


def _embed(location: Location, texts: list[str]) -> NDArray:
    """Run in a context of its own, so that the caller's step gets its name back."""
    model = _open(location)

    def compute(some: list[str]) -> list[bytes]:
        return [vector.tobytes() for vector in model.embed(some).astype("<f4")]

    if len(texts) > _TEXTS_AT_ONCE:
        progress.begin("Embedding texts")
    held = Cache("embeddings", model.fingerprint).map(compute, texts, _TEXTS_AT_ONCE)
    return np.frombuffer(b"".join(held), "<f4").reshape(len(texts), -1)
