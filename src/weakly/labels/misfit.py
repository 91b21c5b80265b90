"""A test of independence given the class: does it explain how often two rules vote together?"""

import numpy as np
from numpy.typing import NDArray

from weakly.labels.pairs import Pairs

_TESTED_COLUMNS = 300


def busiest_columns(pairs: Pairs) -> NDArray:
    """The columns worth testing. The rest would add more time than evidence."""
    return np.flatnonzero(pairs.cast > np.sort(pairs.cast)[::-1][_TESTED_COLUMNS:].max(initial=0))


def misfit(
    pairs: Pairs,
    columns: NDArray,
    share: NDArray,
    group: NDArray,
    balance: NDArray,
    rates: NDArray,
    turnout: NDArray,
) -> float:
    """The share of the association between columns that the class fails to explain.

    `rates` is P(column | class, it is judged), and `turnout` P(it is judged | class): 1 for a
    column judged on all rows, less for one judged only on those where its rule votes.
    Pairs count by their `share`s, unless of one `group`. Sampling noise is taken off, and one
    standard error added, so that scant data can't pass.
    """
    rule, given = pairs.schema.rule[columns], (turnout < 1).any(axis=1)
    seen = pairs.together[columns][:, columns].toarray()
    # Of the rows that count for j, `beside[j, l]` have vote l; `rows[j, l]` count for both.
    beside = np.tile(pairs.cast[columns], (len(columns), 1))
    rows = np.full(seen.shape, float(pairs.n_rows))
    if given.any():
        voters = rule[given]
        beside[given] = (pairs.membership[voters] @ pairs.together)[:, columns].toarray()
        rows[given] = rows.T[given] = pairs.cast_by_rule[voters, None]
        rows[np.ix_(given, given)] = pairs.overlap[voters][:, voters].toarray()
    chance = beside * beside.T / np.maximum(rows, 1)
    both, cast = (turnout * balance) @ turnout.T, turnout * rates
    mean = (cast * balance) @ turnout.T / both
    covariance = (cast * balance) @ cast.T / both - mean * mean.T
    expected = np.maximum(chance + rows * covariance, 0)

    voice = np.outer(share, share) * (group[:, None] != group)
    spread = (1 - mean) * (1 - mean.T)
    unit, noise = chance * spread + 1, seen * spread
    association, residual = (
        voice * ((seen - base) ** 2 - noise) / unit for base in (chance, expected)
    )
    variance = 4 * voice * (noise / unit) ** 2
    # Each column gets a like say, or a clique that passes for the class would drown out the rest.
    strength = np.maximum(association.sum(axis=1), 0) / share + 1
    strength += 10 * np.sqrt(variance.sum(axis=1) / share)  # but noise must not be amplified
    say = 1 / np.sqrt(np.outer(strength, strength))
    association, residual = (say * association).sum(), (say * residual).sum()
    error = np.sqrt((say**2 * variance).sum())
    return float((residual + error) / association) if association > 3 * error else 1.0
