"""Prompts against llama.cpp's server. .ci/run shows how to set one up."""

import os
import socket
import subprocess
import time
from urllib.request import urlopen

import numpy as np
import pytest

import weakly as wk

PROGRAM, MODEL = os.environ.get("LLAMA_SERVER"), os.environ.get("LLAMA_MODEL")
pytestmark = pytest.mark.skipif(not (PROGRAM and MODEL), reason="set LLAMA_SERVER and LLAMA_MODEL")


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "-c", "1024", "-t", "1", "-np", "2"]
    with subprocess.Popen([PROGRAM, "-m", MODEL, *options], stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None, "the server stopped"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_ready(port):
    try:
        return urlopen(f"http://127.0.0.1:{port}/health", timeout=5).status == 200
    except OSError:
        return False


PRAISE, BLAME = "I loved it, a wonderful film!", "Terrible. I hated every minute."


def rules(url, prompt, **keys):
    rule = wk.rule(name="ask", prompt=prompt, **keys)
    return wk.Rules([rule], ["negative", "positive"], llm_url=url, llm_model="small")


def test_a_class_comes_with_its_probability_and_then_from_the_cache(url, empty_cache):
    prompt = "Review: {text}\n\nIs this review positive or negative? Reply with one word."
    votes = rules(url, prompt).apply({"text": [PRAISE, BLAME]})
    assert votes.to_matrix().ravel().tolist() == [1, 0]
    assert 0.5 < votes.strengths[0, 1] < 1
    again = rules(None, prompt).apply({"text": [PRAISE, BLAME]})
    assert np.array_equal(again.strengths.toarray(), votes.strengths.toarray())


def test_yes_votes_and_a_row_too_long_for_the_server_abstains(url, empty_cache):
    question = rules(url, "Review: {text}\n\nIs this review positive?", label="positive")
    with pytest.warns(wk.WeaklyWarning, match="1 of 2 calls failed.*status 400"):
        votes = question.apply({"text": [PRAISE, "7 " * 2000]})
    assert votes.to_matrix().ravel().tolist() == [1, -1]
