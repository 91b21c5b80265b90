import warnings
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import weakly as wk


@pytest.fixture(scope="session")
def fitted():
    """Fits a model quietly. Tests of warnings read its `warnings_`."""

    def fit(table, y=None, settings=None, **given):
        with warnings.catch_warnings(action="ignore", category=wk.WeaklyWarning):
            return wk.WeakClassifier(**settings or {}).fit(table, y, **given)

    return fit


@pytest.fixture(scope="session")
def shoppers():
    """Two overlapping clouds, of which a quarter of the rows are the positive one."""

    def draw(seed, n=2000):
        random = np.random.default_rng(seed)
        truth = random.random(n) < 0.25
        table = pl.DataFrame(random.normal(size=(n, 3)) + 1.4 * truth[:, None], ["u", "v", "w"])
        known = truth & (random.random(n) < 0.3)
        return SimpleNamespace(table=table, truth=truth, known=known, random=random)

    return draw


@pytest.fixture(scope="session")
def notes():
    """Texts of two classes: three of 40 words that lean to the class, among 300 that don't."""

    def word(number):
        return "".join("abcdefghij"[int(digit)] for digit in f"{number:03}") + "x"

    def rules(first, second):
        """One for each of the given words of either class."""
        named = [(code, word(40 * code + i)) for code, n in enumerate((first, second)) for i in n]
        keyed = [{"name": text, "label": code, "keywords": [text]} for code, text in named]
        return wk.Rules(keyed, [0, 1], column="text")

    def draw(seed, n=1500):
        random = np.random.default_rng(seed)
        truth = (random.random(n) < 0.25) * 1
        leaning = 40 * (truth ^ (random.random((3, n)) < 0.08)) + random.integers(40, size=(3, n))
        numbers = np.vstack([leaning, random.integers(100, 400, size=(5, n))]).T
        table = pl.DataFrame({"text": [" ".join(map(word, row)) for row in numbers]})
        return SimpleNamespace(table=table, truth=truth, rules=rules, random=random)

    return draw
