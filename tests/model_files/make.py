"""Write one model file of each kind, with its predictions, into a new folder.

Run once for each new format version: python tests/model_files/make.py tests/model_files/v2
Never rewrite a released version's folder: every later release must open it as it is.
"""

import json
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

import weakly as wk


def table():
    random = np.random.default_rng(0)
    truth = np.arange(240) % 3 == 0
    words = np.where(truth, "prize cash offer", "lunch home thanks")
    return pl.DataFrame(
        {
            "text": [" ".join(random.choice([*w.split(), "the", "a"], 4)) for w in words],
            "size": pl.Series(random.normal(size=240) + 2 * truth).scatter(0, None),
            "city": random.choice(["Oslo", "Lima"], 240),
            "sent": [datetime(2026, 1, 1) + timedelta(days=i * 7 % 40) for i in range(240)],
            "member": random.random(240) < 0.5,
            "guess": np.where(truth ^ (random.random(240) < 0.2), "spam", "ham"),
            "label": pl.Series(np.where(truth, "spam", "ham")).scatter(range(30, 240), None),
            "known": truth & (np.arange(240) < 150),
        }
    )


def models(data):
    """Each kind's name and fitted model. Together they hold every type that a file can."""
    size = [{"when": "size > 2", "label": "spam"}, {"when": "size < 0", "not_label": "spam"}]
    rules = wk.Rules(
        [
            {"name": "prize", "label": "spam", "keywords": ["prize"], "precision": 0.9},
            {"name": "lunch", "label": "ham", "pattern": "lun(ch|cheon)"},
            {"name": "size", "cases": size},
            {"name": "guess", "votes_in": "guess"},
        ],
        column="text",
    )
    band = [{"when": "size BETWEEN 0 AND 1.5", "label": "ham"}, {"when": "TRUE", "label": "spam"}]
    coded = wk.Rules([wk.rule(lambda row: row.guess, name="guess")], ["ham", "spam"])
    ridge = wk.LinearProbabilityModel()

    def model(rules=None, **settings):
        return wk.WeakClassifier(rules, **{"ignore": "known", "pos_label": "spam"} | settings)

    yield "rules", model(rules).fit(data)
    yield "everything", model(rules, ignore=None).fit(data, "label", positives="known")
    yield "python_rules", model(coded, label_model=wk.MajorityVote()).fit(data)
    yield "votes", model(label_model=wk.DawidSkene()).fit(data, votes=rules.apply(data))
    grouped = wk.DataProgramming(dependencies=[["size", "guess"]])
    yield "ridge", model(rules, label_model=grouped, end_model=ridge).fit(data)
    yield "trees", model(wk.Rules([{"name": "band", "cases": band}]), features="size").fit(data)
    yield "labels", model().fit(data, "label")
    for name, end_model in [
        ("positives", None),
        ("lee_liu", wk.LeeLiuClassifier()),
        ("lee_liu_cv", wk.LeeLiuClassifierCV([0.6, 0.8], [0.01], cv=2)),
    ]:
        yield name, model(ignore=None, end_model=end_model).fit(data, positives="known")
    yield "own_estimator", model(rules, end_model=LogisticRegression()).fit(data)


if __name__ == "__main__":
    folder, data, expected = Path(sys.argv[1]), table(), {}
    folder.mkdir()
    rows = data.head(12)
    rows.write_parquet(folder / "rows.parquet")
    for name, fitted in models(data):
        if name == "own_estimator":  # it is promised only under the same scikit-learn
            continue
        fitted.save(folder / f"{name}.weakly")
        expected[name] = {
            "proba": fitted.predict_proba(rows).round(6).tolist(),
            "predicted": fitted.predict(rows).tolist(),
        }
        if fitted.rules is not None and name != "python_rules":
            votes = fitted.rules.apply(rows)
            expected[name]["labels"] = fitted.label_model_.predict_proba(votes).round(6).tolist()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
