"""All that a fit can take, set on the page, and what follows a change of the classes."""

import json
import shlex
import tomllib

import numpy as np
import polars as pl
import pytest

from weakly import WeaklyError
from weakly.tables import open_table


@pytest.fixture
def table(folder, messages):
    n, is_spam = pl.int_range(600), pl.col("truth") == "spam"
    tags = pl.when(pl.col("text").str.contains("cash|sorry")).then(pl.col("truth") + ";urgent")
    messages.select(
        "text",
        id=n,
        given=pl.when(n % 10 == 0).then("truth"),
        tags=pl.when(n % 10 == 0).then(tags.otherwise("truth")),
        known=is_spam & (n % 3 == 0),
        cleared=~is_spam & (n % 7 == 0),
        sender=n // 3,
        weight=1 + n % 4,
        day=(19_000 + n).cast(pl.Date),
        channel=pl.format("c{}", n % 2),
    ).write_csv("data.csv")


SPAM = {"known": "known", "positive": "spam"}
SEVERAL = {"multilabel": True, "classes": [{"name": n} for n in ("spam", "ham", "urgent")]}


@pytest.mark.parametrize(
    ("choices", "flags", "basis"),
    [
        ({"balance": {"ham": 0.7, "spam": 0.3}}, "--class-balance spam=0.3", "given"),
        (SPAM | {"balance": {"spam": 0.3}}, "--prior 0.3", "given"),
        ({"labels": "given", "weight": "weight"}, "--labels given", "labels"),
        ({"labels": "given", "time": "day", "group": "sender"}, "--time day", "labels"),
        (SPAM | {"negatives": "cleared", "listed_by": ["channel"]}, "--listed-by channel", None),
        (SEVERAL | {"labels": "tags"}, "--multilabel", "labels"),
        (SEVERAL | SPAM | {"balance": {"urgent": 0.2}}, "--pos-label spam", None),
        (SEVERAL | {"known": "tags"}, "--known tags", None),
    ],
)
def test_the_page_and_its_commands_make_one_model(
    start, table, truth, weakly, choices, flags, basis
):
    tab = start()
    tab.set_up(features=["text"], **choices)
    labels = [[each] for each in truth] if "multilabel" in choices else truth
    tab.label("teach", labels, 5)
    tab.label("score", labels, 30)
    state = tab.fit()
    assert state["fit"] == {"phase": "current"}
    assert flags in state["save"]["commands"][0]
    results = [weakly(*shlex.split(each)[1:], "--json") for each in state["save"]["commands"]]
    fitted, _, report = (json.loads(each.out) for each in results)
    balance, scores = state["model"]["balance"], state["model"]["scores"]
    assert balance["shares"] == pytest.approx([*fitted["class_balance"].values()], abs=1e-6)
    assert balance["basis"] == fitted["class_balance_basis"] == (basis or balance["basis"])
    assert scores["rows"] == report["evaluation"]["scores"]["rows"] == 30
    assert scores["macro_f1"] == report["evaluation"]["scores"]["macro_f1"]
    predicted = pl.read_csv("data.predictions.csv")["predicted"]
    for row in tab("search")["rows"]:
        theirs = predicted[row["row"]]
        assert row["guess"] == (sorted(json.loads(theirs)) if "multilabel" in choices else theirs)


def test_negatives_from_a_file(start, table, weakly):
    pl.read_csv("data.csv").filter("cleared").select("id").write_csv("cleared.csv")
    tab = start(negatives=open_table("cleared.csv"))
    assert not tab("state")["is_set_up"]
    tab.set_up(features=["text"], positive="spam", id="id")
    state = tab.fit()
    fitted = json.loads(weakly(*shlex.split(state["save"]["commands"][0])[1:], "--json").out)
    assert state["model"]["has_negatives"]
    assert fitted["known_negatives"] == len(pl.read_csv("cleared.csv"))


def test_the_tables_labels_judge_rules_and_are_never_asked_for_or_shown(start, table, truth):
    tab = start()
    assert tab("classes_in", column="tags", multilabel=True)["classes"] == ["ham", "spam", "urgent"]
    tab.set_up(features=["text", "given"], labels="given")
    hits = pl.read_csv("data.csv").filter(pl.col("text").str.contains("prize"))["given"]
    assert tab.rule("prize")["labelled"] == hits.count() > 0
    assert [each["name"] for each in tab("next_row", queue="score")["columns"]] == ["text"]
    assert all(row % 10 for queue in ("teach", "score") for row in tab.label(queue, truth, 40))


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"balance": {"ham": 0.7, "spam": 0.7}}, "add up to 140.0%"),
        ({"balance": {"ham": 1, "spam": 0}}, "above 0%"),
        ({"labels": "channel"}, "'c0' on row 1 is not a class"),
        ({"labels": "given", "group": "given"}, "no other use"),
        ({"known": "text", "positive": "spam"}, "text"),
        ({"known": "known"}, "Choose among the classes"),
        ({"listed_by": ["channel"]}, "Only known positives"),
        (SEVERAL | {"time": "day"}, "one class a row"),
        ({"embeddings": "someone/else"}, "wrong type"),
    ],
)
def test_a_choice_that_no_fit_could_take_is_refused(start, table, folder, choices, message):
    before = (folder / "data.rules.toml").read_bytes()
    with pytest.raises(WeaklyError, match=message):
        start().set_up(features=["text", "channel"], **choices)
    assert (folder / "data.rules.toml").read_bytes() == before
    assert not (folder / "data.workbench.json").exists()


def renaming(**new):
    return [{"name": name, "was": was} for was, name in new.items()]


