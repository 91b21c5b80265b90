import polars as pl
import pytest

import weakly as wk


@pytest.fixture(scope="session")
def tickets(examples):
    return pl.read_csv(examples / "tickets.csv")


@pytest.fixture(scope="session")
def unseen_tickets(examples):
    return pl.read_csv(examples / "tickets_test.csv")


@pytest.fixture(scope="session")
def ticket_rules(examples):
    return wk.Rules.from_toml(examples / "tickets.toml")


@pytest.fixture(scope="session")
def ticket_model(ticket_rules, tickets):
    return wk.WeakClassifier(ticket_rules).fit(tickets.drop("team"))


@pytest.fixture(scope="session")
def known_bugs(tickets):
    return (tickets["team"] == "bug").to_numpy() & (pl.int_range(800, eager=True) < 300).to_numpy()


@pytest.fixture(scope="session")
def bug_model(tickets, known_bugs):
    return wk.WeakClassifier(pos_label="bug").fit(tickets.drop("team"), positives=known_bugs)


@pytest.fixture(scope="session")
def cancer(examples):
    return pl.read_csv(examples / "breast_cancer.csv", null_values="NA").drop_nulls().drop("Id")


@pytest.fixture(scope="session")
def ridge_model(examples, cancer):
    """The model of the reference figures."""
    return wk.WeakClassifier(
        wk.Rules.from_toml(examples / "breast_cancer.toml"),
        transformer="passthrough",
        label_model=wk.DataProgramming(),
        end_model=wk.LinearProbabilityModel(fit_intercept=False),
    ).fit(cancer.drop("Class"))
