"""From what the user calls a model to its files, and to the library that runs them."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import joblib
import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, first_line, require
from weakly.embeddings.onnx_model import OnnxModel, digest
from weakly.embeddings.recipe import MAX_TOKENS, NotOnOnnx, Recipe, read_recipe, recipe_in_version_2
from weakly.embeddings.torch_model import TorchModel
from weakly.embeddings.vocabulary import Vocabulary

DEFAULT_NAME = "all-MiniLM-L6-v2"
_REPOSITORY, _REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_DIGESTS = (
    "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
)
_E5 = re.compile(r"e5-(small|base|large)(?!-instruct)", re.I)  # their files name no prompt
_WANTED = ["*config*.json", "modules.json", "tokenizer.json", "*Dense/*.safetensors"]
_WANTED += ["model.onnx*", "onnx/*"]
_OTHER_GRAPHS = ["onnx/model[-_]*", "openvino/*"]  # quantised and optimised ones


class Model(Protocol):
    @property
    def fingerprint(self) -> str:
        """Changes with anything that changes a vector."""

    @property
    def vocabulary(self) -> Vocabulary | None: ...

    @property
    def tokenizer_settings(self) -> str | None:
        """As a tokenizer.json holds them."""

    def embed(self, texts: list[str]) -> NDArray:
        """Texts × dimensions, each row of length 1."""


class Location(NamedTuple):
    """Where a model is, and how to run it. A model file can name only those in `LISTED`."""

    name: str  # on Hugging Face, or else an absolute path
    revision: str | None = None
    modified: int = 0  # of a folder, so that a process notices when it changes
    prefix: str = ""  # goes before each text, unless the model has a default prompt
    follows_settings: bool = True  # of its folder; those of version 2 files did so only in part


DEFAULT = Location(DEFAULT_NAME)
MULTILINGUAL = Location(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)
LISTED = {each.name: each for each in (DEFAULT, MULTILINGUAL)}
_ALIASES = {"multilingual": MULTILINGUAL}
_ALIASES |= dict.fromkeys([_REPOSITORY, f"sentence-transformers/{DEFAULT_NAME}"], DEFAULT)


def locate(model: Any) -> Location:
    """`model` is True for the default, a name on Hugging Face or a folder."""
    if model is True or model is np.True_:
        return DEFAULT
    if not isinstance(model, str | os.PathLike) or model == "":
        raise WeaklyError(f"`embeddings` is True, a model's name or a folder, not {model!r}.")
    folder = Path(model).expanduser()
    if folder.is_dir():
        files = [folder, *folder.glob("*"), *folder.glob("*/*")]
        modified = max(1, *(each.stat().st_mtime_ns for each in files if each.exists()))
        path = str(folder.resolve())
        return Location(path, modified=modified, prefix=_prefix(path))
    if listed := (LISTED | _ALIASES).get(str(model)):
        return listed
    if not isinstance(model, str) or folder.exists() or folder.is_absolute() or model[0] == ".":
        raise WeaklyError(f"The embedding model {str(model)!r} is not a folder.")
    return Location(model, prefix=_prefix(model))


def _prefix(name: str) -> str:
    return "query: " if _E5.search(name) else ""


@lru_cache(maxsize=4)
def open_model(location: Location) -> Model:
    if location.name == DEFAULT_NAME:
        return DefaultModel()
    if location.modified and not Path(location.name).is_dir():
        raise WeaklyError(f"The embedding model's folder {location.name} is not on this machine.")
    try:
        try:
            return _on_onnx(location)
        except NotOnOnnx as reason:
            return _on_torch(location, reason)
    except WeaklyError:
        raise
    except Exception as error:  # each library has errors of its own
        raise WeaklyError(
            f"Can't open the embedding model {location.name!r}: {first_line(error)}"
        ) from error


def _on_onnx(location: Location) -> Model:
    if not find_spec("onnxruntime"):
        raise NotOnOnnx("the 'embeddings' extra is not installed")
    folder = Path(location.name) if location.modified else _downloaded(location)
    graph, tokenizer = _graph_in(folder), folder / "tokenizer.json"
    if graph is None or not tokenizer.exists():
        raise NotOnOnnx(f"it has no {'tokenizer.json' if graph else 'model.onnx'}")
    # The default's own export does not say how long an input it was trained on.
    is_default = digest(tokenizer) == _DEFAULT_DIGESTS[1] and digest(graph) == _DEFAULT_DIGESTS[0]
    recipe = read_recipe(folder, MAX_TOKENS if is_default else None)
    if location.modified and not location.follows_settings:
        recipe = recipe_in_version_2(folder, recipe)
    return OnnxModel(graph, tokenizer, replace(recipe, prompt=recipe.prompt or location.prefix))


def _graph_in(folder: Path) -> Path | None:
    return next(filter(Path.exists, [folder / "onnx/model.onnx", folder / "model.onnx"]), None)


def _on_torch(location: Location, reason: NotOnOnnx) -> Model:
    if not find_spec("sentence_transformers"):
        raise WeaklyError(
            f"The embedding model {location.name!r} can't run on ONNX Runtime, as {reason}. "
            "To run it on PyTorch: pip install sentence-transformers"
        )
    return TorchModel(location.name, location.revision, location.prefix)


def _downloaded(location: Location) -> Path:
    """The model's settings, and its ONNX export if it has one."""
    hub = require("huggingface_hub", "embeddings")
    name = location.name if "/" in location.name else f"sentence-transformers/{location.name}"
    files = {"allow_patterns": _WANTED, "ignore_patterns": _OTHER_GRAPHS}
    snapshot = partial(hub.snapshot_download, name, revision=location.revision, **files)
    with suppress(FileNotFoundError):  # an export that is at hand is never asked for again
        if _graph_in(folder := Path(snapshot(local_files_only=True))):
            return folder
    try:
        return Path(snapshot())
    except Exception as error:  # the client's errors have no common base
        raise NotOnOnnx(f"it is no folder, and can't be fetched ({first_line(error)})") from error


