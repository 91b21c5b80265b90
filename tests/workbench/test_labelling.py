"""The queues, their sheets, and the fits that they feed."""

import json
import shlex

import numpy as np
import polars as pl
import pytest

from weakly import WeaklyError
from weakly.tables import open_table
from weakly.workbench.project.rows import WorkingRows
from weakly.workbench.views.remedies import without_commands


def labels_by_text(tab):
    found = tab("search", only="labelled")["rows"]
    return {"".join(row["cells"][0]): row["label"] for row in found}


def run_commands(weakly, state):
    """What each of the commands on the page prints, as JSON."""
    results = [weakly(*shlex.split(each)[1:], "--json") for each in state["save"]["commands"]]
    assert [each.code for each in results] == [0, 0, 0], [each.err for each in results]
    return [json.loads(each.out) for each in results]


def test_the_commands_repeat_the_fit_and_its_score(start, weakly, truth):
    tab, noisy = start(), ["ham" if row % 7 == 0 else each for row, each in enumerate(truth)]
    tab.label("score", noisy, 50)
    tab.fit()
    tab.label("teach", noisy, 12)
    assert tab("state")["fit"]["phase"] == "working"
    state = tab.fit()
    fitted, _, report = run_commands(weakly, state)
    assert fitted["labels"] == 12  # the sample's 50 are not among them
    assert state["model"]["verdict"] == list(map(without_commands, report["verdict"]))
    ours, theirs = state["model"]["scores"], report["evaluation"]["scores"]
    assert (ours["rows"], ours["confusion"]) == (50, theirs["confusion"])
    predictions = pl.read_csv("data.predictions.csv")
    for row in tab("search")["rows"]:
        assert row["guess"] == predictions["predicted"][row["row"]]
        assert row["probability"] == pytest.approx(
            predictions[f"p_{row['guess']}"][row["row"]], abs=1e-4
        )
    assert [each["labels"] for each in start()("state")["history"]] == [0, 12]
    assert weakly("fit", "data.csv", "--answers", "data.sample.csv", "-o", "no.weakly").code == 1


def test_labels_alone_make_a_model(start, folder, weakly, truth):
    (folder / "data.rules.toml").write_text('classes = ["ham", "spam"]\n')
    tab = start()
    tab.label("teach", truth, 20)
    state = tab.fit()
    assert state["fit"]["phase"] == "current"
    assert run_commands(weakly, state)[0]["labels"] == 20


def test_the_sample_is_blind_random_and_apart(start, truth):
    tab = start()
    tab.fit()
    card = tab("next_row", queue="score")["row"]
    assert (card["votes"], "guess" in card, len(card["cells"][0])) == ([], False, 1)
    with pytest.raises(WeaklyError, match="other queue"):
        tab("label", queue="teach", row=card["row"], label="ham", was=None)
    taught, sample = tab.label("teach", truth, 40), tab.label("score", truth, 600)
    assert not set(taught) & set(sample)
    assert len(sample) == pytest.approx(120, abs=30)
    assert np.mean(sample[:60]) == pytest.approx(300, abs=70)
    assert tab("search", only="labelled")["total"] == 40


def test_skip_undo_and_a_second_tab(start):
    tab, other = start(), start()
    first = tab("next_row", queue="teach")["row"]["row"]
    second = tab("label", queue="teach", row=first, label="?", was=None)["row"]["row"]
    assert start()("next_row", queue="teach")["row"]["row"] == second != first
    tab("label", queue="teach", row=second, label="ham", was=None)
    with pytest.raises(WeaklyError, match="changed elsewhere"):
        other("label", queue="teach", row=second, label="spam", was=None)
    undone = other("label", queue="teach", row=second, label=None, was="ham")
    assert undone["row"]["row"] == second
    assert pl.read_csv("data.labels.csv")["answer"].to_list() == ["?"]
    other("label", queue="teach", row=first, label=None, was="?")
    assert len(start().label("teach", ["ham"] * 600, 2)) == len(pl.read_csv("data.labels.csv")) == 2


def test_labels_follow_their_rows_and_none_is_dropped(start, messages, truth, weakly):
    tab = start()
    gone, *kept = tab.label("teach", truth, 10)
    pl.read_csv("data.labels.csv").with_columns(note=pl.lit("mine")).write_csv("data.labels.csv")
    texts = messages.select("text").filter(pl.int_range(600) != gone).reverse()
    pl.concat([pl.DataFrame({"text": ["new"]}), texts]).with_columns(more=1).write_csv("data.csv")
    assert "table has changed" in tab("state")["problems"][0]
    with pytest.raises(WeaklyError, match="table has changed"):
        tab("save")

    tab = start()
    assert labels_by_text(tab) == {messages["text"][row]: truth[row] for row in kept}
    assert "1 label(s)" in tab("state")["problems"][0]
    tab.label("teach", ["ham"] * 600, 1)
    assert pl.read_csv("data.labels.csv")["note"].to_list() == ["mine"] * 10 + [None]
    assert labels_by_text(start()) == labels_by_text(tab)
    fit = shlex.split(tab("state")["save"]["commands"][0])[1:]
    assert json.loads(weakly(*fit, "--json").out)["labels"] == 10


