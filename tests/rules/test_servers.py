"""Servers that refuse, reason, filter, fail or are slow."""

import itertools
import json
import math
import threading
import time

import pytest

import weakly as wk
from weakly.rules.llm import client

CLASSES = ["even", "odd"]
TABLE = {"text": [f"row {number}" for number in range(10, 26)]}
TRUTH = [0, 1] * 8
OPTIONS = {"system", "logprobs", "temperature", "max_tokens", "response_format"}


def rules(server, classes=CLASSES, url=None):
    ask = wk.rule(name="ask", prompt="{text}")
    return wk.Rules([ask], classes, llm_url=url or server.url, llm_model="small")


def votes(server, table=TABLE, **more):
    return rules(server, **more).apply(table).to_matrix().ravel().tolist()


def right(message, request=None):
    return CLASSES[int(message[-1]) % 2]


def options(request):
    sent = {*request, request["messages"][0]["role"]}
    return sent & {*OPTIONS, "max_completion_tokens"}


def error(status, message="Something is wrong"):
    return status, {"error": {"message": message}}


def choice(content, finish="stop", **fields):
    return {"message": {"content": content, **fields}, "finish_reason": finish}


@pytest.mark.parametrize("status", [400, 422, 500])
@pytest.mark.parametrize("says", ["its name", "nothing", "the request"])
@pytest.mark.parametrize(
    "refused",
    [
        *({each} for each in sorted(OPTIONS)),
        {"system", "temperature", "logprobs"},
        OPTIONS | {"max_completion_tokens"},
    ],
    ids=lambda each: "+".join(sorted(each)),
)
def test_only_what_is_refused_is_dropped_and_only_the_first_rows_pay(server, refused, says, status):
    def reply(message, request):
        if not (found := sorted(options(request) & refused)):
            return right(message)
        name = found[0].replace("system", "the system role")
        return error(status, {"its name": f"No {name}", "the request": str(request)}.get(says, ""))

    server.reply = reply
    assert votes(server) == TRUTH
    kept = (OPTIONS | ({"max_completion_tokens"} if "max_tokens" in refused else set())) - refused
    assert all(options(request) == kept for request in server.requests[-14:])
    assert "- even\n- odd" in server.requests[-1]["messages"][0]["content"]
    if says == "its name" and status != 500:
        assert len(server.requests) <= 16 + len(refused) + 1


def test_fewer_alternatives_are_better_than_none(server):
    server.reply = lambda m, request: error(400) if request.get("top_logprobs", 0) > 5 else right(m)
    assert votes(server) == TRUTH
    assert server.requests[-1]["top_logprobs"] == 5


@pytest.mark.parametrize("status", [429, 500, 503])
@pytest.mark.parametrize(
    "failing", [{1, 2, 3, 4}, {2, 3, 4, 5}, {1, 2, 4, 5, 6, 7}, range(1, 20, 2)]
)
def test_an_outage_that_passes_costs_no_option(server, monkeypatch, status, failing):
    monkeypatch.setenv("WEAKLY_LLM_CONCURRENCY", "1")
    server.reply = lambda m, _: error(status) if len(server.requests) in failing else right(m)
    assert votes(server) == TRUTH
    assert options(server.requests[-1]) == OPTIONS


@pytest.mark.parametrize(
    ("headers", "pauses"), [({"Retry-After": "7"}, [7, 7, 7]), ({}, [0.5, 1, 2])]
)
def test_retries_wait_as_told_or_back_off(server, monkeypatch, headers, pauses):
    monkeypatch.setattr(client, "sleep", (waited := []).append)
    server.reply = lambda m, _: error(429) if len(server.requests) <= 3 else right(m)
    server.headers = headers
    assert votes(server) == TRUTH
    assert waited == pytest.approx(pauses, rel=0.21)


def test_a_row_that_fits_only_without_the_limit_costs_no_option(server):
    said = "'max_tokens' is too large for this model's maximum context length"
    server.reply = lambda m, r: error(400, said) if m == "0" and "max_tokens" in r else right(m)
    with pytest.warns(wk.WeaklyWarning, match="1 of 17 calls failed"):
        assert votes(server, {"text": ["0", *TABLE["text"]]}) == [-1, *TRUTH]
    assert options(server.requests[-1]) == OPTIONS


