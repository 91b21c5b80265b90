"""How many positives hide among the unlabeled rows."""

import numpy as np
from numpy.typing import NDArray


def hidden_share(scores: NDArray, known: NDArray) -> tuple[float, float, float]:
    """The share of positives among the unlabeled rows, and the ends of its 95% interval."""
    order = np.argsort(-scores)
    ends = np.append(np.diff(scores[order]) < 0, True)
    hits, others = known[order].cumsum()[ends], (~known[order]).cumsum()[ends]
    ratio = (others + 0.5) / others[-1] / ((hits + 0.5) / hits[-1])
    error = np.sqrt(
        1 / (hits + 0.5) - 1 / (hits[-1] + 0.5) + 1 / (others + 0.5) - 1 / (others[-1] + 0.5)
    )
    best = np.argmin(np.log(ratio) + 3 * error)
    share, spread = min(ratio[best], 1), np.exp(2 * error[best])
    return share, share / spread, min(share * spread, 1)
