"""From a chat completion to a probability for each choice."""

import json
import math

import numpy as np
import pytest

from weakly.rules.llm.choices import Choices
from weakly.rules.llm.replies import Reply

TEAMS = ["sales", "legal", "support"]


def read(content, names=TEAMS, tokens=None, finish="stop", **fields):
    choice = {"message": {"content": content, **fields}, "finish_reason": finish}
    choice["logprobs"] = tokens and {"content": tokens}
    return Choices(names).probabilities(Reply.of({"choices": [choice]}))


def named(content, names=TEAMS, **more):
    proba = read(content, names, **more)
    return None if np.isnan(proba).all() else names[proba.argmax()]


def token(text, p=1.0, *others, is_listed=True):
    """`others` alternate texts and probabilities. Bytes are spelt as OpenAI spells them."""

    def entry(text, p):
        spelt = {"token": repr(text)[2:-1], "bytes": list(text)} if type(text) is bytes else {}
        return {"token": text, "logprob": math.log(p)} | spelt

    listed = [(text, p)] * is_listed + list(zip(others[::2], others[1::2], strict=True))
    return entry(text, p) | {"top_logprobs": [entry(*each) for each in listed]}


FORMS = [
    "{}",
    "{}.",
    "* {}",
    "• **{}**",
    "2. {}",
    "1) `{}`",
    "## {}",
    "«{}»",
    '["{}"]',
    "Answer: {}",
    "**Category:** {}",
    "Kategorie: {}",
    "Sure! Here is the class:\n\n- {}",
    "The best fitting class is '{}'.",
    "It's {}",
    "I think this ticket is about {}.",
    "I would classify it as {}.",
    "{}\n\nThe customer says so.",
    "{}, I think. Second choice: other",
    "```\n{}\n```",
    "```text\n{}\n```",
    "<answer>{}</answer>",
    "\\boxed{{{}}}",
    "The customer is upset, and says why.\nFinal answer: {}",
    '{{"team":"{}"}}',
    '{{"labels": ["{}"]}}',
    'Here you are:\n```json\n{{\n  "why": "it says \\"so\\"",\n  "class": "{}"\n}}\n```',
    "{{'label': '{}'}}",
    "<think>\nIs it other?\n</think>\n\n{}",
    "Other, I guess. No, wait.\n</think>\n{}",
    "[THINK]other[/THINK]{}",
    "<|channel|>analysis<|message|>other<|end|><|start|>assistant<|channel|>final<|message|>{}",
    "<|channel|>analysis<|message|>other<|end|>{}",
    "analysisMaybe other.assistantfinal{}",
]
AWKWARD = [
    ["This item is late", "This item is lost", "late", "other"],
    ["answer", "label", "class: first", "a", "an error", "other"],
    ["1", "-1", "1.5", "10", "1. draft", "other"],
    ["C", "C++", "C#", ".NET", "other"],
    ["card", "card_fee", "card or cash", "cash", "other"],
    ["Größe", "退款", "退货", "other"],
    ["US", "us", "other"],
]


@pytest.mark.parametrize("form", FORMS)
def test_every_name_is_found_in_every_form(form):
    for names in TEAMS, *AWKWARD:
        assert [named(form.format(name), names) for name in names] == names


@pytest.mark.parametrize(
    "text",
    [
        "sales or legal",
        "Options: sales, legal, support",
        "- sales\n- legal",
        "1. sales\n2. legal",
        '["sales", "legal"]',
        "This is not legal",
        "It is not: legal",
        "Reason: sales is mentioned in passing",
        "salesman",
        "Sales is not the issue; it is legal.",
        "**Sales**: no\nLegal: yes",
        "sales -> false, legal -> true",
        "Sales? No. It is legal.",
        "I wouldn't classify it as legal",
        '{"sales": false, "legal": true}',
        '{"label": ["sales", "legal"]}',
        '{"label": "none", "closest": "sales"}',
        '{"first": "sales", "second": "legal"}',
        "<think>sales",
        "<|channel|>analysis<|message|>sales",
        "sales</think>",
    ],
)
def test_replies_that_pick_no_one_class(text):
    assert named(text) is None


def test_json_is_decoded():
    names = ['say "hi"', "a\\b", "größe", "3"]
    assert [named(json.dumps({"answer": name}), names) for name in names] == names
    assert named('{"confidence": 1, "label": 3}', ["1", "3"]) == "3"


def test_a_closing_answer_outranks_an_opening_guess():
    assert named("Sales, at first sight.\n**Answer:** legal") == "legal"


def test_a_second_name_may_start_an_explanation():
    assert named("Yes, no doubt about it.", ["yes", "no"]) == "yes"


def test_a_reply_that_is_cut_off_counts_only_if_it_opens_with_the_name():
    said = ["Legal. The writer", "**legal** - it", "First guess: legal. But", "The class is legal"]
    assert [named(each, finish="length") for each in said] == ["legal", "legal", None, None]


