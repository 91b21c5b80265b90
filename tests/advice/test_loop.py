"""What the workbench shows, from the library alone."""

import numpy as np
import polars as pl

import weakly as wk
from weakly.advice.evaluate.scoring_sample import set_aside
from weakly.advice.suggest.next_step import Progress, next_step
from weakly.advice.suggest.preview import preview_rule


def test_a_preview_counts_a_drafts_rows():
    draft = wk.Votes.from_matrix([[1], [1], [1], [-1], [1]], ["ham", "spam"], names=["draft"])
    others = wk.Votes.from_matrix([[1], [0], [-1], [0], [-1]], ["ham", "spam"])
    assert preview_rule(draft, others, {0: "spam", 1: "ham", 3: "ham"}) == {
        **{"hits": 4, "coverage": 0.8, "newly_covered": 2, "conflicts": 1},
        **{"labelled": 2, "correct": 1, "precision": 0.5},
    }
    search = preview_rule(draft, None, {0: "spam"}, has_class=False)
    assert (search["newly_covered"], search["conflicts"], search["precision"]) == (4, None, None)


def test_the_scoring_sample_follows_its_rows():
    table = pl.DataFrame({"n": np.arange(2000)})
    sample, turned = set_aside(table), set_aside(table.reverse())
    assert np.array_equal(sample.is_reserved, turned.is_reserved[::-1])
    assert 300 < sample.is_reserved.sum() < 500
    assert sample.is_reserved[sample.shuffled[: sample.is_reserved.sum()]].all()


def test_the_next_step_moves_on_as_each_is_done():
    agreement = {"bad": {"labelled": 9, "correct": 0}, "new": {"labelled": 0, "correct": 0}}
    now = Progress("current", ["ham"], agreement, 0.2, 0, 0, {"teach", "score"}, False, False)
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
    now = Progress("current", [], {}, 0.6, 12, 0, {"teach", "score"}, False, is_guess=True)
    assert next_step(now) == ("The class shares are a guess.", "Teach the model 18 rows", "teach")
    for change in {"is_guess": False}, {"n_answers": 30}, {"open_queues": {"score"}}:
        assert next_step(now._replace(**change)).task == "score"
