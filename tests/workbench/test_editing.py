"""Setting up, searching and writing rules, through the server."""

import json
import tomllib

import polars as pl
import pytest

from weakly import WeaklyError
from weakly.base import constants
from weakly.workbench.fitting import jobs, worker
from weakly.workbench.project import rows
from weakly.workbench.session.snapshot import pieces

WINNER = {"name": "winner", "label": "spam", "keywords": ["winner", "thanks"]}


def words_in(texts, *words):
    return [bool(set(words) & set(text.split())) for text in texts]


def test_a_preview_equals_a_count_and_then_the_command(start, weakly, messages, truth):
    tab = start()
    labelled = tab.label("teach", truth, 40)
    tab.label("score", truth, 20)
    found = tab("search", keys=WINNER)
    hit, prize, lunch = (
        pl.Series(words_in(messages["text"], *words))
        for words in (WINNER["keywords"], ["prize"], ["lunch"])
    )
    said = [truth[row] for row in labelled if hit[row]]
    expected = {
        "hits": hit.sum(),
        "newly_covered": (hit & ~prize & ~lunch).sum(),
        "conflicts": (hit & lunch).sum(),
        "labelled": len(said),
        "correct": said.count("spam"),
    }
    assert all(expected.values())
    assert {key: found["preview"][key] for key in expected} == expected
    assert [row["row"] for row in found["rows"]] == hit.arg_true()[:30].to_list()
    assert {word for row in found["rows"] for word in row["cells"][0][1::2]} == {"winner", "thanks"}
    for only, key in ("uncovered", "newly_covered"), ("conflict", "conflicts"):
        assert tab("search", keys=WINNER, only=only)["total"] == expected[key]
    mistakes = tab("search", keys=WINNER, only="mistakes")["total"]
    assert mistakes == expected["labelled"] - expected["correct"]

    tab("write_rule", keys=WINNER)
    printed = json.loads(weakly("rules", "data.csv", "--rules", "data.rules.toml", "--json").out)
    for theirs, ours in zip(printed["rules"], tab("state")["rules"], strict=True):
        assert (theirs["coverage"], theirs["conflict"]) == (ours["coverage"], ours["conflict"])
    edited = tab("search", keys=WINNER, replaces="winner")["preview"]
    assert edited == found["preview"]  # it does not overlap its old self


def test_filters_by_class_rule_and_doubt(start, messages):
    tab, n_prize = start(), sum(words_in(messages["text"], "prize"))
    assert tab("search", of_rule="prize")["total"] == n_prize
    assert tab("search", of_class="spam")["total"] == n_prize
    shares = dict(tab.fit()["model"]["shares"])
    assert tab("search", of_class="spam")["total"] == round(600 * shares["spam"]) > n_prize
    first, last = (tab("search", only="doubt", offset=at)["rows"][0] for at in (0, 599))
    assert first["probability"] < last["probability"]


@pytest.mark.parametrize(
    ("draft", "message"),
    [
        ({"keys": {"pattern": "(a"}}, "not valid"),
        ({"keys": {"when": "txt > 1"}}, "no column 'txt'"),
        ({"keys": {"name": "prize", "keywords": ["a"]}}, "already a rule"),
        ({"toml": "label = "}, "not valid TOML"),
    ],
)
def test_a_bad_draft_gets_its_error_and_is_not_written(start, folder, draft, message):
    tab, before = start(), (folder / "data.rules.toml").read_text()
    with pytest.raises(WeaklyError, match=message):
        tab("search", **draft)
    with pytest.raises(WeaklyError):
        tab("write_rule", **draft)
    assert (folder / "data.rules.toml").read_text() == before


