from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import weakly as wk

# A dominant class, two ordinary ones, a rare one and an absent one. A rule knows each first word.
WORDS = {
    "billing": (0.7, ["invoice", "charged", "payment", "receipt"]),
    "bug": (0.3, ["crash", "error", "freezes", "broken"]),
    "delivery": (0.2, ["parcel", "courier", "late", "tracking"]),
    "legal": (0.03, ["lawyer", "court", "sue", "lawsuit"]),
    "press": (0.0, ["journalist", "interview", "article", "newspaper"]),
}
FILLER = "hello please today again team thanks account my the about need help with this".split()  # noqa: SIM905


def make_tickets(n, seed, **shares):
    random = np.random.default_rng(seed)
    truth = random.random((n, len(WORDS))) < [shares.get(name, p) for name, (p, _) in WORDS.items()]
    texts, tags = [], []
    for row in truth:
        tags.append([name for name, has in zip(WORDS, row, strict=True) if has])
        words = [word for name in tags[-1] for word in random.choice(WORDS[name][1], 3)]
        texts.append(" ".join(random.permutation([*words, *random.choice(FILLER, 6)])))
    return SimpleNamespace(
        X=pl.DataFrame({"text": texts}), tags=tags, truth=truth.astype(int), classes=list(WORDS)
    )


@pytest.fixture(scope="session")
def tickets_of():
    return make_tickets


@pytest.fixture(scope="session")
def tickets():
    return make_tickets(1200, 0)


@pytest.fixture(scope="session")
def new_tickets():
    return make_tickets(800, 1)


@pytest.fixture(scope="session")
def ticket_rules():
    rules = [{"name": n, "label": n, "keywords": words[:1]} for n, (_, words) in WORDS.items()]
    return wk.Rules(rules, column="text", multilabel=True)


@pytest.fixture(scope="session")
def ticket_model(tickets, ticket_rules):
    """Fitted to the rules and to labels of the first 200 rows."""
    y = tickets.tags[:200] + [None] * 1000
    with pytest.warns(wk.WeaklyWarning):
        return wk.WeakMultiLabelClassifier(ticket_rules).fit(tickets.X, y)