FAILURES = [
    error(400),
    error(400, "It exceeds the context size"),
    error(500),
    (200, "<html>"),
    (200, {"choices": []}),
    choice("even", "content_filter"),
    choice(None, refusal="I can't help with that."),
    choice(" \n"),
    choice("<think>even, or", "length"),
    choice(None, reasoning_content="even"),
]


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("n_bad", [3, 12])
def test_rows_that_always_fail_abstain_and_are_asked_again(server, failure, n_bad):
    bad = [f"a bad row, number {number}" for number in range(n_bad)]
    table = {"text": bad + TABLE["text"]}
    server.reply = lambda message, _: failure if message.endswith(tuple(bad)) else right(message)
    for n_calls in n_bad + 16, n_bad:
        with pytest.warns(wk.WeaklyWarning, match=f"{n_bad} of {n_calls} calls failed"):
            assert votes(server, table) == [-1] * n_bad + TRUTH
        assert rules(server).calls_needed(table) == {"ask": n_bad}


def test_the_first_rows_may_be_the_refused_ones(server):
    server.reply = lambda message, _: error(400) if "bad" in message else right(message)
    with pytest.warns(wk.WeaklyWarning, match="4 of 20 calls failed"):
        assert votes(server, {"text": [f"bad{n}" for n in range(4)] + TABLE["text"]})[4:] == TRUTH
    assert options(server.requests[-1]) == OPTIONS


@pytest.mark.parametrize("failure", [*FAILURES, error(404), error(503)])
@pytest.mark.parametrize("is_second_run", [False, True])
def test_a_server_that_answers_nothing_stops_the_run_early(server, failure, is_second_run):
    if is_second_run:
        server.reply = right
        votes(server)
        server.requests.clear()
    server.reply = lambda *_: failure
    with pytest.raises(wk.WeaklyError, match=r"Rule 'ask'.*127\.0\.0\.1"):
        votes(server, {"text": [f"row {number}" for number in range(300)]})
    assert len(server.requests) <= 30


@pytest.mark.parametrize("status", [400, 500, 503])
def test_a_run_that_fails_resumes_where_it_stopped(server, monkeypatch, status):
    monkeypatch.setenv("WEAKLY_LLM_CONCURRENCY", "1")
    server.reply = lambda m, _: error(status) if len(server.requests) > 4 else right(m)
    with pytest.raises(wk.WeaklyError, match=f"status {status}"):
        votes(server)
    assert rules(server).calls_needed(TABLE) == {"ask": 12}


def constrained(index, request):
    ((key, field),) = request["response_format"]["json_schema"]["schema"]["properties"].items()
    return json.dumps({key: field["enum"][index]})


def test_a_model_that_follows_only_a_constraint(server):
    def reply(message, request):
        if "response_format" in request:
            return constrained(int(message[-1]) % 2, request)
        return choice("Let me tell you", "length" if "max_tokens" in request else "stop")

    server.reply = reply
    assert votes(server, classes=['a" | "b', "c\\d ::= [é]*"]) == TRUTH
    assert len(server.requests) == 16 + 2


@pytest.mark.parametrize(
    "cut_off",
    [
        choice("Odd is one option, but", "length"),
        choice("<think>odd", "length"),
        choice("", "length", reasoning="odd"),
        choice([{"type": "thinking", "thinking": []}], "length"),
        choice(None, "length"),
        error(400, "Stopped, as the output limit was reached"),
    ],
)
@pytest.mark.parametrize("rows", ["0123456789", "3"])
def test_rows_on_which_a_model_reasons_get_room(server, monkeypatch, cut_off, rows):
    def reply(message, request):
        if message[-1] not in rows:
            return right(message)
        return cut_off if "max_tokens" in request else f"Odd?\n</think>\n{right(message)}"

    monkeypatch.setenv("WEAKLY_LLM_CONCURRENCY", "1")
    server.reply = reply
    assert votes(server) == TRUTH
    roomy = [each for each in server.requests if "max_tokens" not in each]
    assert (len(server.requests), len(roomy)) == (16 + 2, 2 if rows == "3" else 16)
    assert all(options(each) == {"system", "logprobs", "temperature"} for each in roomy)


