"""What each kind of rule says where a row may have several classes."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import weakly as wk
from weakly.model_file.objects import ObjectReader, ObjectWriter
from weakly.rules.llm.replies import Reply
from weakly.rules.llm.subsets import Subsets
from weakly.rules.rules import read_rules
from weakly.tables import open_table

CLASSES = ["bug", "billing", "late"]
NUMBERED = {"n": [0, 1, 2, 3]}


def signed(votes):
    """Of one rule, rows × classes: each vote's strength, below 0 if it is against."""
    assert votes.schema.multilabel
    assert votes.matrix.has_canonical_format
    by_class = votes.schema.sign[:, None] * np.eye(len(votes.classes))[votes.schema.label]
    assert ((votes.matrix @ np.abs(by_class)) <= 1).all()
    return (votes.strengths @ by_class).round(5).tolist()


def said(rule, table, classes=CLASSES):
    rule = {"name": "r", **rule} if isinstance(rule, dict) else rule
    return signed(wk.Rules([rule], classes, multilabel=True).apply(table))


def test_the_flag_in_a_file(tmp_path):
    rule = '[[rule]]\nname = "k"\nlabel = "bug"\nkeywords = "crash"\ncolumn = "text"'
    (tmp_path / "r.toml").write_text(f"multilabel = true\n{rule}")
    rules = wk.Rules.from_toml(tmp_path / "r.toml")
    assert repr(rules) == "Rules(['k'], classes=['bug'], multilabel=True)"
    assert wk.Rules.from_document(rules.to_document()).multilabel
    assert signed(rules.apply({"text": ["a crash", "fine"]})) == [[1], [0]]
    (tmp_path / "r.toml").write_text(f'multilabel = "yes"\n{rule}')
    with pytest.raises(wk.WeaklyError, match="`multilabel` is true or false"):
        wk.Rules.from_toml(tmp_path / "r.toml")
    (tmp_path / "r.py").write_text(
        "import weakly\nmultilabel = True\nk = weakly.rule(name='k', label='a', when='n > 1')"
    )
    assert read_rules(tmp_path / "r.py").multilabel


def test_turning_the_flag_on_changes_a_copy_and_reuses_no_vote():
    off = {"name": "off", "label": "late", "when": "n > 1", "enabled": False}
    cases = [{"when": "n > 1", "label": "bug"}, {"when": "n > 2", "label": "billing"}]
    single = wk.Rules([{"name": "r", "cases": cases}, off], otherwise="late", llm_rows=7)
    before = single.apply(NUMBERED).to_matrix().tolist()
    rules = single.as_multilabel()
    assert rules.as_multilabel() is rules
    assert (rules.classes, rules.otherwise, rules.llm) == (single.classes, "late", single.llm)
    votes = pickle.loads(pickle.dumps(rules)).apply(NUMBERED)
    assert signed(votes) == [[0, 0, 0], [0, 0, 0], [0, 1, 0], [1, 1, 0]]
    assert votes.schema.otherwise is None
    assert "multilabel" not in single.to_document()
    assert single.apply(NUMBERED).to_matrix().tolist() == before == [[-1], [-1], [1], [1]]


def test_every_case_that_holds_votes_and_the_first_wins_a_class():
    cases = [
        {"when": "n = 3", "not_label": "bug"},
        {"when": "n > 0", "label": "bug"},
        {"when": "n > 1", "label": "billing"},
        {"when": "TRUE", "label": "late"},
        {"when": "TRUE", "not_label": "billing"},
    ]
    expected = [[0, -1, 1], [1, 0, 0], [1, 1, 0], [-1, 1, 0], [0, 0, 0]]
    assert said({"cases": cases}, {"n": [0, 1, 2, 3, None]}) == expected
    assert said({"cases": cases[3:]}, NUMBERED) == [[0, -1, 1]] * 4
    assert said({"when": "n > 2", "not_label": "late"}, NUMBERED)[2:] == [[0, 0, 0], [0, 0, -1]]


ANSWERS = [[1, 1, -1], [-1, -1, 1], [-1, -1, -1], [0, 0, 0]]


