"""From texts to vectors, by a pretrained model."""

from weakly.embeddings.embedder import Embedder, embed, load_embedder
from weakly.embeddings.forecast import warn_if_slow
from weakly.embeddings.location import DEFAULT_NAME
from weakly.embeddings.tokenizer import Tokenizer
