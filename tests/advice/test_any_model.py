"""Every kind of advice, on models that are not fitted from plain rules."""

import json
from functools import partial

import numpy as np
import pytest

import weakly as wk


def advise(model, table, folder, **votes):
    results = {
        "evaluate": wk.evaluate(model, table, "truth", **votes),
        "explain": wk.explain(
            model, table, int(table["text"].str.contains("prize").arg_max()), **votes
        ),
        "rules": wk.suggest_rules(model, table, 2, **votes),
        "rows": wk.suggest_rows(model, table, 5, **votes),
        "fixes": wk.suggest_fixes(model, table, 5, y="truth", **votes),
        "report": wk.write_report(model, table, path=folder / "report.html", **votes),
    }
    json.dumps(results, allow_nan=False)
    assert results["evaluate"]["scores"]["accuracy"] > 0.8
    return results


class Counts:
    """All that a label model needs."""

    def fit(self, votes):
        return self

    def predict_proba(self, votes):
        cells = votes.to_matrix()
        counts = np.column_stack([(cells == code).sum(axis=1) + 0.05 for code in (0, 1)])
        return counts / counts.sum(axis=1, keepdims=True)


def test_a_label_model_of_ones_own(messages, message_rules, tmp_path):
    model = wk.WeakClassifier(message_rules, label_model=Counts(), ignore="truth").fit(messages)
    results = advise(model, messages, tmp_path)
    assert results["explain"]["votes"][0] == {
        "rule": "prize",
        "vote": "spam",
        "probability": None,
        "weight": None,
    }
    assert len(results["evaluate"]["comparison"]) == 3


def test_votes_with_probabilities(messages, tmp_path):
    noise = np.random.default_rng(0).normal(size=(3, 600))
    spam = 1 / (1 + np.exp(-np.where(messages["truth"] == "spam", 1.5, -1.5) - noise))
    voters = {name: np.column_stack([1 - p, p]) for name, p in zip("abc", spam, strict=True)}
    votes = wk.Votes.from_probabilities(voters, ["ham", "spam"])
    model = wk.WeakClassifier(ignore="truth").fit(messages, votes=votes)
    explained = advise(model, messages, tmp_path, votes=votes)["explain"]
    stated = [voters[name][explained["index"]].max() for name in "abc"]
    assert [each["probability"] for each in explained["votes"]] == pytest.approx(stated)


def test_each_kind_of_advice_runs_a_rule_once_at_most(messages, tmp_path):
    seen = []

    @wk.rule
    def word(row):
        seen.append(row.text)
        return "spam" if "prize" in row.text else "ham" if "lunch" in row.text else None

    model = wk.WeakClassifier(wk.Rules([word], ["ham", "spam"]), ignore="truth").fit(messages[:300])
    for call in (
        wk.suggest_rules,
        wk.suggest_rows,
        partial(wk.write_report, y="truth", path=tmp_path / "r.html"),
    ):
        seen.clear()
        call(model, messages)
        assert len(seen) == len(set(seen))
    seen.clear()
    wk.explain(model, messages, 400)
    assert len(seen) <= 1


@pytest.mark.filterwarnings("ignore:The embedding model")  # most of the words are made up
def test_descriptions_and_no_rules(messages, embedder, tmp_path):
    described = {"spam": "A prize or cash offer to claim", "ham": "Plans for meals with family"}
    rules = wk.Rules([], ["ham", "spam"], column="text", descriptions=described)
    model = wk.WeakClassifier(rules, ignore="truth").fit(messages[:200])
    results = advise(model, messages[:200], tmp_path)
    explained = results["explain"]
    assert explained["votes"] is None and results["report"]["rules"] == []
    assert [(each["class"], each["description"]) for each in explained["nearest"]] == [
        *described.items(),
        ("spam", None),
        ("ham", None),
    ]
    names = [each["name"] for each in explained["features"]]
    assert "prize" in names and names.count("meaning of text") == 1
    top = {each["class"]: each["features"] for each in results["report"]["top_features"]}
    assert top["spam"] and not any("meaning" in each["name"] for each in top["spam"])
    assert results["rules"]["toml"].lstrip().startswith("#")  # to append, not a whole file
