"""From texts to vectors, by a pretrained model."""

from weakly.embeddings.embedder import Embedder, load_embedder
from weakly.embeddings.onnx_model import DEFAULT_NAME
