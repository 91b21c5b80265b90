"""What a model's folder says about making a vector, read as sentence-transformers reads it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import require

MAX_TOKENS = 256  # where no file says
# From texts × tokens × dimensions, with each token's place from 1. Each has an older name too.
_POOLINGS: dict[tuple[str, str], Callable[[NDArray, NDArray], NDArray]] = {
    ("cls", "cls_token"): lambda tokens, _: tokens[:, 0],
    ("max", "max_tokens"): lambda tokens, _: tokens.max(axis=1),
    ("mean", "mean_tokens"): lambda tokens, _: tokens.mean(axis=1),
    ("mean_sqrt_len_tokens",) * 2: lambda tokens, places: tokens.sum(axis=1) / len(places) ** 0.5,
    ("weightedmean", "weightedmean_tokens"): lambda tokens, places: np.average(tokens, 1, places),
    ("lasttoken",) * 2: lambda tokens, _: tokens[:, -1],
}
_POOLING_OF = {name: pool for (name, _), pool in _POOLINGS.items()}


class NotOnOnnx(Exception):
    """Why a model needs sentence-transformers."""


class Dense(NamedTuple):
    weight: NDArray
    bias: NDArray | float
    has_tanh: bool

    def __call__(self, vectors: NDArray) -> NDArray:
        # Row by row, as BLAS rounds a row by its place in the matrix.
        mapped = np.array([self.weight @ vector for vector in vectors]) + self.bias
        return np.tanh(mapped) if self.has_tanh else mapped


@dataclass(frozen=True)
class Recipe:
    """All that decides a vector, beside the weights and the tokenizer."""

    max_tokens: int = MAX_TOKENS
    prompt: str = ""
    lower_case: bool = False
    first_position: int = 0
    pooling: tuple[str, ...] = ("mean",)  # none, if no file says
    pools_prompt: bool = True
    layers: tuple[Dense, ...] = ()
    width: int | None = None

    def pooled(self, tokens: NDArray, n_prompt: int) -> NDArray:
        """From texts × tokens × dimensions, whose first `n_prompt` tokens lead up to the text."""
        skipped = 0 if self.pools_prompt else min(n_prompt, tokens.shape[1] - 1)
        places = np.arange(skipped, tokens.shape[1]) + 1
        vectors = np.hstack([_POOLING_OF[n](tokens[:, skipped:], places) for n in self.pooling])
        for layer in self.layers:
            vectors = layer(vectors)
        return vectors


def read_recipe(folder: Path, max_tokens: int | None = None) -> Recipe:
    """`max_tokens` goes before any longest input but that of sentence-transformers' own file."""
    modules = _json(folder / "modules.json")
    kinds = [each["type"].rpartition(".")[2] for each in modules]
    last = ["Normalize"] * (kinds[-1:] == ["Normalize"])
    if kinds and kinds != ["Transformer", "Pooling", *["Dense"] * kinds.count("Dense"), *last]:
        raise NotOnOnnx(f"its modules are {', '.join(kinds)}")
    paths = [folder / each["path"] for each in modules]
    pooling = _json((paths[1] if paths else folder / "1_Pooling") / "config.json")
    config, own = _json(folder / "config.json"), _json(folder / "config_sentence_transformers.json")
    transformer: dict[str, Any] = next(map(_json, folder.glob("sentence_*_config.json")), {})
    # These models number their positions from after the padding token's.
    is_offset = config.get("model_type", "").endswith(("roberta", "mpnet", "camembert"))
    first_position = config.get("pad_token_id", 1) + 1 if is_offset else 0
    return Recipe(
        transformer.get("max_seq_length") or max_tokens or _longest(folder, config, first_position),
        (own.get("prompts") or {}).get(own.get("default_prompt_name")) or "",
        bool(transformer.get("do_lower_case")),
        first_position,
        _poolings(pooling, config),
        pooling.get("include_prompt", True),
        tuple(_dense(path) for path, kind in zip(paths, kinds, strict=True) if kind == "Dense"),
        own.get("truncate_dim"),
    )


def recipe_in_version_2(folder: Path, recipe: Recipe) -> Recipe:
    """How a folder that averages its tokens was run for model files of version 2."""
    if recipe.layers or recipe.pooling not in ((), ("mean",)):
        return recipe
    return Recipe(_json(folder / "sentence_bert_config.json").get("max_seq_length") or MAX_TOKENS)


def _longest(folder: Path, config: dict[str, Any], first_position: int) -> int:
    positions = config.get("max_position_embeddings") or config.get("n_positions") or 0
    limits = _json(folder / "tokenizer_config.json").get("model_max_length") or 0
    # −1 and 10³⁰ stand for no limit.
    if stated := [each for each in (limits, positions - first_position) if 0 < each < 10**9]:
        return int(min(stated))
    return (_json(folder / "tokenizer.json").get("truncation") or {}).get("max_length", MAX_TOKENS)


def _poolings(settings: dict[str, Any], config: dict[str, Any]) -> tuple[str, ...]:
    if not settings:
        is_decoder = any(name.endswith("ForCausalLM") for name in config.get("architectures") or ())
        return ("lasttoken",) if is_decoder and config.get("is_causal", True) else ()
    flagged = [name for name, older in _POOLINGS if settings.get(f"pooling_mode_{older}")]
    names = settings.get("pooling_mode") or flagged or "mean"
    names = (names,) if isinstance(names, str) else tuple(names)
    if set(names) - _POOLING_OF.keys():
        raise NotOnOnnx(f"it pools by {', '.join(names)}")
    return names


def _dense(folder: Path) -> Dense:
    settings, path = _json(folder / "config.json"), folder / "model.safetensors"
    activation = settings.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in ("Tanh", "Identity") or settings.get("use_residual") or not path.exists():
        raise NotOnOnnx(f"its layer {folder.name} needs PyTorch")
    held = require("safetensors.numpy", "embeddings").load_file(path)
    return Dense(held["linear.weight"], held.get("linear.bias", 0.0), activation == "Tanh")


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}
