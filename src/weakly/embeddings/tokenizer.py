"""An embedding model's tokenizer, which needs neither the model nor its files."""

import json
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import require
from weakly.base.storage import stored


@stored("Tokenizer", "content")
@dataclass(frozen=True, eq=False)
class Tokenizer:
    """Splits texts into word pieces, whole and with no marks added."""

    content: NDArray = field(repr=False)  # the bytes of a tokenizer.json

    @classmethod
    def of(cls, settings: str | bytes) -> Self:
        bare = json.loads(settings) | dict.fromkeys(["padding", "truncation", "post_processor"])
        return cls(np.frombuffer(json.dumps(bare, ensure_ascii=False).encode(), np.uint8))

    @cached_property
    def settings(self) -> str:
        return self.content.tobytes().decode()

    def __len__(self) -> int:
        return _opened(self.settings).get_vocab_size()

    def __call__(self, texts: list[str]) -> list[list[int]]:
        return [each.ids for each in _opened(self.settings).encode_batch(texts)]

    def with_padding(self) -> str:
        """A tokenizer.json that pads a batch to its longest text, with an id that is no piece."""
        settings = json.loads(self.settings)
        marks = [each for each in settings.get("added_tokens", ()) if each["special"]]
        mark = marks[0] if marks else {"id": len(self), "content": "[PAD]"}
        padding: dict[str, Any] = {
            "strategy": "BatchLongest",
            "direction": "Right",
            "pad_to_multiple_of": None,
        }
        padding |= {"pad_id": mark["id"], "pad_type_id": 0, "pad_token": mark["content"]}
        return json.dumps(settings | {"padding": padding}, ensure_ascii=False)

    def spelt(self, pieces: list[int]) -> list[str]:
        """Each as it reads after a word: " fund", or "ing". Padding and other marks are empty."""
        decode, (word,) = _opened(self.settings).decode, self(["a"])
        return [decode([*word, piece]).removeprefix(decode(word)) for piece in pieces]


def compiled(settings: str) -> Any:
    tokenizer = require("tokenizers", "embeddings").Tokenizer.from_str(settings)
    # Version 1 encodes only once compiled. sentence-transformers holds users at version 0.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


_opened = lru_cache(maxsize=4)(compiled)  # apart from `Tokenizer`, which must be easy to pickle
