import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import weakly as wk
from weakly.compute.blocks import Blocks
from weakly.tables import Block, Table


def draw_customers(n, seed):
    """`size` and `plan` decide who buys, and `noise` and `region` have no say."""
    random = np.random.default_rng(seed)
    size, plan = random.normal(size=n), random.choice(["basic", "gold"], n, p=[0.8, 0.2])
    buys = random.random(n) < expit(2.5 * size + 2.5 * (plan == "gold") - 2.5)
    return pl.DataFrame(
        {
            "size": size,
            "plan": plan,
            "noise": random.lognormal(size=n),
            "region": random.choice(["north", "south", "west"], n),
            "truth": np.where(buys, "buys", "passes"),
        }
    )


@pytest.fixture(scope="session")
def customers():
    return draw_customers(1000, 0)


@pytest.fixture(scope="session")
def prospects():
    return draw_customers(5000, 1)


@pytest.fixture(scope="session")
def labelled(customers):
    """Fitted with the labels of the first 300 rows."""
    y = [label if row < 300 else None for row, label in enumerate(customers["truth"])]
    return wk.WeakClassifier().fit(customers.drop("truth"), y)


@pytest.fixture(scope="session")
def listed(customers):
    """Fitted with about half of the buyers."""
    known = (customers["truth"] == "buys").to_numpy() & (np.arange(1000) % 2 == 0)
    return wk.WeakClassifier(pos_label="buys").fit(customers.drop("truth"), positives=known)


@pytest.fixture(scope="session")
def tickets(examples):
    return pl.read_csv(examples / "tickets_test.csv")


@pytest.fixture(scope="session")
def router(examples):
    """Three classes, from rules alone."""
    rules = wk.Rules.from_toml(examples / "tickets.toml")
    return wk.WeakClassifier(rules).fit(pl.read_csv(examples / "tickets.csv").select("text"))


@pytest.fixture(scope="session")
def in_blocks():
    """Makes a table that is read a block at a time, as a large one is. One block is empty."""

    def cut(frame, size=700):
        blocks = [Block(frame.slice(start, size), start) for start in range(0, len(frame), size)]
        return Table(Blocks.of(Block(frame.clear(), 0), *blocks), frame.schema, len(frame))

    return cut