def test_rules_and_labels_follow_classes_that_swap_names(start, folder, truth):
    tab = start()
    tab.set_up(otherwise="ham")
    rows = {queue: tab.label(queue, truth, 8) for queue in ("teach", "score")}
    tab.set_up(classes=renaming(ham="spam", spam="ham"), otherwise="spam")
    document, other = (
        tomllib.loads((folder / "data.rules.toml").read_text()),
        {"ham": "spam", "spam": "ham"},
    )
    assert (document["otherwise"], document["rule"][0]["label"]) == ("spam", "ham")
    for queue, given in start().session.project.labels.items():
        assert given == {row: other[truth[row]] for row in rows[queue]}


def test_a_rename_that_fails_halfway_changes_nothing(start, folder, truth, monkeypatch):
    tab = start()
    tab.label("teach", truth, 8)
    before = {path: path.read_bytes() for path in folder.glob("data.*")}

    def full(content):
        raise WeaklyError("The disk is full.")

    monkeypatch.setattr(tab.session.project.notes, "write", full)
    with pytest.raises(WeaklyError, match="full"):
        tab.set_up(classes=renaming(ham="fine", spam="junk"))
    assert {path: path.read_bytes() for path in folder.glob("data.*")} == before


def test_no_label_changes_its_meaning_unasked(start, folder):
    (folder / "data.rules.toml").write_text('multilabel = true\nclasses = ["a", "b", "c"]\n')
    tab = start()
    (row,) = tab.label("teach", [["c", "a"]] * 600, 1)
    with pytest.raises(WeaklyError, match="one class first"):
        tab.set_up(multilabel=False)
    with pytest.raises(WeaklyError, match="take over"):
        tab.set_up(classes=renaming(b="a", c="c"))
    tab.set_up(classes=renaming(a="x;y", b="b", c="c"))
    assert start().session.project.labels["teach"] == {row: ["x;y", "c"]}


def test_shares_of_other_classes_are_set_aside_with_a_word(start, folder):
    tab, path = start(), folder / "data.rules.toml"
    tab.set_up(balance={"ham": 0.7, "spam": 0.3})
    path.write_text(path.read_text().replace('"spam"]', '"spam", "eggs"]'))
    state = tab.fit()
    assert state["model"]["balance"]["basis"] == "guess"
    assert state["links"][state["problems"][0]][0]["where"] == "setup/balance"


def test_the_scoring_sample_outlasts_new_and_reordered_columns(start, messages, truth):
    table = messages.select("text", n=pl.int_range(600) % 7)
    table.write_csv("data.csv")
    tab = start()
    reserved, (row, *_) = tab.session.project.rows.is_reserved, tab.label("score", truth, 3)
    table.select("n", more=pl.int_range(600), text="text").write_csv("data.csv")
    tab = start()
    assert np.array_equal(tab.session.project.rows.is_reserved, reserved)
    assert tab("label", queue="score", row=row, label=None, was=truth[row])["row"]["row"] == row
    tab("label", queue="score", row=row, label="spam", was=None)


def test_copies_of_scoring_rows_never_teach(start, messages):
    texts = messages["text"].head(60).to_list() * 2
    pl.DataFrame({"id": range(120), "text": texts}).write_csv("data.csv")
    tab = start()
    tab.fit()
    taught, scored = (tab.label(queue, ["ham"] * 120, 120) for queue in ("teach", "score"))
    assert len(taught) > 50
    assert not {texts[row] for row in taught} & {texts[row] for row in scored}


@pytest.mark.parametrize("multilabel", [False, True])
def test_labels_of_classes_renamed_in_an_editor_can_be_moved(start, folder, truth, multilabel):
    path = folder / "data.rules.toml"
    path.write_text("multilabel = true\n" * multilabel + path.read_text())
    tab, labels = start(), [[each] for each in truth] if multilabel else truth
    tab.label("teach", labels, 10)
    tab.label("score", labels, 30)
    before = tab.fit()["model"]["scores"]
    path.write_text(path.read_text().replace("ham", "fine").replace("spam", "junk"))
    assert list(tab("state")["strays"].values()) == ["ham", "spam"]
    tab("move_labels", stray="ham", name="fine")
    assert tab.fit()["model"]["scores"] is None  # of the ham alone, it would flatter
    tab("move_labels", stray="spam", name="junk")
    state = tab.fit()
    assert (state["problems"], state["labels"]["teach"]) == ([], 10)
    assert state["model"]["scores"]["macro_f1"] == pytest.approx(before["macro_f1"])


def test_a_label_of_1_means_one_class_with_or_without_known_positives(start, messages):
    is_spam, n = pl.col("truth") == "spam", pl.int_range(600)
    messages.select("text", y=is_spam.cast(int), known=is_spam & (n % 3 == 0)).write_csv("data.csv")
    tab = start()
    with pytest.raises(WeaklyError, match="List 'spam' second"):
        tab.set_up(classes=renaming(spam="spam", ham="ham"), labels="y", **SPAM)
    tab.set_up(labels="y", **SPAM)


def test_predicted_shares_are_weighted_as_the_true_ones_are(start, messages, truth):
    weights = np.where(np.array(truth) == "spam", 5, 1)
    messages.select("text", "truth", w=pl.Series(weights)).write_csv("data.csv")
    tab = start()
    tab.set_up(labels="truth", weight="w")
    model, share = tab.fit()["model"], weights[weights == 5].sum() / weights.sum()
    assert model["balance"]["shares"][1] == pytest.approx(share, abs=0.03)
    assert dict(model["shares"])["spam"] == pytest.approx(share, abs=0.03)