@pytest.mark.parametrize(
    "cells",
    [
        [["billing", "bug", "bug"], ["Late"], [], None],
        ["bug;billing", "late", "none", None],
        ["bug | billing", "late", "[]", " "],
        ["bug, billing", "late", "None", "skip"],
        ['["bug", "billing"]', "['late']", "[]", "NA"],
    ],
)
def test_a_stored_answer_votes_against_what_it_leaves_out(cells, tmp_path):
    rule, table = {"votes_in": "v", "abstain": "skip"}, pl.DataFrame(NUMBERED | {"v": cells})
    assert said(rule, table) == said(rule, table.to_pandas()) == ANSWERS
    if table["v"].dtype == pl.String:
        table.write_csv(tmp_path / "t.csv")
        assert said(rule, tmp_path / "t.csv") == ANSWERS


def test_stored_answers_of_other_forms():
    rule = {"votes_in": "v", "abstain": -1}
    assert said(rule, {"v": ["a, b", "a, b;c"]}, ["a, b", "c"]) == [[1, -1], [1, 1]]
    assert said(rule, {"v": [7, -1, None]}, [7, 9]) == [[1, -1], [0, 0], [0, 0]]
    assert said(rule, {"v": [[9, 7], [-1]]}, [7, 9]) == [[1, 1], [0, 0]]
    nested = pl.DataFrame({"v": [[{"choices": ["late"]}, {"choices": ["bug"]}], []]})
    assert said({"votes_in": "v.choices"}, nested) == [[1, -1, 1], [0, 0, 0]]
    table = {"v": ["bug;late", "bug", "bug"], "sure": [0.4, None, 0]}
    assert said(rule | {"confidence_in": "sure"}, table) == [[0.4, -0.4, 0.4], [0] * 3, [0] * 3]
    with pytest.raises(wk.WeaklyError, match=r"'biling' on row 2 is not a class.*'billing'"):
        said(rule, {"v": ["bug", "bug;biling"]})


def test_each_probability_stands_alone():
    table = {"p": [0.9, 0.5, None, 0.0], "q": [0.8, 0.2, 1.0, None]}
    rule = {"probabilities_in": {"late": "p", "bug": "q"}}
    assert said(rule, table) == [[0.6, 0, 0.8], [-0.6, 0, 0], [1, 0, 0], [0, 0, -1]]
    assert said({"probabilities_in": "q", "label": "bug"}, table, ["bug"])[:2] == [[0.6], [-0.6]]
    with pytest.raises(wk.WeaklyError, match="row 1: probabilities lie between 0 and 1"):
        said(rule, {"p": [1.5], "q": [0.1]})


RESULTS = [
    ("late", [0, 0, 1]),
    (["late", "bug"], [1, 0, 1]),
    (("bug", "billing", "late"), [1, 1, 1]),
    ({"billing"}, [0, 1, 0]),
    (np.array(["bug", "late"]), [1, 0, 1]),
    ([], [0, 0, 0]),
    (None, [0, 0, 0]),
    ({"bug": 0.9, "late": 0.75}, [0.8, 0, 0.5]),
    ({"bug": False, "billing": np.True_, "late": None}, [-1, 1, 0]),
    ([0.1, 0.5, 1.0], [-0.8, 0, 1]),
    (np.array([1, 0, 1]), [1, -1, 1]),
]


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize("batch", [False, True])
def test_what_a_function_may_give(batch, cache, empty_cache):
    calls = []

    def function(rows):
        calls.append(1)
        return [RESULTS[n][0] for n in rows["n"]] if batch else RESULTS[rows.n][0]

    rule, table = wk.rule(function, batch=batch, cache=cache), {"n": range(len(RESULTS))}
    assert said(rule, table) == [votes for _, votes in RESULTS]
    calls.clear()
    assert said(rule, table) == [votes for _, votes in RESULTS]
    assert bool(calls) != cache


def test_a_function_that_is_cached_for_one_label_runs_again_for_several(empty_cache):
    rules = wk.Rules([wk.rule(lambda row: {"bug": 0.8}, name="r", cache=True)], CLASSES)
    assert rules.apply(NUMBERED).strengths.toarray()[0] == pytest.approx([0.8, 0.1, 0.1])
    assert signed(rules.as_multilabel().apply(NUMBERED))[0] == [0.6, 0, 0]