def test_an_edit_from_outside_is_picked_up_and_never_overwritten(start, folder):
    tab, path = start(), folder / "data.rules.toml"
    seen = tab.rule("prize")["keys"]
    path.write_text(theirs := path.read_text().replace('["prize"]', '["prize", "cash"]'))
    with pytest.raises(WeaklyError, match="changed or deleted elsewhere"):
        tab("write_rule", keys=seen | {"label": "ham"}, was=seen)
    tab("write_rule", keys=WINNER)
    assert path.read_text().startswith(theirs)

    path.write_text(broken := path.read_text() + "[[rule\n")
    assert "not valid TOML" in tab("state")["problems"][0]
    with pytest.raises(WeaklyError, match="needs mending"):
        tab("delete_rule", was=WINNER)
    assert path.read_text() == broken
    path.write_text(theirs)
    assert tab("state")["problems"] == []
    assert tab.rule("prize")["test"] == "prize, cash"


def test_with_every_rule_off_there_is_nothing_to_fit(start):
    tab = start()
    for name in ("prize", "lunch"):
        tab("switch_rule", was=tab.rule(name)["keys"], enabled=False)
    state = start()("state")
    assert (state["fit"]["phase"], state["coverage"], len(state["rules"])) == ("empty", 0, 2)


def test_setting_up_from_a_bare_table(start, folder, messages, truth):
    messages.write_csv("bare.csv")
    tab = start("bare.csv")
    blank = tab("state")["settings"]
    classes = [{"name": "ham"}, {"name": "spam", "description": "Adverts"}]
    tab("set_up", features=["text", "truth"], classes=classes, was=blank)
    assert tomllib.loads((folder / "bare.rules.toml").read_text()) == {
        "classes": ["ham", "spam"],
        "column": "text",
        "descriptions": {"spam": "Adverts"},
    }
    settings = start("bare.csv")("state")["settings"]
    assert settings["features"] == ["text"]  # the other holds the answers
    with pytest.raises(WeaklyError, match="changed elsewhere"):
        tab("set_up", features=["text"], classes=classes, was=blank)
    tab.label("teach", ["ham"] * 600, 1)
    with pytest.raises(WeaklyError, match="Keep that class"):
        tab("set_up", features=["text"], classes=[{"name": "eggs"}, classes[1]], was=settings)


def test_suggestions_are_trimmed_rejected_and_accepted(start, messages):
    tab = start()
    tab("want_suggestions", is_wanted=True)
    first = tab.fit()["suggestions"]["rules"][0]
    dropped, *kept = first["rule"]["keywords"]
    tab("reject", names=[dropped])
    tab.label("teach", ["ham"] * 600, 1)
    shown = tab.fit()["suggestions"]["rules"][0]  # a refit adds no word in its place
    trimmed = shown["rule"]
    assert trimmed["keywords"] == kept
    assert shown["coverage"] == sum(words_in(messages["text"], *kept)) / 600
    tab("restore", names=[dropped])
    assert tab("state")["suggestions"]["rules"][0]["rule"] == first["rule"]
    tab("reject", names=[dropped])
    tab("write_rule", keys=trimmed)
    assert tab.rule(trimmed["name"])["keys"]["keywords"] == kept

    tab = start()
    tab("want_suggestions", is_wanted=True)
    later = tab.fit()["suggestions"]["rules"]
    assert later
    assert all(dropped not in each["rule"].get("keywords", ()) for each in later)


def test_a_large_table_is_sampled_with_its_labelled_rows(start, monkeypatch, truth):
    before = start().label("teach", truth, 20)
    monkeypatch.setattr(rows, "MOST_ROWS", 100)
    tab = start()
    assert 100 <= tab("state")["table"]["sample"] <= 120
    later = tab.label("teach", truth, 5)
    monkeypatch.setattr(rows, "MOST_ROWS", 600)
    found = start()("search", only="labelled")["rows"]
    assert {row["row"]: row["label"] for row in found} == {n: truth[n] for n in before + later}


def test_a_table_of_numbers_is_searched_and_sorted_as_numbers(start, folder):
    (folder / "n.csv").write_text("a,b\n1,9\n2,100\n2,\n3,20\n0,7\n")
    (folder / "n.rules.toml").write_text("classes = [0, 1]\n")
    found = start("n.csv")("search", keys={"when": "b <> 7", "label": 1}, sort_by="b")
    assert found["columns"][0] == {"name": "b", "kind": "number", "range": "7 to 100"}
    assert [row["cells"][0] for row in found["rows"]] == [["", n, ""] for n in ("9", "20", "100")]


