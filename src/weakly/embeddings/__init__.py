"""From texts to vectors, by a pretrained model."""

from weakly.embeddings.embedder import Embedder, load_embedder, unit_rows

__all__ = ["Embedder", "load_embedder", "unit_rows"]
