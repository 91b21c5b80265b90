"""From a raw table to a matrix of features."""

from weakly.features.encoder import Encoder
from weakly.features.table_encoder import TableEncoder
