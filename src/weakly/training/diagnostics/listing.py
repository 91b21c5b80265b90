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
    chances = np.vstack(
        [propensity(sample.rows.features)[known], chance_draws(listing, propensity)]
    )
    start = 0
    for segments, places in zip(propensity.segments, listing.places.T, strict=True):
        log_rates = propensity.log_rates[start : start + len(segments)]
        places, start, missed = places - start, start + len(segments), []
        for first, last in _runs(segments, log_rates):
            inside = (first <= places) & (places <= last)
            name, n_known = segments.name(first, last), int(inside[known].sum())
            if n_known:
                chance, *draws = n_known / (1 / chances[:, inside[known]]).sum(axis=1)
                low, high = np.quantile(draws, (0.025, 0.975))
                ends = [float(min(low, chance)), float(max(high, chance))]
            elif np.isinf(log_rates[first]):
                chance, ends = 0.0, None
                missed.append((name, sample.mean(inside)))
            else:
                continue
            record = {
                "column": segments.column,
                "segment": name,
                "rows": sample.mean(inside).item(),
            }
            found.append(record | {"known": n_known, "chance": float(chance), "interval": ends})
        if missed:
            names, shares = zip(*missed, strict=True)
            warn(
                f"No known positive is among the {sum(shares):.0%} of rows whose "
                f"{segments.column!r} is {quoted(names)}. It is a guess that positives there never "
                "get listed, and look like the others. Label some of those rows to check it."
            )
    return found


def _runs(segments: Segments, log_rates: NDArray) -> Iterator[tuple[int, int]]:
    """The first and last segment of each stretch of ranges with much the same rate."""
    first = 0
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
