"""Any model of the sentence-transformers library."""

import hashlib
from threading import Lock

import joblib
from numpy.typing import NDArray

from weakly.embeddings.vocabulary import Vocabulary
from weakly.embeddings.windows import averaged, windows


class TorchModel:
    def __init__(self, name: str, revision: str | None, prefix: str) -> None:
        """`prefix` goes before each text, unless the model has a default prompt."""
        from sentence_transformers import SentenceTransformer

        self.model = model = SentenceTransformer(name, revision=revision)
        self.prompt = model.prompts.get(model.default_prompt_name) or prefix
        self.lock = Lock()  # the tokenizer changes its own settings in each call
        self.tokenizer = tokenizer = model.tokenizer
        # Only a fast tokenizer can say where a token lies. Static models have no longest input.
        self.is_fast = getattr(tokenizer, "is_fast", False)
        self.vocabulary = None
        if self.is_fast:
            self.vocabulary = Vocabulary(self._ids, tokenizer.unk_token_id, len(tokenizer))
            self.room = model.max_seq_length - len(tokenizer(self.prompt)["input_ids"])
        backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
        self.tokenizer_settings = backend.to_str() if hasattr(backend, "to_str") else None
        self.fingerprint = self._fingerprint()

    def embed(self, texts: list[str]) -> NDArray:
        with self.lock:
            return averaged(self._embed_pieces, [self._pieces(text) for text in texts])

    def _fingerprint(self) -> str:
        model, weights = self.model, hashlib.sha256()
        for each in model.state_dict().values():
            weights.update(each.float().cpu().contiguous().numpy())
        config = getattr(getattr(model[0], "auto_model", None), "config", None)
        # The model's description holds its modules' settings, such as the pooling.
        parts = [weights.hexdigest(), str(model), config and config.to_json_string(), self.prompt]
        parts += [self.tokenizer_settings or self.tokenizer]
        return joblib.hash([*parts, model.max_seq_length, model.truncate_dim])

    def _ids(self, texts: list[str]) -> list[list[int]]:
        with self.lock:
            return self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]

    def _pieces(self, text: str) -> list[str]:
        if not self.is_fast:
            return [text]
        tokens = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        offsets = tokens["offset_mapping"]
        spans = windows(len(offsets), self.room)
        if len(spans) == 1:
            return [text]
        return [text[offsets[span.start][0] : offsets[span.stop - 1][1]] for span in spans]

    def _embed_pieces(self, pieces: list[str]) -> NDArray:
        return self.model.encode(pieces, prompt=self.prompt or None, show_progress_bar=False)