class DefaultModel:
    """It is fetched and opened only for a text that the cache lacks."""

    fingerprint = joblib.hash((_DEFAULT_DIGESTS, Recipe()))

    def __init__(self) -> None:
        require("onnxruntime", "embeddings")

    @property
    def vocabulary(self) -> Vocabulary:
        return self._model.vocabulary

    @property
    def tokenizer_settings(self) -> str:
        return self._model.tokenizer_settings

    def embed(self, texts: list[str]) -> NDArray:
        return self._model.embed(texts)

    @cached_property
    def _model(self) -> OnnxModel:
        graph, tokenizer = fetch("onnx/model.onnx"), fetch("tokenizer.json")
        if (digest(graph), digest(tokenizer)) != _DEFAULT_DIGESTS:
            raise WeaklyError(f"The files in {graph.parents[3]} are damaged. Delete that folder.")
        return OnnxModel(graph, tokenizer, Recipe())


def fetch(file: str) -> Path:
    """A file of the default model. Once Hugging Face's cache holds it, this needs no network."""
    hub = require("huggingface_hub", "embeddings")
    try:
        return Path(hub.hf_hub_download(_REPOSITORY, file, revision=_REVISION))
    except Exception as error:  # the client's errors have no common base
        raise WeaklyError(
            f"Can't fetch the embedding model {DEFAULT_NAME} (90 MB). Connect to huggingface.co "
            "once, with HF_HOME set to a folder if you have no home folder. Or copy "
            f"onnx/model.onnx and tokenizer.json from huggingface.co/{_REPOSITORY} "
            "to a folder, and pass --embedding-model FOLDER (in Python, embeddings=FOLDER). "
            f"The cause: {first_line(error)}"
        ) from error
