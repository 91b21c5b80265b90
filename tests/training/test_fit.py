"""The shape of a fit: what it leaves alone, and what it does only once."""

from dataclasses import replace
from functools import partial

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

import weakly as wk
from weakly.dataset.known import Arguments
from weakly.dataset.read import read_dataset
from weakly.positives import blend
from weakly.settings import Settings
from weakly.training.fit import learn
from weakly.training.prepare import prepare, target_of


def is_large(row):
    return row.u > 2


@pytest.mark.parametrize("end_model", [None, LogisticRegression(), wk.SoftLogisticRegression()])
def test_a_fit_changes_none_of_its_arguments(shoppers, fitted, end_model):
    data = shoppers(0, 400)
    small = {"name": "small", "label": 0, "when": "v < 0"}
    settings = {
        "rules": wk.Rules([wk.rule(is_large, label=1), small]),
        "features": ["u", "v"],
        "transformer": StandardScaler(),
        "label_model": wk.LabelModel(class_balance=[0.75, 0.25]),
        "end_model": end_model,
    }
    y = np.where(np.arange(400) < 40, data.truth * 1, None)
    given = {"positives": data.known, "answers": {50: 1}, "sample_weight": np.arange(400) / 9}
    table = data.table.to_pandas()
    before = joblib.hash([settings, given, y]), table.copy()
    fitted(table, y, settings, **given)
    assert joblib.hash([settings, given, y]) == before[0] and table.equals(before[1])


def against_the_rest(code, rows):
    return rows._replace(y=np.where(rows.y < 0, rows.y, rows.y == code))


def test_several_targets_are_learnt_on_one_preparation():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=500)
    X, is_labelled = random.normal(size=(500, 3)) + 2 * np.eye(3)[truth], np.arange(500) < 150
    settings = Settings.of(wk.WeakClassifier(linear=True))
    dataset = read_dataset(settings, Arguments(X, np.where(is_labelled, truth, None)))
    prepared, sampled = prepare(dataset, settings)
    all_classes = target_of(dataset, settings, sampled, prepared.features.encoded.encoder)
    for code in range(3):
        recode = partial(against_the_rest, code)
        rows = {"blocks": all_classes.blocks.map(recode), "sampled": recode(all_classes.sampled)}
        predictor, _, _ = learn(prepared, replace(all_classes, classes=[0, 1], **rows), settings)
        alone = wk.WeakClassifier(linear=True).fit(X, np.where(is_labelled, truth == code, None))
        found = predictor.probabilities(prepared.features.encoded.X)
        assert found == pytest.approx(alone.predict_proba(X), abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "n_blends"),
    [
        ({"end_model": wk.PUClassifier()}, 1),
        ({"end_model": wk.PUClassifier(LogisticRegression())}, 2),
        ({"end_model": wk.PUClassifier(), "transformer": "passthrough"}, 2),
    ],
)
def test_pu_classifier_as_an_end_model(shoppers, monkeypatch, settings, n_blends):
    data, new, blends, members = shoppers(0), shoppers(1), [], blend.members_for
    alone = wk.PUClassifier().fit(data.table, data.known)
    monkeypatch.setattr(blend, "members_for", lambda *a: blends.append(a) or members(*a))
    model = wk.WeakClassifier(**settings).fit(data.table * 100, positives=data.known)
    assert len(blends) == n_blends
    assert (model.predict(new.table * 100) == alone.predict(new.table)).mean() > 0.93
    inner = model.end_model_
    assert model.estimates_["recall"] == pytest.approx(inner.estimates_["recall"], abs=0.02)
    if inner.estimator is None:  # another estimator counts the positives by its own score
        assert model.prior_ == pytest.approx(inner.prior_, abs=0.01)
        assert model.estimates_ == pytest.approx(inner.estimates_, abs=0.02)


@pytest.mark.parametrize("sample_size", [2000, 1950])
def test_stopping_early_costs_nothing_on_words_that_are_mostly_noise(
    fitted, monkeypatch, sample_size
):
    def draw(seed):
        random = np.random.default_rng(seed)
        truth, noise = random.integers(2, size=2000), random.integers(4000, size=(2000, 15))
        cues = np.where(truth ^ (random.random(2000) < 0.3), "good", "bad")
        texts = [
            cue + "".join(f" n{i}n" for i in row) for cue, row in zip(cues, noise, strict=True)
        ]
        return {"text": texts}, truth

    def losses():
        new, truth = draw(9)
        for table, said in map(draw, range(4)):
            votes = wk.Votes.from_matrix(said[:, None], [0, 1])
            model = fitted(table, settings={"sample_size": sample_size}, votes=votes)
            yield log_loss(truth, model.predict_proba(new))

    early = list(losses())
    monkeypatch.setattr("weakly.training.end_model.default.LEFT_TO_GAIN", 0)
    assert early == pytest.approx(list(losses()), abs=0.003)