def test_columns_of_any_type_are_shown_and_labelled(start, folder):
    n = pl.int_range(30, eager=True)
    columns = {
        "day": n.cast(pl.Date),
        "at": (n * 10**9).cast(pl.Datetime("ms", "UTC")),
        "ratio": (n % 3) / (n % 2),
        "none": [None] * 30,
        "list": [[each] for each in n],
        "bytes": [b"\xff"] * 30,
        "kind": pl.Series(["a", "b", None] * 10, dtype=pl.Categorical),
    }
    pl.DataFrame(columns).write_parquet("odd.parquet")
    (folder / "odd.rules.toml").write_text('classes = ["x", "y"]\n')
    tab = start("odd.parquet")
    rows = tab.label("teach", ["x", "y"] * 15, 4)
    json.dumps(tab("state"), allow_nan=False)
    for name in columns:
        found = start("odd.parquet")("search", only="labelled", sort_by=name)["rows"]
        assert {row["row"] for row in found} == set(rows)


def test_a_long_cell_is_cut_around_its_first_match():
    assert pieces("abcdef", [(1, 3), (2, 4)], 10) == ["a", "bc", "", "d", "ef"]
    assert pieces("x" * 50 + "hit" + "y" * 50, [(50, 53)], 8) == ["…xx", "hit", "yyy…"]


def test_a_large_table_gets_a_draft_and_then_the_fast_model_that_save_makes(
    start, folder, embedder, monkeypatch
):
    monkeypatch.setattr(constants, "EMBEDDED_ROWS", 500)
    monkeypatch.setattr(worker, "_DRAFT_ROWS", 100)
    monkeypatch.setattr("weakly.features.pieces.COMMON_PIECES", 0)  # so no vocabulary is embedded
    with (folder / "data.rules.toml").open("a") as file:
        file.write('\n[descriptions]\nspam = "Offers of money"\nham = "Family life"\n')
    tab, shown = start(), []
    fitter = tab.session.trainer.worker
    receive = fitter.send

    def send(message):
        receive(message)
        if isinstance(message, jobs.Fitted):
            state = tab("state")
            shown.append((state["fit"]["phase"], state["model"]["is_draft"]))

    fitter.send = send
    tab.fit()
    assert shown == [("working", True), ("current", False)]
    assert "Its teacher read 600 rows" in tab("state")["model"]["of_teacher"][0]
    assert "--fast" in tab("state")["save"]["commands"][0]


def test_a_rule_that_is_off_may_be_broken_and_keeps_its_comment(start, folder):
    path = folder / "data.rules.toml"
    with path.open("a") as file:
        file.write('enabled = false  # too wide\n[[rule]]\nname = "x"\nenabled = false\n')
        file.write('[[rule]]\nname = "y"\nlabel = "ham"\nwhen = "n >"\nenabled = false\n')
    tab, before = start(), path.read_bytes()
    with pytest.raises(WeaklyError, match="ends too soon"):
        tab("switch_rule", was=tab.rule("y")["keys"], enabled=True)
    for enabled in True, False:
        tab("switch_rule", was=tab.rule("lunch")["keys"], enabled=enabled)
        assert tab.rule("lunch")["enabled"] == enabled
    assert path.read_bytes() == before


def test_a_comment_added_elsewhere_outlasts_an_edit_that_began_before(start, folder):
    tab, path = start(), folder / "data.rules.toml"
    rule = tab.rule("prize")
    seen = {"was": rule["keys"], "was_toml": rule["toml"], "source": rule["toml"]}
    path.write_text(path.read_text().replace('["prize"]', '["prize"]  # theirs'))
    with pytest.raises(WeaklyError, match="elsewhere"):
        tab("write_rule", toml=rule["toml"] + "  # ours", **seen)
    tab("write_rule", keys=rule["keys"] | {"keywords": ["prize", "won"]}, **seen)
    assert '["prize", "won"]  # theirs' in path.read_text()
