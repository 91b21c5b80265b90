"""Any model of the sentence-transformers library."""

import hashlib
from threading import Lock

from numpy.typing import NDArray

from weakly.base.errors import WeaklyError
from weakly.embeddings.windows import averaged, windows


class TorchModel:
    def __init__(self, name: str) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise WeaklyError(
                f"The embedding model {name!r} is not the default, nor a folder with model.onnx "
                "and tokenizer.json. To run it: pip install sentence-transformers"
            ) from error
        self.model = SentenceTransformer(name)
        self.lock = Lock()  # the tokenizer changes its own settings in each call
        digest = hashlib.sha256()
        for weights in self.model.state_dict().values():
            digest.update(weights.float().cpu().contiguous().numpy())
        # The description holds the pooling and the longest input.
        self.fingerprint = f"{digest.hexdigest()} {self.model} {self.model.max_seq_length}"

    def embed(self, texts: list[str]) -> NDArray:
        with self.lock:
            return averaged(self._embed_pieces, [self._pieces(text) for text in texts])

    def _pieces(self, text: str) -> list[str]:
        tokenizer = self.model.tokenizer
        if not getattr(tokenizer, "is_fast", False):  # it can't say where a token lies
            return [text]
        tokens = tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        offsets = tokens["offset_mapping"]
        spans = windows(len(offsets), self.model.max_seq_length - 2)
        if len(spans) == 1:
            return [text]
        return [text[offsets[span.start][0] : offsets[span.stop - 1][1]] for span in spans]

    def _embed_pieces(self, pieces: list[str]) -> NDArray:
        return self.model.encode(pieces, show_progress_bar=False)
