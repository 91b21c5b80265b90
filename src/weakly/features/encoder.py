"""From any table to the matrix that a fitted model reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from weakly.errors import WeaklyError, first_line, quoted
from weakly.features.table_encoder import TableEncoder
from weakly.storage import stored
from weakly.tables import Table, open_table
from weakly.tables.view import View


@stored("Encoder", "input_columns", "kinds", "meaningful", "transformer", "as_pandas")
@dataclass(frozen=True)
class Encoder:
    """Finds the features in a table, types them as in the fit, and transforms them."""

    input_columns: list[str]  # all columns of the fitted table, which name those of a bare array
    kinds: dict[str, str]  # the feature columns, each with its kind
    meaningful: list[str]  # text that is never taken for a missing value
    transformer: Any  # a TableEncoder, "passthrough", or the user's own, fitted
    as_pandas: bool  # whether the user's transformer was fitted on pandas

    def open(self, X: Any, client: Any = None) -> Table:
        table = open_table(X, self.kinds, None, client)
        if isinstance(X, np.ndarray | list) and table.columns[:1] in ([], ["x0"]):
            if len(table.columns) != len(self.input_columns):
                raise WeaklyError(
                    f"X has {len(table.columns)} features, but WeakClassifier is expecting "
                    f"{len(self.input_columns)} features as input."
                )
            names = dict(zip(table.columns, self.input_columns, strict=True))
            return Table.of(table.blocks.first().frame.rename(names))
        return table

    def view(self, table: Table) -> View:
        """Types the features of a table's blocks."""
        return table.view(self.kinds, self.meaningful)

    def __call__(self, typed: pl.DataFrame) -> Any:
        """A dense or CSR matrix."""
        frame = pl.DataFrame([typed[name] for name in self.kinds])
        if isinstance(self.transformer, TableEncoder):
            return self.transformer.transform(frame)
        if isinstance(self.transformer, str):
            try:
                return frame.cast(pl.Float64).to_numpy()
            except pl.exceptions.PolarsError as error:
                raise WeaklyError(f"'passthrough' needs numbers: {first_line(error)}") from error
        X = self.transformer.transform(as_expected(self.transformer, frame, self.as_pandas))
        return sparse.csr_array(X) if sparse.issparse(X) else getattr(X, "to_numpy", lambda: X)()

    @property
    def treatments(self) -> dict[str, str]:
        """How each column is used."""
        own = isinstance(self.transformer, TableEncoder)
        return self.transformer.treatments if own else dict(self.kinds)


def as_expected(transformer: Any, frame: pl.DataFrame, as_pandas: bool) -> Any:
    """A user's transformer gets the sort of table that they gave, and a vectorizer gets texts."""
    while isinstance(transformer, Pipeline):
        transformer = transformer.steps[0][1]
    if (
        hasattr(transformer, "__sklearn_tags__")
        and not get_tags(transformer).input_tags.two_d_array
    ):
        if frame.width > 1:
            raise WeaklyError(f"A vectorizer takes one column, not {quoted(frame.columns)}.")
        return frame.to_series().fill_null("").to_list()
    return frame.to_pandas() if as_pandas else frame
