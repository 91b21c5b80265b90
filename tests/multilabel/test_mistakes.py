"""Input that is easy to misread, and output that is easy to mistake."""

import warnings

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import weakly as wk
from weakly.base import wording
from weakly.base.errors import collected_warnings, naming_warnings, warn
from weakly.dataset.labels.sets import label_matrix

pytestmark = pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
Model = wk.WeakMultiLabelClassifier


@pytest.fixture(scope="module")
def few(tickets_of):
    return tickets_of(300, 3, billing=0.3, delivery=0, legal=0)


@pytest.fixture(scope="module")
def tagged(few):
    return few.X.with_columns(tags=pl.Series([";".join(each) or "none" for each in few.tags]))


def test_no_class_is_otherwise():
    classes, flags = ["a", "b", "other"], pl.DataFrame({"a": [0, 1, 0], "b": [0, 0, None]})
    found = label_matrix(["none", [], "a", "a;other", None], classes, otherwise="other")
    assert_array_equal(found, [[0, 0, 1], [0, 0, 1], [1, 0, 0], [1, 0, 1], [-1] * 3])
    assert_array_equal(label_matrix(flags, classes, otherwise="other")[:, 2], [1, 0, -1])


def test_none_and_otherwise_give_the_same_results(few, tmp_path):
    def crash(row):
        return "bug" if "crash" in row["text"] else None

    rules = wk.Rules([crash], ["billing", "bug", "other"], otherwise="other", multilabel=True)
    X, results = few.X, []
    for y in few.tags, [each or ["other"] for each in few.tags]:
        Model(rules).fit(X, y[:100] + [None] * 200).save(tmp_path / "m")
        model = wk.load(tmp_path / "m")  # without its rules
        cuts = model.with_decision(X, y, min_precision=0.8).thresholds_.tolist()
        scores, paired = (
            wk.evaluate(model, X, y)["scores"],
            wk.compare(model, model, X, y)["paired"],
        )
        results.append((model.score(X, y), cuts, scores, paired))
    assert results[0] == results[1] and results[0][0] > 0.8


def test_a_vote_of_none_is_for_otherwise():
    table, rule = pl.DataFrame({"said": ["none"]}), {"name": "said", "votes_in": "said"}
    for otherwise, expected in (None, "not other"), ("other", "other"):
        rules = wk.Rules([rule], ["a", "other"], otherwise=otherwise, multilabel=True)
        assert set(rules.apply(table).summary()["classes"][0]) == {"not a", expected}


@pytest.mark.parametrize("name", ["positives", "negatives"])
def test_a_column_has_one_role(tagged, name):
    with pytest.raises(wk.WeaklyError, match=f"'tags' holds the labels.*known {name} too"):
        Model().fit(tagged, "tags", **{name: "tags"})


def test_estimates_give_way_to_labels(tagged, tickets_of, weakly, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Model().fit(tagged, positives="tags").save("m")
    new = tickets_of(100, 4, billing=0.3, delivery=0, legal=0)
    new.X.with_columns(tags=pl.Series(new.tags), bug=new.truth[:, 1]).write_parquet("new.parquet")
    for labels, is_shown in ("tags", False), ("bug", True):
        given = "m", "new.parquet", "--labels", labels
        assert (wording.BY_POSITIVES in weakly("evaluate", *given).out) == is_shown
        weakly("report", *given, "-o", "r.html")
        assert (wording.BY_POSITIVES in (tmp_path / "r.html").read_text("utf-8")) == is_shown
    assert "isn't needed" in weakly("evaluate", *given, "--pos-label", "bug").err


def test_none_beside_a_class():
    match = "Row 2 has 'none'.*name all the classes"
    for y in ["a", "none;a"], [["a"], ["a", "None"]], pl.DataFrame({"a": [1, 1], "none": [0, 1]}):
        with pytest.raises(wk.WeaklyError, match=match):
            label_matrix(y, ["a"])
        assert_array_equal(label_matrix(y, ["a", "none"]), [[1, 0], [1, 1]])
    rules = wk.Rules([{"name": "said", "votes_in": "said"}], ["a"], multilabel=True)
    with pytest.raises(wk.WeaklyError, match=match):
        rules.apply(pl.DataFrame({"said": ["a", "none;a"]}))


@pytest.mark.parametrize("words", [(0, 1), ("no", "yes"), (False, True), (0.0, 1.0)])
def test_one_column_of_flags_is_one_class(few, words):
    table = few.X.with_columns(bug=np.array(words)[few.truth[:, 1]])
    model = Model().fit(table[:200], "bug")
    assert model.classes_.tolist() == ["bug"]
    assert wk.evaluate(model, table[200:], "bug")["scores"]["micro_f1"] > 0.9


def test_hints_on_the_form_of_labels(few):
    table = few.X.with_columns(tag1=pl.lit("bug"), tag2=pl.lit("billing"))
    for classes in None, ["billing", "bug"]:
        with pytest.raises(wk.WeaklyError, match="or one column that lists"):
            Model(classes=classes).fit(table, ["tag1", "tag2"])
    with pytest.warns(wk.WeaklyWarning, match="'billing bug' is taken to be one class"):
        Model().fit(few.X, [" ".join(each) or "none" for each in few.tags])


def test_one_rule_and_tags_of_other_classes(tagged):
    rules = wk.Rules(
        [{"name": "r", "label": "bug", "keywords": ["crash"]}],
        ["bug"],
        column="text",
        multilabel=True,
    )
    model = Model(rules).fit(tagged.with_columns(area="tags"))
    assert model.summary()["skipped"] == {"tags": "holds the class names"}
    assert "1 rule that covers" in model._repr_html_()
    assert "voted either way" in wording.class_table(model.summary())[0]


def test_warnings_name_their_classes(few):
    def work(name):
        warn("Of all.")
        if name != "b":
            warn("Of some.")
        return name

    with collected_warnings() as said, warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        assert naming_warnings("abc", map(work, "abc")) == [*"abc"]
    assert said == [str(each.message) for each in shown] == ["Of all.", "For 'a', 'c': Of some."]
    lists = {"bug": few.truth[:, 1] == 1, "noise": np.arange(300) % 5 == 0}
    said = Model().fit(few.X, positives=lists).summary()["warnings"]
    assert any(each.startswith("For 'noise': The known positives can't be told") for each in said)


def test_long_class_names_leave_room_in_the_rules_table(few, page, weakly, tmp_path):
    names = {"bug": "balance_not_updated_after_cheque_or_cash_deposit", "billing": "billing"}
    words = ["crash", "invoice", *(f"keyword{n}" for n in range(20))]
    rules = wk.Rules(
        [{"name": n, "label": n, "keywords": words} for n in names.values()], column="text"
    )
    y = [[names[name] for name in each] for each in few.tags]
    Model(rules).fit(few.X).save(tmp_path / "m")
    few.X.with_columns(tags=pl.Series(y)).write_parquet(data := tmp_path / "t.parquet")
    weakly("report", tmp_path / "m", data, "--labels", "tags", "-o", tmp_path / "r.html")
    size = page.viewport_size
    page.set_viewport_size({"width": 1100, "height": 900})
    page.goto((tmp_path / "r.html").as_uri())
    hidden = page.locator("#rules .scroll").evaluate("e => e.scrollWidth - e.clientWidth")
    page.set_viewport_size(size)
    assert hidden == 0
