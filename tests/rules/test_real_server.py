"""Prompts against llama.cpp's server. .ci/run shows how to set one up."""

import json
import math
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.request import Request, urlopen

import numpy as np
import pytest

import weakly as wk

PROGRAM, MODEL = os.environ.get("LLAMA_SERVER"), os.environ.get("LLAMA_MODEL")
pytestmark = pytest.mark.skipif(not (PROGRAM and MODEL), reason="set LLAMA_SERVER and LLAMA_MODEL")


@contextmanager
def running(*options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options += ("--host", "127.0.0.1", "--port", str(port), "-c", "1024", "-t", "1", "-np", "2")
    with subprocess.Popen([PROGRAM, "-m", MODEL, *options], stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None, "the server stopped"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def url():
    with running() as url:
        yield url


def is_ready(port):
    try:
        return urlopen(f"http://127.0.0.1:{port}/health", timeout=5).status == 200
    except OSError:
        return False


PRAISE, BLAME = "I loved it, a wonderful film!", "Terrible. I hated every minute."
WHICH = "Review: {text}\n\nIs this review positive or negative? Reply with one word."


def rules(url, prompt, classes=("negative", "positive"), **keys):
    rule = wk.rule(name="ask", prompt=prompt, **keys)
    return wk.Rules([rule], list(classes), llm_url=url, llm_model="small")


def test_a_class_comes_with_its_probability_and_then_from_the_cache(url, empty_cache):
    votes = rules(url, WHICH).apply({"text": [PRAISE, BLAME]})
    assert votes.to_matrix().ravel().tolist() == [1, 0]
    assert 0.5 < votes.strengths[0, 1] < 1
    again = rules(None, WHICH).apply({"text": [PRAISE, BLAME]})
    assert np.array_equal(again.strengths.toarray(), votes.strengths.toarray())


def test_yes_votes_and_a_row_too_long_for_the_server_abstains(url, empty_cache):
    question = rules(url, "Review: {text}\n\nIs this review positive?", label="positive")
    with pytest.warns(wk.WeaklyWarning, match="1 of 2 calls failed.*status 400"):
        votes = question.apply({"text": [PRAISE, "7 " * 2000]})
    assert votes.to_matrix().ravel().tolist() == [1, -1]


def test_any_names_can_be_forced(url, empty_cache):
    names = ['x" | "y', "退款 [a-z]*", "q\\größe"]
    votes = rules(url, "Say hello to {text}.", names).apply({"text": ["Ann", "Robert"]})
    assert votes.covered.all()


def test_probabilities_under_a_constraint_are_those_of_the_whole_vocabulary(url, empty_cache):
    """The server lists 20 tokens for us, and 2,000 for this test."""
    found = rules(url, WHICH).apply({"text": ["Good.", "Bad.", BLAME]}).strengths.toarray()[2]
    field = {"answer": {"type": "string", "enum": ["negative", "positive"]}}
    schema = {"type": "object", "properties": field, "required": ["answer"]}
    system = (
        "Answer with the name of one of these classes, and nothing else.\n- negative\n- positive"
    )
    request = {
        "messages": [
            {"role": "system", "content": system},
            {"role": "user", "content": WHICH.format(text=BLAME)},
        ],
        "response_format": {"type": "json_schema", "json_schema": {"schema": schema}},
    } | {"temperature": 0, "logprobs": True, "top_logprobs": 2000}
    with urlopen(Request(f"{url}/chat/completions", json.dumps(request).encode())) as response:
        tokens = json.load(response)["choices"][0]["logprobs"]["content"]
    listed = next(each for each in tokens if each["token"].endswith("tive"))["top_logprobs"]
    masses = [
        sum(math.exp(each["logprob"]) for each in listed if each["token"].strip().lower() == name)
        for name in ("negative", "positive")
    ]
    assert found == pytest.approx(np.array(masses) / sum(masses), abs=0.03)


def test_a_chat_template_that_has_no_system_role(empty_cache):
    template = (
        "{% for each in messages %}{% if 'classes' in each.content and each.role == 'system' %}"
        "{{ raise_exception('No') }}{% endif %}<|im_start|>{{ each.role }}\n{{ each.content }}"
        "<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
    )
    with running("--jinja", "--chat-template", template) as url:
        votes = rules(url, WHICH).apply({"text": [PRAISE, BLAME]})
    assert ((votes.strengths.toarray() > 0) & (votes.strengths.toarray() < 1)).all()


def test_a_list_of_classes_can_be_forced(url, empty_cache):
    """A free reply names none of these, so each row's answer comes under the schema."""
    asking = rules(url, "Say hello to {text}.", ['x" | "y', "退款", "größe"]).as_multilabel()
    votes = asking.apply({"text": ["Ann", "Robert"]})
    assert votes.matrix.sum(axis=1).tolist() == [3, 3]  # for or against each class
