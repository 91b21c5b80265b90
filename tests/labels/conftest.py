from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import softmax

import weakly as wk


class Simulated(NamedTuple):
    matrix: np.ndarray
    y: np.ndarray
    posterior: np.ndarray  # under the true parameters


class Simulator:
    """Votes from independent rules, each a table of P(vote | class) with abstention last."""

    def __init__(self):
        self.random = np.random.default_rng(0)

    def voter(self, accuracy, coverage, k=2):
        confusion = np.where(np.eye(k), accuracy, (1 - accuracy) / (k - 1))
        coverage = np.broadcast_to(coverage, k)[:, None]
        return np.hstack([coverage * confusion, 1 - coverage])

    def detector(self, label, hit, false, k=2):
        table = np.zeros((k, k + 1))
        table[:, label] = np.where(np.arange(k) == label, hit, false)
        table[:, k] = 1 - table[:, label]
        return table

    def draw(self, rules, n_rows, balance=(0.5, 0.5)):
        k = len(balance)
        y = self.random.choice(k, n_rows, p=balance)
        said = [(self.random.random((n_rows, 1)) > t.cumsum(1)[y, :k]).sum(1) for t in rules]
        scores = sum(np.log(t + 1e-300).T[vote] for t, vote in zip(rules, said, strict=True))
        matrix = np.column_stack(said)
        return Simulated(np.where(matrix == k, -1, matrix), y, softmax(scores + np.log(balance), 1))

    def near_copies(self, column, count, noise):
        """Each has a share `noise` of its cells from other rows."""
        shape = (len(column), count)
        changed = self.random.random(shape) < noise
        return np.where(changed, self.random.choice(column, shape), column[:, None])

    def topical(self, n_rows):
        """Rules for one class each, which also follow topics that have no bearing on the class."""
        y = self.random.integers(2, size=n_rows)
        topics = self.random.random((n_rows, 2)) < 0.3
        labels = np.arange(8) % 2
        hit = np.linspace(0.1, 0.3, 8)
        rate = np.where(y[:, None] == labels, hit, 0.03) + 0.3 * topics[:, labels]
        return np.where(self.random.random(rate.shape) < rate, labels, -1), y


@pytest.fixture
def sim():
    return Simulator()


@pytest.fixture(params=[wk.MajorityVote, wk.DataProgramming, wk.DawidSkene, wk.LabelModel])
def model(request):
    return request.param()