@pytest.mark.parametrize(("then", "n_calls"), [(". That is since", 16), (", since", 16 + 2)])
def test_an_explanation_that_is_always_cut_off(server, monkeypatch, then, n_calls):
    monkeypatch.setenv("WEAKLY_LLM_CONCURRENCY", "1")
    server.reply = lambda message, _: choice(right(message) + then, "length")
    assert (votes(server), len(server.requests)) == (TRUTH, n_calls)


def test_no_constraint_keeps_a_model_from_reasoning(server):
    def reply(message, request):
        if "response_format" in request:
            return constrained(0, request)
        return choice(right(message), reasoning_content="Its last digit tells.")

    server.reply = reply
    assert votes(server) == TRUTH


@pytest.mark.parametrize("lost", ["logprobs", "text"])
def test_a_constraint_that_loses_something_is_given_up(server, lost):
    def reply(message, request):
        if "response_format" in request:
            return constrained(0, request) if lost == "logprobs" else ""
        likeliest = [{"token": "odd", "logprob": math.log(0.75)}]
        likeliest.append({"token": "even", "logprob": math.log(0.25)})
        return choice("odd") | {
            "logprobs": {"content": [likeliest[0] | {"top_logprobs": likeliest}]}
        }

    server.reply = reply
    assert rules(server).apply(TABLE).strengths.toarray()[:, 1] == pytest.approx([0.75] * 16)
    assert len(server.requests) == 16 + 1


def test_a_query_is_kept_and_azure_gets_its_header(server):
    server.reply = right
    assert votes(server, url=f"{server.url}/?api-version=2025-01-01&to=a%26b") == TRUTH
    assert server.requests[0]["path"] == "/v1/chat/completions?api-version=2025-01-01&to=a%26b"
    assert server.requests[0]["headers"]["api-key"] == server.key


def test_azures_header_follows_no_redirect(server):
    server.reply, server.headers = lambda *_: error(307), {"Location": f"{server.url}/elsewhere"}
    with pytest.raises(wk.WeaklyError, match="status 307"):
        votes(server, url=f"{server.url}?api-version=1")
    assert len(server.requests) == 1


@pytest.mark.parametrize("status", [400, 401, 404, 500])
def test_secrets_are_sent_but_never_shown(server, status):
    code = "opensesame"
    server.reply = lambda *_: error(status, f"{server.key} {code} {server.requests[0]['path']}")
    with pytest.raises(wk.WeaklyError, match=f"status {status}") as caught:
        votes(server, url=f"{server.url}?code={code}&pin=4711")
    assert server.requests[0]["headers"]["Authorization"] == f"Bearer {server.key}"
    assert "api-key" not in server.requests[0]["headers"]
    shown = str(caught.getrepr(style="native", chain=True))
    assert not any(secret in shown for secret in (server.key, code, "4711 ", "4711)"))


def test_calls_go_eight_at_a_time(server):
    together = threading.Barrier(8)

    def reply(message, request):
        if 2 < next(arrivals) <= 10:
            together.wait(60)
        return right(message)

    server.reply, arrivals = reply, itertools.count(1)
    assert votes(server) == TRUTH
    assert len(server.requests) == 16


def test_a_server_that_answers_one_call_at_a_time_finishes(server, monkeypatch):
    """It also works through the calls that were given up, which then hold up later ones."""

    def reply(message, request):
        with one_at_a_time:
            time.sleep(0.6 if 2 < next(served) <= 10 else 0)
        return right(message)

    monkeypatch.setenv("WEAKLY_LLM_TIMEOUT", "1")
    server.reply, one_at_a_time, served = reply, threading.Lock(), itertools.count(1)
    assert votes(server) == TRUTH
    assert 16 < len(server.requests) <= 2 * 16


def test_a_server_that_hangs(server, monkeypatch):
    monkeypatch.setenv("WEAKLY_LLM_TIMEOUT", "1")
    server.reply = lambda *_: None
    with pytest.raises(wk.WeaklyError, match="did not answer in 1 seconds"):
        votes(server)
    assert len(server.requests) <= 3
