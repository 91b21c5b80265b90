"""A transformer on ONNX Runtime, whose token vectors are averaged."""

import hashlib
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, first_line, require
from weakly.embeddings.windows import averaged, windows

DEFAULT_NAME = "all-MiniLM-L6-v2"
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MAX_TOKENS = 256  # where the folder doesn't say
_BATCH_TOKENS = 512  # more is no faster, as it leaves the processor's cache


class OnnxModel:
    """Only pieces of equal length share a batch, and each batch runs on one thread.

    So no time goes on padding, and a text's vector depends on neither its neighbours nor the cores.
    """

    def __init__(self, graph: Path, tokenizer: Path, max_tokens: int = _MAX_TOKENS) -> None:
        runtime = require("onnxruntime", "embeddings")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # errors are raised, and need not be printed too
        self.session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.tokenizer = _read_tokenizer(tokenizer)
        self.first, self.last = self.tokenizer.encode("").ids  # the marks around every text
        self.max_tokens = max_tokens
        weights = graph.read_bytes()
        # Such a graph rounds to 8 bits on a scale that it takes from the whole batch.
        self.batch_tokens = 1 if b"DynamicQuantize" in weights else _BATCH_TOKENS
        digests = (hashlib.sha256(each).hexdigest() for each in (weights, tokenizer.read_bytes()))
        self.fingerprint = " ".join([*digests, str(max_tokens)])

    def embed(self, texts: list[str]) -> NDArray:
        encoded = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        return averaged(self._embed_pieces, [self._pieces(each.ids) for each in encoded])

    def _pieces(self, ids: list[int]) -> list[list[int]]:
        spans = windows(len(ids), self.max_tokens - 2)
        return [[self.first, *ids[span], self.last] for span in spans]

    def _embed_pieces(self, pieces: list[list[int]]) -> NDArray:
        lengths = np.array([len(piece) for piece in pieces])
        batches: list[NDArray] = []
        for length in np.unique(lengths)[::-1]:
            rows = np.flatnonzero(lengths == length)
            size = max(self.batch_tokens // length, 1)
            batches += np.split(rows, range(size, len(rows), size))
        with ThreadPoolExecutor(_threads()) as pool:
            vectors = list(pool.map(self._run, ([pieces[i] for i in rows] for rows in batches)))
        return np.concatenate(vectors)[np.concatenate(batches).argsort()]

    def _run(self, batch: Sequence[list[int]]) -> NDArray:
        ids = np.array(batch, np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        inputs = {each.name: known[each.name] for each in self.session.get_inputs()}
        return self.session.run(None, inputs)[0].mean(axis=1)


class DefaultModel:
    """It is fetched and opened only for a text that the cache lacks."""

    fingerprint = (
        "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e "
        "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0 256"
    )

    def __init__(self) -> None:
        require("onnxruntime", "embeddings")

    def embed(self, texts: list[str]) -> NDArray:
        return self._model.embed(texts)

    @cached_property
    def _model(self) -> OnnxModel:
        graph = fetch("onnx/model.onnx")
        model = OnnxModel(graph, fetch("tokenizer.json"))
        if model.fingerprint != self.fingerprint:
            raise WeaklyError(f"The files in {graph.parents[3]} are damaged. Delete that folder.")
        return model


def fetch(file: str) -> Path:
    """A file of the default model. Once Hugging Face's cache holds it, this needs no network."""
    hub = require("huggingface_hub", "embeddings")
    try:
        return Path(hub.hf_hub_download(REPOSITORY, file, revision=REVISION))
    except Exception as error:  # the client's errors have no common base
        raise WeaklyError(
            f"Can't fetch the embedding model {DEFAULT_NAME} (90 MB). Connect to huggingface.co "
            f"once, or copy onnx/model.onnx and tokenizer.json from huggingface.co/{REPOSITORY} "
            "to a folder, and pass --embedding-model FOLDER (in Python, embeddings=FOLDER). "
            f"The cause: {first_line(error)}"
        ) from error


def from_folder(folder: Path) -> OnnxModel | None:
    """The folder's model, unless it has no ONNX file or does more than average the tokens."""
    graphs = [path for path in (folder / "onnx/model.onnx", folder / "model.onnx") if path.exists()]
    modules = {each["type"].rpartition(".")[2] for each in _json(folder / "modules.json")}
    pooling = _json(folder / "1_Pooling/config.json")
    averages = pooling.get(
        "pooling_mode_mean_tokens", pooling.get("pooling_mode", "mean") == "mean"
    )
    if not graphs or not averages or modules - {"Transformer", "Pooling", "Normalize"}:
        return None
    max_tokens = _json(folder / "sentence_bert_config.json").get("max_seq_length")
    return OnnxModel(graphs[0], folder / "tokenizer.json", max_tokens or _MAX_TOKENS)


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _read_tokenizer(path: Path) -> Any:
    settings = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
    tokenizer = require("tokenizers", "embeddings").Tokenizer.from_str(json.dumps(settings))
    # Version 1 encodes only once compiled. sentence-transformers holds users at version 0.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _threads() -> int:
    """Dask sets OMP_NUM_THREADS on its workers, which already share out the cores."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(setting), 1) if setting.isdecimal() else cpu_count()
