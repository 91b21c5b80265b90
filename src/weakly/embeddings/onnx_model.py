"""A transformer on ONNX Runtime."""

import hashlib
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import require
from weakly.embeddings.recipe import NotOnOnnx, Recipe
from weakly.embeddings.tokenizer import compiled
from weakly.embeddings.vocabulary import Vocabulary
from weakly.embeddings.windows import averaged, windows

_BATCH_TOKENS = 512  # more is no faster, as it leaves the processor's cache
_INPUTS = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}
_TOKEN_OUTPUTS = ["token_embeddings", "last_hidden_state"]


class OnnxModel:
    """Only pieces of equal length share a batch, and each batch runs on one thread.

    So no time goes on padding, and a text's vector depends on neither its neighbours nor the cores.
    """

    def __init__(self, graph: Path, tokenizer: Path, recipe: Recipe) -> None:
        runtime = require("onnxruntime", "embeddings")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # errors are raised, and need not be printed too
        self.session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.types = {each.name: each.type for each in self.session.get_inputs()}
        if unknown := sorted(self.types.keys() - _INPUTS):
            raise NotOnOnnx(f"its graph takes {unknown[0]}")
        outputs = [each.name for each in self.session.get_outputs()]
        if not recipe.pooling and "sentence_embedding" not in outputs:
            recipe = replace(recipe, pooling=("mean",))
        wanted = _TOKEN_OUTPUTS if recipe.pooling else ["sentence_embedding"]
        self.output = next((name for name in wanted if name in outputs), outputs[0])

        self.recipe, settings = recipe, json.loads(tokenizer.read_bytes())
        self.tokenizer_settings = json.dumps(settings | {"padding": None, "truncation": None})
        self.tokenizer = compiled(self.tokenizer_settings)
        self.before, self.after = self._special_tokens()
        self.n_prompt = len(self._ids([recipe.prompt])[0])
        model = settings["model"]
        unknown_id = model.get("unk_id", self.tokenizer.token_to_id(model.get("unk_token") or ""))
        self.vocabulary = Vocabulary(self._ids, unknown_id, self.tokenizer.get_vocab_size())

        content = graph.read_bytes()
        # Such a graph rounds to 8 bits on a scale that it takes from the whole batch.
        self.batch_tokens = 1 if b"DynamicQuantize" in content else _BATCH_TOKENS
        files = [graph, *_external_weights(graph, content), tokenizer]
        self.fingerprint = joblib.hash((tuple(map(digest, files)), recipe))

    def embed(self, texts: list[str]) -> NDArray:
        encoded = self._ids([self.recipe.prompt + text for text in texts])
        return averaged(self._embed_pieces, [self._pieces(ids) for ids in encoded])

    def _ids(self, texts: list[str]) -> list[list[int]]:
        texts = [text.lower() for text in texts] if self.recipe.lower_case else texts
        return [each.ids for each in self.tokenizer.encode_batch(texts, add_special_tokens=False)]

    def _special_tokens(self) -> tuple[list[int], list[int]]:
        """Those before and after every text."""
        marked, (bare,) = self.tokenizer.encode("a").ids, self._ids(["a"])
        start = next(at for at in range(len(marked) + 1) if marked[at:][: len(bare)] == bare)
        return marked[:start], marked[start + len(bare) :]

    def _pieces(self, ids: list[int]) -> list[list[int]]:
        """Each window of the text, after the prompt. A graph can't run on no token at all."""
        head, text = [*self.before, *ids[: self.n_prompt]], ids[self.n_prompt :]
        spans = windows(len(text), self.recipe.max_tokens - len(head) - len(self.after))
        return [[*head, *text[span], *self.after] or [0] for span in spans]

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
        ids, recipe = np.array(batch), self.recipe
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1] + recipe.first_position,
        }
        inputs = {
            name: known[name].astype(np.int32 if kind == "tensor(int32)" else np.int64)
            for name, kind in self.types.items()
        }
        output = self.session.run([self.output], inputs)[0].astype(np.float32, copy=False)
        if output.ndim == 3:  # else the graph has pooled its tokens
            n_prompt = len(self.before) + self.n_prompt if recipe.prompt else 0
            output = recipe.pooled(output, n_prompt)
        return output[:, : recipe.width]


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _external_weights(graph: Path, content: bytes) -> list[Path]:
    """The files whose relative paths the graph holds."""
    folder = graph.parent
    near = filter(Path.is_file, sorted({*folder.glob("*"), *folder.glob("*/*")} - {graph}))
    return [path for path in near if os.fsencode(path.relative_to(folder).as_posix()) in content]


def _threads() -> int:
    """Dask sets OMP_NUM_THREADS on its workers, which already share out the cores."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(setting), 1) if setting.isdecimal() else joblib.cpu_count()
