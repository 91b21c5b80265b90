"""The settings of a fit, in one form each. Nothing below the estimator sees the estimator."""

from dataclasses import MISSING, dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from weakly.base import constants
from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError
from weakly.base.names import as_list, as_names
from weakly.embeddings import Embedder
from weakly.rules import Rules


@dataclass(frozen=True)
class Settings:
    """The parameters of `WeakClassifier` and `WeakMultiLabelClassifier`, which explain them."""

    rules: Rules | None
    features: list[str] | None  # None for all that can help
    ignore: list[str]
    transformer: Any
    embeddings: bool | StrPath | Embedder
    label_model: Any
    end_model: Any
    classes: list[Any] | None  # in the user's order
    id_column: str | None
    listed_by: list[str]
    linear: bool
    fast: bool
    sample_size: int
    random_state: int  # a seed, whatever was given
    warm_start: bool
    # With one label a row:
    pos_label: Any = None
    time_column: str | None = None
    prior: float | None = None
    # With several:
    multilabel: bool = False
    class_balance: Any = None

    @classmethod
    def of(cls, estimator: object, multilabel: bool = False) -> Self:
        given = {f.name: getattr(estimator, f.name) for f in fields(cls) if f.default is MISSING}
        own = ["class_balance"] if multilabel else ["pos_label", "time_column", "prior"]
        given |= {name: getattr(estimator, name) for name in own}
        if multilabel and isinstance(given["rules"], Rules):
            given["rules"] = given["rules"].as_multilabel()
        for name, plain in ("features", as_names), ("classes", as_list):
            given[name] = None if given[name] is None else plain(given[name])
        given |= {name: as_names(given[name]) for name in ("ignore", "listed_by")}
        given["random_state"] = int(check_random_state(given["random_state"]).randint(2**31))
        return cls(**given, multilabel=multilabel)

    def __post_init__(self) -> None:
        if self.rules is not None and not isinstance(self.rules, Rules):
            raise WeaklyError("`rules` must be weakly.Rules, such as Rules.from_toml(path).")
        if not isinstance(self.time_column, str | None):
            raise WeaklyError("`time_column` must be the name of one column.")
        if not (isinstance(self.sample_size, int | np.integer) and self.sample_size >= 100):
            raise WeaklyError(f"`sample_size` must be 100 or more, not {self.sample_size!r}.")
        if self.fast and self.transformer is not None:
            raise WeaklyError("A fast model has its own features: drop `fast` or `transformer`.")

    @property
    def rows_to_embed(self) -> int:
        """By a fast fit. It follows `sample_size`, but stays put from 10,000 to the default."""
        return min(self.sample_size, max(constants.EMBEDDED_ROWS, self.sample_size // 5))
