import numpy as np
import pytest

from weakly.compute.arrays import splitmix64
from weakly.dataset.known_rows import KnownRows

CELLS = [8, 216, 5000, 10**9]  # how many different rows the source can give


def table(random, cells, n=600):
    cell = random.integers(cells, size=n)
    return cell, ((cell % 2 == 0) ^ (random.random(n) < 0.2)).astype(int)


def fit(cell, labels, places):
    _, group, sizes = np.unique(cell, return_inverse=True, return_counts=True)
    none = np.zeros(len(places))
    hashes, is_repeated = splitmix64(cell[places]), sizes[group][places] > 1
    return KnownRows(hashes, places, is_repeated, labels[places], none, none)


@pytest.mark.parametrize("cells", CELLS)
@pytest.mark.parametrize("copy", ["filtered", "shuffled", "some", "by a feature", "doubled"])
def test_every_copy_of_the_fitted_rows_is_recognised(cells, copy):
    random = np.random.default_rng(0)
    (cell, labels), places = table(random, cells), np.arange(1, 600, 4)
    rows = {
        "filtered": places,
        "shuffled": random.permutation(places),
        "some": places[random.random(150) < 0.4],
        "by a feature": random.permutation(places[cell[places] % 4 < 2]),
        "doubled": random.permutation(np.tile(places, 2)),
    }[copy]
    known = fit(cell, labels, places)
    assert known.were_fitted(splitmix64(cell[rows]), np.arange(len(rows)), labels[rows]).all()


@pytest.mark.parametrize("cells", CELLS)
def test_further_labels_on_the_fitted_table_are_scored(cells):
    (cell, labels), places = table(np.random.default_rng(0), cells), np.arange(1, 600, 4)
    found = fit(cell, labels, places).were_fitted(splitmix64(cell), np.arange(600), labels)
    assert np.flatnonzero(found).tolist() == places.tolist()


@pytest.mark.parametrize("cells", CELLS[1:])
def test_a_shuffled_table_with_further_labels_loses_the_fitted_ones(cells):
    random = np.random.default_rng(0)
    (cell, labels), places = table(random, cells), np.arange(1, 600, 4)
    rows = random.permutation(600)
    known = fit(cell, labels, places)
    found = rows[known.were_fitted(splitmix64(cell[rows]), np.arange(600), labels[rows])]
    assert sorted(2 * cell[found] + labels[found]) == sorted(2 * cell[places] + labels[places])


@pytest.mark.parametrize("cells", [2, 8, 216, 1000])
@pytest.mark.parametrize(("n_fitted", "n_fresh"), [(150, 150), (150, 600), (600, 40)])
def test_fresh_rows_that_equal_fitted_ones_are_scored(cells, n_fitted, n_fresh):
    mistaken = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        known = fit(*table(random, cells), np.arange(n_fitted))
        cell, labels = table(random, cells, n_fresh)
        mistaken += known.were_fitted(splitmix64(cell), np.arange(n_fresh), labels).any()
    assert mistaken <= 1