def test_functions_with_labels_numbered_classes_and_tables():
    def function(row):
        return [True, False, 0.9, 0.2][row.n]

    assert said(wk.rule(function, label="a"), NUMBERED, ["a"]) == [[1], [0], [0.8], [-0.6]]
    assert said(wk.rule(function, not_label="a"), NUMBERED, ["a"]) == [[-1], [0], [-0.8], [0]]
    rule = wk.rule(lambda row: [[0, 1], [1], [0.0, 1.0], [True, False]][row.n])
    assert said(rule, NUMBERED, [0, 1]) == [[1, 1], [0, 1], [-1, 1], [1, -1]]
    rule = wk.rule(lambda rows: pd.DataFrame({"late": rows["n"].to_numpy() > 2}), batch=True)
    assert said(rule, NUMBERED)[2:] == [[0, 0, -1], [0, 0, 1]]
    with pytest.raises(wk.WeaklyError, match="'lost' on row 1 is not a class"):
        said(wk.rule(lambda row: ["bug", "lost"]), NUMBERED)


N = pl.col("n")
LISTS = pl.concat_list(pl.when(N > 1).then(pl.lit("bug")), pl.when(N > 2).then(pl.lit("late")))


def test_expressions_give_a_class_a_list_or_a_struct():
    assert said(wk.rule(LISTS, name="r"), NUMBERED)[1:] == [[0, 0, 0], [1, 0, 0], [1, 0, 1]]
    fields = pl.struct(bug=N > 2, late=N / 4)
    assert said(wk.rule(fields, name="r"), NUMBERED)[2:] == [[-1, 0, 0], [1, 0, 0.5]]
    one = pl.when(N > 2).then(pl.lit("late"))
    assert said(wk.rule(one, name="r"), NUMBERED)[2:] == [[0, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    "rule",
    [
        {"name": "r", "votes_in": "text"},
        {"name": "r", "votes_in": "lists"},
        {"name": "r", "probabilities_in": {"bug": "p", "late": "p"}},
        wk.rule(LISTS, name="r"),
        wk.rule(lambda row: ["bug", "late"]),
        wk.rule(lambda row: CLASSES),
        wk.rule(lambda row: {"bug", "late"}),
        wk.rule(lambda row: {"bug": True, "late": True}),
    ],
)
def test_several_classes_without_the_flag_name_it(rule):
    table = pl.DataFrame({"n": [3], "text": ["bug;late"], "lists": [["bug", "late"]], "p": [0.9]})
    with pytest.raises(wk.WeaklyError, match=r"on row 1.*`multilabel = true`"):
        wk.Rules([rule], CLASSES).apply(table)
    assert said(rule, table)[0][0] > 0
    assert said(rule, table.clear()) == []


NAMES = ["bug", "bug report", "billing", "terms and conditions", "Food, drink"]


def listed(text, names=NAMES, **keys):
    answer = Subsets(names).answer_in(Reply(text, **keys))
    return answer and [names[choice] for choice in sorted(answer.choices)]


@pytest.mark.parametrize(
    "text",
    [
        "bug, billing",
        "Billing and bug.",
        "bug; billing;",
        "bug\nbilling",
        "**bug**, **billing**",
        "- bug\n- billing\n\nIt is no bug report.",
        "1. Bug: the app crashes\n2. Billing (charged twice)",
        "The classes that apply are:\n\n* `bug`\n* `billing`",
        "Classes: bug, billing\nNot applicable: bug report",
        "bug, billing\n\nExplanation:\n- bug report would need steps",
        "bug: yes\nbug report: no\nbilling: yes",
        "bug. Billing. That is all.",
        "It could be a bug report.\nAnswer: bug, billing",
        "['bug', 'billing']",
        '["bug", "billing", "bug"]',
        '```json\n{"answer": ["billing", "bug"]}\n```',
        '{"why": "no bug report", "labels": "bug, billing"}',
        '{"bug": true, "bug report": false, "billing": true}',
    ],
)
def test_replies_that_list_two_classes(text):
    assert listed(text) == ["bug", "billing"]


@pytest.mark.parametrize("text", ["none", "None.", "**None of these**", "[]", '{"answer": []}'])
def test_replies_that_list_none(text):
    assert listed(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "bug or billing",
        "bug, shipping",
        "bug\nlost parcel",
        "- bug\n- lost parcel",
        "not bug",
        "buggy",
        "bug?",
        "bug is not the topic",
        "These do not apply:\n- bug",
        "Nonetheless",
        "I can't tell.",
        '["bug", "shipping"]',
        '{"answer": null}',
        '{"sure": false}',
        "[" * 5000,
    ],
)
def test_replies_that_cannot_be_read_whole(text):
    assert listed(text) is None


