"""Each warning is given when it should be, and none on a sound set of rules."""

import warnings

import numpy as np
import pytest

import weakly as wk

SOUND = {"prize": "spam", "winner": "spam", "cash": "spam", "lunch": "ham", "thanks": "ham"}


def warnings_of(messages, words, classes=("ham", "spam"), more=(), **arguments):
    rules = [{"name": w, "label": label, "keywords": w.split()} for w, label in words.items()]
    model = wk.WeakClassifier(wk.Rules([*rules, *more], classes, column="text"), pos_label="spam")
    with warnings.catch_warnings(action="ignore", category=wk.WeaklyWarning):
        return "\n".join(model.fit(messages, **arguments).warnings_)


def test_sound_rules_and_random_positives_give_no_warning(messages):
    known = (messages["truth"] == "spam").to_numpy() & (np.arange(600) < 300)
    assert warnings_of(messages, SOUND, positives=known) == ""


@pytest.mark.parametrize(
    ("rule", "warning"),
    [
        ({"pattern": "przie", "label": "spam"}, "Rule 'r' never voted"),
        ({"pattern": "word", "label": "ham"}, "Rule 'r' cast the same vote on all rows"),
        ({"pattern": "prize", "label": "spam"}, "Rule 'r' repeats 'prize'"),
        ({"pattern": "offer|claim|bonus|urgent|cash", "label": "ham"}, "Rule 'r' contradicts"),
    ],
)
def test_a_faulty_rule_is_named(messages, rule, warning):
    assert warning in warnings_of(messages, SOUND, more=[{"name": "r", **rule}])


@pytest.mark.parametrize("has_labels", [False, True])
def test_a_sound_rule_for_a_rare_class_is_not_taken_for_a_reversed_one(has_labels):
    random = np.random.default_rng(0)
    rare = random.random(2000) < 0.05
    broad = [np.where(random.random(2000) < np.where(rare, 0.6, 0.8), 0, -1) for _ in range(3)]
    narrow = np.where(random.random(2000) < np.where(rare, 0.7, 0.007), 1, -1)
    assert rare[narrow == 1].mean() > 0.8
    votes = wk.Votes.from_matrix(np.column_stack([*broad, narrow]), [0, 1], names=list("abcr"))
    y = [*rare[:600].astype(int).tolist(), *[None] * 1400] if has_labels else None
    with warnings.catch_warnings(action="ignore", category=wk.WeaklyWarning):
        model = wk.WeakClassifier(linear=True).fit(random.normal(rare)[:, None], y, votes=votes)
    said = "\n".join(model.warnings_)
    assert "Check its label" not in said
    assert ("Rule 'r' is outvoted" in said) != has_labels


def test_classes_without_a_rule(messages):
    classes = ["ham", "spam", "a", "b"]
    assert "No rule votes for 'a', 'b'" in warnings_of(messages, SOUND, classes)
    answers = {0: "a", 1: "a", 2: "ham"}
    assert "No rule votes for 'b'." in warnings_of(messages, SOUND, classes, answers=answers)


def test_low_coverage(messages):
    rare = [{"name": w, "pattern": f"^{w}", "label": SOUND[w]} for w in ("prize", "lunch")]
    assert "The rules cover only" in warnings_of(messages, {}, more=rare)


def test_one_class_everywhere(messages):
    always = [{"name": "r", "pattern": ".", "label": "ham"}]
    assert "predicts 'ham' on every row" in warnings_of(messages, {}, more=always)


def test_positives_found_through_one_word_look_biased(messages):
    known = messages["text"].str.contains("prize")
    assert "look biased: rule 'prize'" in warnings_of(messages, SOUND, positives=known)
