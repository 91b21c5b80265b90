"""What a fit reports of a biased list: the chance of being on it, and how sure that is."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import quoted, warn
from weakly.features.segments import Segments
from weakly.positives.propensity import Propensity, summed
from weakly.training.stages.listing import Listing

ALIKE = 0.25  # ranges whose log rates are closer than this are shown as one


def chance_draws(listing: Listing, propensity: Propensity) -> NDArray:
    """Draws × known positives: their chances, from the posterior around `propensity`."""
    draws, places = listing.known_draws, listing.places[listing.known]
    level = np.median(draws.mean(axis=1)) - summed(propensity.log_rates, places).mean()
    return propensity.chance_at(np.exp(draws - level))


def by_segment(listing: Listing, propensity: Propensity) -> list[dict[str, Any]]:
    """For each segment, its known positives, and their part of all its positives."""
    sample, known, found = listing.sample, listing.known, []
    own = propensity(sample.rows.features)[known]
    chances, start = np.vstack([own, chance_draws(listing, propensity)]), 0
    for segments, places in zip(propensity.segments, listing.places.T, strict=True):
        its = slice(start, start := start + len(segments))
        log_rates, is_empty, records = propensity.log_rates[its], listing.is_empty[its], []
        for first, last in _runs(segments, log_rates, is_empty):
            inside = (its.start + first <= places) & (places <= its.start + last)
            if not ((n_known := int(inside[known].sum())) or is_empty[first]):
                continue
            chance, ends = 0.0 if np.isinf(log_rates[first]) else None, None
            if n_known:
                chance, *draws = (n_known / (1 / chances[:, inside[known]]).sum(axis=1)).tolist()
                low, high = np.quantile(draws, (0.025, 0.975)).tolist()
                ends = [min(low, chance), max(high, chance)]
            record: dict[str, Any] = {
                "column": segments.column,
                "segment": segments.name(first, last),
            }
            record |= {"rows": float(sample.mean(inside)), "known": n_known}
            records.append(record | {"chance": chance, "interval": ends})
        _check_empty([each for each in records if not each["known"]])
        found += records
    return found


def _check_empty(segments: list[dict[str, Any]]) -> None:
    """Of one column. The list can't tell a segment with no positives from one that it misses."""
    if not segments:
        return
    guess = "positives there never get listed, and look like the others. Label some of those rows."
    if segments[0]["chance"] is None:
        guess = "they hold no positives. If theirs never get listed, also --ignore that column."
    warn(
        f"No known positive is among the {sum(each['rows'] for each in segments):.0%} of rows "
        f"whose {segments[0]['column']!r} is {quoted(each['segment'] for each in segments)}. "
        f"It is a guess that {guess}"
    )


def _runs(segments: Segments, log_rates: NDArray, is_empty: NDArray) -> Iterator[tuple[int, int]]:
    """The first and last segment of each stretch of ranges that are empty, or have alike rates."""
    first, log_rates = 0, np.where(is_empty, -np.inf, log_rates)
    for each in range(1, len(segments)):
        is_range = segments.is_ordered and each < len(segments) - 1
        if not (is_range and np.isclose(log_rates[each], log_rates[first], 0, ALIKE)):
            yield first, each - 1
            first = each
    yield first, len(segments) - 1


def recall_doubt(listing: Listing, propensity: Propensity, is_picked: NDArray) -> float:
    """The variance that the doubt in the chances adds to the recall r, over r(1 − r)."""
    weights = listing.sample.rows.own_weight[listing.known] / chance_draws(listing, propensity)
    recalls = weights @ is_picked[listing.known] / weights.sum(axis=1)
    low, recall, high = np.quantile(recalls, (0.025, 0.5, 0.975))
    return float(((high - low) / 4) ** 2 / max(recall * (1 - recall), 1e-3))