def test_a_cut_off_reply_that_wavers_is_not_final():
    said = ["Legal. The writer", "Legal. Hmm, let me think"]
    answers = [Choices(TEAMS).answer_in(Reply(each, is_cut_off=True)) for each in said]
    assert [each.is_final for each in answers] == [True, False]


def test_a_list_of_chunks():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "sales"}]}
    assert (
        named([thinking, {"type": "text", "text": "le"}, {"type": "text", "text": "gal"}])
        == "legal"
    )
    assert named([thinking]) is None


def test_names_that_start_alike():
    tokens = [token("Card", 0.6, "cash", 0.2, "The", 0.2), token(" lost", 0.5, "_fee", 0.25)]
    found = read("Card lost", ["card_fee", "card_lost", "cash", "pin"], tokens)
    assert found == pytest.approx(np.array([0.6 * 0.25, 0.6 * 0.5, 0.2, 0]) / 0.65)


def test_names_that_look_like_lead_ins():
    tokens = [token("The", 0.8, "None", 0.2), token(" lid", 0.75, " box", 0.25), token(" is open")]
    found = read("The lid is open", ["The box is open", "The lid is open", "None"], tokens)
    assert found == pytest.approx([0.2, 0.6, 0.2])


@pytest.mark.parametrize("end", ["", "<|im_end|>", "."])
def test_a_name_that_is_the_start_of_another(end):
    names = ["card", "card fee"]
    short = read("card", names, [token("card"), token(end, 0.7, " fee", 0.3)])
    long = read("card fee", names, [token("card"), token(" fee", 0.7, end, 0.3)])
    assert (*short, *long) == pytest.approx([0.7, 0.3, 0.3, 0.7])


def test_spellings_and_equal_tokens_add_up():
    answer = token("Yes", 0.4, "Yes", 0.1, " yes", 0.2, "No", 0.2, "No", 0.1)
    tokens = [token("**", 0.5, "No", 0.5), answer, token("**", 0.1)]
    assert read("**Yes**", ["yes", "no"], tokens) == pytest.approx([0.7, 0.3])


def test_tokens_that_hold_part_of_a_character():
    first, second = "款".encode(), "货".encode()
    tokens = [token("退"), token(first[:2], 0.9, second[:2], 0.1), token(first[2:])]
    assert read("退款", ["退款", "退货"], tokens) == pytest.approx([0.9, 0.1])


@pytest.mark.parametrize("close", ["</think>", "", "<|end|>"])
@pytest.mark.parametrize("ending", [[], [token("<|im_end|>")]])
def test_names_within_reasoning_do_not_count(close, ending):
    thought = [token("legal", 0.5, "support", 0.5), token("?"), token(close), token("\n")]
    tokens = [*thought, token("legal", 0.8, "sales", 0.2), *ending]
    assert read("legal", tokens=tokens, reasoning_content="legal?") == pytest.approx([0.2, 0.8, 0])
    assert read("legal?</think>\nlegal", tokens=tokens) == pytest.approx([0.2, 0.8, 0])


def test_tokens_of_the_reasoning_alone_say_nothing():
    tokens = [token("legal", 0.5, "support", 0.5), token(" maybe")]
    assert read("legal", tokens=tokens, reasoning="legal maybe").tolist() == [0, 1, 0]


def test_json_whose_fence_is_only_in_the_tokens():
    start = [token("```json\n"), token('{"'), token("answer", 0.1, "sales", 0.9)]
    tokens = [
        *start,
        token('":"le', 0.6, '":"sal', 0.3, '":"x', 0.1),
        token('gal"}'),
        token("\n```"),
    ]
    assert read('{"answer":"legal"}', tokens=tokens) == pytest.approx([1 / 3, 2 / 3, 0])


def test_a_forced_token_is_weighed_against_the_others_that_were_allowed():
    tokens = [
        token("card", 0.06, "My", 0.9, "cash", 0.02),
        token(" fee", 3e-4, ".", 0.9, " lost", 1e-4),
    ]
    found = read("card fee", ["card fee", "card lost", "cash"], tokens)
    assert found == pytest.approx([0.75 * 0.75, 0.75 * 0.25, 0.25])


def test_a_forced_token_whose_rivals_are_all_unlisted_is_not_certain():
    found = read("legal", tokens=[token("legal", 1e-5, "My", 0.9, "The", 0.05, is_listed=False)])
    assert found == pytest.approx([0.25, 0.5, 0.25])


@pytest.mark.parametrize("logprob", [None, -9999.0, math.nan])
def test_logprobs_that_say_nothing_leave_a_plain_vote(logprob):
    assert read("legal", tokens=[{"token": "legal", "logprob": logprob}]).tolist() == [0, 1, 0]
