"""With a few dozen known rows and no rules, the list's blend is itself the end model."""

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import average_precision_score, recall_score

from weakly.models.targets import softmax
from weakly.positives.blend import Blend
from weakly.training.end_model import default


def pockets(seed, n):
    """About 3% of the rows are positive, in two opposite corners that no line can pick."""
    X = np.random.default_rng(seed).normal(size=(n, 5))
    truth = X[:, 0] * X[:, 1] > 2
    return pl.DataFrame(X), truth, truth & (truth.cumsum() <= 40)


TABLE, TRUTH, KNOWN = pockets(0, 3000)
NEW, NEW_TRUTH, _ = pockets(1, 10_000)


@pytest.fixture(scope="module")
def model(fitted):
    return fitted(TABLE, positives=KNOWN)


def test_it_ranks_about_as_well_as_extra_trees(model):
    peer = ExtraTreesClassifier(min_samples_leaf=5, class_weight="balanced", random_state=0)
    peer.fit(TABLE, KNOWN)
    for rows, truth in (NEW, NEW_TRUTH), (TABLE.filter(~KNOWN), TRUTH[~KNOWN]):
        ours, theirs = (
            average_precision_score(truth, each.predict_proba(rows)[:, 1]) for each in (model, peer)
        )
        assert ours > theirs - 0.03


def test_its_figures_hold_on_new_rows(model):
    low, high = model.summary()["positives"]["recall_interval"]
    assert low < recall_score(NEW_TRUTH, model.predict(NEW)) < high
    proba = model.predict_proba(NEW)[:, 1]
    assert proba.mean() == pytest.approx(model.prior_, rel=0.25)
    assert NEW_TRUTH[proba > 0.5].mean() == pytest.approx(proba[proba > 0.5].mean(), abs=0.15)


def test_the_ranking_is_the_saved_models(model):
    assert sorted(model.ranking_) == np.flatnonzero(~KNOWN).tolist()
    assert (np.diff(model.predict_proba(TABLE)[model.ranking_, 1]) < 1e-4).all()
    assert (np.diff(model.unlabeled_proba_[model.ranking_]) <= 0).all()


@pytest.mark.parametrize("pos_label", ["a", "b"])
@pytest.mark.parametrize("n_labels", [0, 300])
def test_the_end_model_gives_the_soft_labels(pos_label, n_labels, fitted, monkeypatch):
    seen, original = [], default.blend_as_end_model
    monkeypatch.setattr(default, "blend_as_end_model", lambda it: seen.append(it) or original(it))
    names = np.where(TRUTH[:1000] == (pos_label == "a"), "a", "b")
    y = [*names[:n_labels], *[None] * (1000 - n_labels)] if n_labels else None
    settings = {"classes": ["a", "b"], "pos_label": pos_label}
    model = fitted(TABLE[:1000], y, settings, positives=KNOWN[:1000])
    sample, soft = seen[0].sample, seen[0].soft
    assert isinstance(model.end_model_, Blend)
    assert len(soft.labeller.stages) == 1 + bool(n_labels)
    proba = model.end_model_.predict_proba(sample.encoded.X)
    assert proba == pytest.approx(softmax(soft.logits), abs=1e-3)
    assert (np.diff(proba[model.ranking_, ["a", "b"].index(pos_label)]) < 1e-4).all()


def test_many_labels_or_the_wish_for_a_line_keep_the_usual_end_model(fitted):
    table, known = TABLE[:1000], KNOWN[:1000]
    assert not isinstance(fitted(table, TRUTH[:1000], positives=known).end_model_, Blend)
    assert fitted(table, None, {"linear": True}, positives=known).end_model_.coef_.shape == (1, 5)