def test_odd_names_and_cells_stay_text_in_a_sheet(start, folder):
    cells = {"answer": ["=1+1", "@a"] * 20, "label": [f"a,\n{n}" for n in range(40)]}
    pl.DataFrame(cells).write_csv("odd.csv")
    (folder / "odd.rules.toml").write_text('classes = ["=x", "NA"]\n')
    tab, truth = start("odd.csv"), ["=x", "NA"] * 20
    rows = {queue: tab.label(queue, truth, 2) for queue in ("teach", "score")}
    for queue, given in start("odd.csv").session.project.labels.items():
        assert given == {row: truth[row] for row in rows[queue]}
    for name in ("odd.labels.csv", "odd.sample.csv"):
        written = pl.read_csv(name, infer_schema=False)
        assert not any(cell.startswith(("=", "@")) for row in written.rows() for cell in row)


@pytest.mark.parametrize("source", ["column", "file"])
def test_with_positives_alone_the_ranking_is_checked(start, messages, truth, weakly, source):
    known = [each == "spam" and row % 3 == 0 for row, each in enumerate(truth)]
    table = messages.select("text", id=pl.int_range(600), known=pl.Series(known))
    table.drop("known" if source == "file" else "id").write_csv("pu.csv")
    table.filter("known").select("id").write_csv("ids.csv")
    given = {"positives": open_table("ids.csv"), "id_column": "id"} if source == "file" else {}
    tab = start("pu.csv", **given)
    tab(
        "set_up",
        features=["text"],
        classes=[{"name": "ham"}, {"name": "spam"}],
        known=None if given else "known",
        positive="spam",
        was=tab("state")["settings"],
    )
    assert tab.fit()["positive"] == "spam"
    rows = tab.label("ranking", truth, 10)
    assert [(truth[row], known[row]) for row in rows] == [("spam", False)] * 10
    state = tab.fit()
    assert state["positive"] == "spam"  # the ranking outlasts the first answers
    fitted = run_commands(weakly, state)[0]
    assert (fitted["known_positives"], fitted["labels"]) == (sum(known), 10)
    sample = tab.label("score", truth, 40)
    assert sample == tab.session.project.rows.shuffled[:40].tolist()  # none is passed over
    assert any(known[row] for row in sample)


def test_a_failed_fit_says_why(start, folder):
    with (folder / "data.rules.toml").open("a") as file:
        file.write('[[rule]]\nname = "old"\nlabel = "ham"\nwhen = "age > 3"\n')
    tab = start()
    assert "no column 'age'" in tab.fit()["fit"]["error"]
    assert "no column 'age'" in tab.rule("old")["error"]
    tab("delete_rule", was=tab.rule("old")["keys"])
    assert tab.fit()["fit"]["phase"] == "current"


def test_the_shares_are_a_guess_until_thirty_rows_are_taught(start, truth):
    tab = start()
    tab.label("teach", truth, 1)
    state = tab.fit()
    assert state["model"]["balance"]["guess"].startswith("The class shares are a guess.")
    assert state["next"]["what"] == "Teach the model 29 rows"
    tab.label("teach", truth, 29)
    state = tab.fit()
    assert (state["model"]["balance"]["guess"], state["next"]["where"]) == ("", "label/score")


def test_an_export_with_nested_fields(start, messages, truth, folder):
    rows = [
        {"fields": {"text": text}, "suggestions": {"topic": {"value": guess, "score": i / 600}}}
        for i, (text, guess) in enumerate(messages.rows())
    ]
    pl.DataFrame(rows).write_json("data.json")
    tab = start("data.json")
    assert tab.fit()["text_columns"] == tab.session.project.features == ["fields.text"]
    labelled = tab.label("teach", truth, 3)
    project = start("data.json").session.project
    assert project.sheets["teach"].answers == {row: truth[row] for row in labelled}


def test_nested_fields_and_subfolders_leave_the_scoring_rows_as_they_were(messages, tmp_path):
    def reserved(source):
        return WorkingRows(open_table(source), []).is_reserved.tolist()

    assert reserved(messages.with_columns(meta=pl.struct(n=1))) == reserved(messages)
    files = {f"{row % 2}/{row:02}.txt": text for row, text in enumerate(messages[:60, 0])}
    for name, text in files.items():
        (tmp_path / "mail" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mail" / name).write_text(text)
    cells = open_table(tmp_path / "mail").blocks.first().frame
    assert reserved(tmp_path / "mail") == reserved(cells["path", "text"])