def test_names_inside_names_and_lists_that_are_cut_off():
    assert listed("Bug_report") == ["bug report"]
    assert listed("terms and conditions and food, drink, bug") == [NAMES[0], *NAMES[3:]]
    assert listed("1. 3\n2. 10", ["1", "2", "3", "10"]) == ["3", "10"]
    assert listed("none", ["none", "some"]) == ["none"]
    assert listed("bug, billing", is_cut_off=True) is None
    assert listed('["bug"] because', is_cut_off=True) == ["bug"]


def prompted(server, multilabel=True, rows=None, **keys):
    llm = {"llm_url": server.url, "llm_model": "small", "llm_rows": rows}
    rule = wk.rule(name="ask", prompt="{n}", **keys)
    return wk.Rules([rule], CLASSES, otherwise="late", multilabel=multilabel, **llm)


def test_a_prompt_names_several_classes_in_one_call(server):
    answers = [["bug", "billing"], ["late"], [], ["bug"]]

    def reply(message, request):
        names = answers[int(message)]
        return json.dumps({"answer": names}) if "response_format" in request else ", ".join(names)

    server.reply = reply
    expected = [*ANSWERS[:2], [-1, -1, 1], [1, -1, -1]]  # no class is `otherwise`
    assert signed(prompted(server).apply(NUMBERED)) == expected
    assert len(server.requests) == 4
    last = server.requests[-1]
    assert "all of these classes that apply" in last["messages"][0]["content"]
    answer = last["response_format"]["json_schema"]["schema"]["properties"]["answer"]
    assert (answer["type"], answer["items"]["enum"]) == ("array", CLASSES)

    run, writer = prompted(server).for_run(open_table(NUMBERED)), ObjectWriter()
    node = writer.node(run)
    loaded = ObjectReader(writer.members, (), lambda *part: part).value(node)
    assert signed(loaded.apply(NUMBERED)) == expected
    assert len(server.requests) == 4


def test_replies_for_one_label_are_not_taken_for_several(server):
    server.reply = lambda message, request: "bug"
    single = prompted(server, multilabel=False).for_run(open_table(NUMBERED))
    server.reply = lambda message, request: "bug, late" if message < "3" else "Who knows"
    assert single.as_multilabel().calls_needed(NUMBERED) == {"ask": 4}
    with pytest.warns(wk.WeaklyWarning, match="1 of 4 answers were not a list of classes"):
        votes = single.as_multilabel().apply(NUMBERED)
    assert signed(votes) == [[1, -1, 1]] * 3 + [[0, 0, 0]]
    assert prompted(server, multilabel=False).apply(NUMBERED).to_matrix().tolist() == [[0]] * 4


def test_a_no_votes_against_its_class_alone(server):
    def reply(message, request):
        if message < "2":
            return ["Yes", "No"][int(message)]
        top = [{"token": "no", "logprob": np.log(0.8)}, {"token": "yes", "logprob": np.log(0.2)}]
        tokens = [top[0] | {"top_logprobs": top}]
        return {"message": {"content": "no"}, "logprobs": {"content": tokens}}

    server.reply, table = reply, {"n": [0, 1, 2]}
    votes = prompted(server, label="bug").apply(table)
    assert signed(votes) == [[1, 0, 0], [-1, 0, 0], [-0.6, 0, 0]]
    votes = prompted(server, not_label="bug").apply(table)
    assert signed(votes) == [[-1, 0, 0], [0, 0, 0], [0, 0, 0]]


def test_a_budget_makes_a_sample_and_casts_no_default(server):
    server.reply = lambda message, request: "no"
    table = open_table(NUMBERED)
    run = prompted(server, rows=2, label="bug").for_run(table)
    assert run.votes_on_a_sample
    assert sorted(signed(run.apply(table))) == [[-1, 0, 0]] * 2 + [[0, 0, 0]] * 2
    assert not prompted(server, label="bug").for_run(table).votes_on_a_sample
