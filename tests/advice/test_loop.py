"""What the workbench shows, from the library alone."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import weakly as wk
from weakly.advice.evaluate import statistics
from weakly.advice.evaluate.leading import leading_figures
from weakly.advice.evaluate.scoring_sample import copies_of_reserved, set_aside
from weakly.advice.suggest.next_step import Progress, next_step
from weakly.advice.suggest.preview import preview_rule

PLENTY = {"teach": 500, "score": 500, "ranking": 0}


def test_a_preview_counts_a_drafts_rows():
    draft = wk.Votes.from_matrix([[1], [1], [1], [-1], [1]], ["ham", "spam"], names=["draft"])
    others = wk.Votes.from_matrix([[1], [0], [-1], [0], [-1]], ["ham", "spam"])
    assert preview_rule(draft, others, np.array([1, 0, -1, 0, -1])) == {
        **{"hits": 4, "coverage": 0.8, "newly_covered": 2, "conflicts": 1},
        **{"labelled": 2, "correct": 1, "precision": 0.5},
    }
    search = preview_rule(draft, None, np.array([1, -1, -1, -1, -1]), has_class=False)
    assert (search["newly_covered"], search["conflicts"], search["precision"]) == (4, None, None)


def test_the_scoring_sample_follows_its_rows():
    table = pl.DataFrame({"n": np.arange(2000)})
    sample, turned = set_aside(table), set_aside(table.reverse())
    assert np.array_equal(sample.is_reserved, turned.is_reserved[::-1])
    assert 300 < sample.is_reserved.sum() < 500
    assert sample.is_reserved[sample.shuffled[: sample.is_reserved.sum()]].all()


def test_the_next_step_moves_on_as_each_is_done():
    agreement = {"bad": {"labelled": 9, "correct": 0}, "new": {"labelled": 0, "correct": 0}}
    now = Progress("current", ["ham"], agreement, 0.2, 0, 0, PLENTY, False, False)
    for task, done in [
        ("write", {"unheard": []}),
        ("mistakes", {"agreement": {"new": agreement["new"]}}),
        ("score", {"n_scoring": 100}),
        ("suggestions", {"coverage": 0.6}),
        ("teach", {"n_answers": 50}),
        ("save", {"is_saved": True}),
    ]:
        assert next_step(now).task == task
        now = now._replace(**done)


def test_guessed_shares_are_settled_before_the_model_is_scored():
    now = Progress("current", [], {}, 0.6, 12, 0, PLENTY, False, is_guess=True)
    assert next_step(now) == ("The class shares are a guess.", "Teach the model 18 rows", "teach")
    for change in {"is_guess": False}, {"n_answers": 30}, {"left": PLENTY | {"teach": 0}}:
        assert next_step(now._replace(**change)).task == "score"


def test_the_next_step_asks_for_no_more_rows_than_are_left():
    now = Progress(
        "current", [], {}, 0.6, 0, 0, {"teach": 1, "score": 8, "ranking": 0}, False, True
    )
    assert next_step(now).what == "Teach the model 1 row"
    assert next_step(now._replace(is_guess=False)).what == "Label 8 random rows"


def test_copies_of_scoring_rows_are_found_unless_all_rows_are_copies():
    table, is_reserved = pl.DataFrame({"a": ["x y", "X  y ", "z", "z"]}), np.arange(4) == 0
    assert copies_of_reserved(table, is_reserved).tolist() == [False, True, False, False]
    assert not copies_of_reserved(table, np.arange(4) % 2 == 0).any()


@pytest.mark.parametrize(
    ("shares", "measure", "options"),
    [
        ([0.5, 0.5], "accuracy", {"average": "micro"}),
        ([0.9, 0.1], "F1", {"pos_label": 1}),
        ([1.0, 0.0], "F1", {"pos_label": 1}),
        ([0.8, 0.15, 0.05, 0.0], "macro F1", {"average": "macro"}),
    ],
)
def test_the_leading_figure_suits_the_balance(shares, measure, options):
    random, k = np.random.default_rng(0), len(shares)
    truth = random.choice(k, 200, p=shares)
    said = np.where(random.random(200) < 0.8, truth, random.integers(k, size=200))
    figures = leading_figures(statistics.scores(truth, said, np.eye(k)[said], range(k)))
    assert figures[0]["measure"] == measure
    assert figures[0]["value"] == pytest.approx(metrics.f1_score(truth, said, **options))
    assert figures[0]["interval"][0] <= figures[0]["value"] < figures[0]["interval"][1]
    accuracy = next(each for each in figures if each["measure"] == "accuracy")
    exact = stats.binomtest(int(np.sum(truth == said)), 200).proportion_ci()
    assert accuracy["interval"] == pytest.approx(exact)
