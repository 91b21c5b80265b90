"""The real command and its worker, in Chromium."""

import json
import re
import shlex
import subprocess
import sys

import polars as pl
import pytest

MARKUP = "<img src=x onerror=alert(1)>"
SPAM = "<b>spam</b>"


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Starts the command, and gives its process and address."""
    monkeypatch.chdir(tmp_path)
    servers = []

    def launch(*arguments):
        command = [sys.executable, "-m", "weakly", "workbench", *arguments, "--no-browser"]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return servers[-1], re.search(r"http://\S+", servers[-1].stdout.readline())[0]

    yield launch
    for server in servers:
        server.terminate()
        server.communicate()


def label(page, truth, n):
    for _ in range(n):
        page.wait_for_selector("#label[aria-busy=false]")
        number = int(re.search(r"row (\d+)", page.inner_text("#card .about"))[1])
        page.keyboard.press("1" if truth[number - 1] == "ham" else "2")
    page.wait_for_selector("#label[aria-busy=false]")


def test_from_a_bare_table_through_a_kill_to_a_saved_model(
    page, launch, messages, truth, weakly, tmp_path
):
    from playwright.sync_api import expect

    expect.set_options(timeout=120_000)
    page.set_default_timeout(120_000)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    data = tmp_path / "my data.csv"
    table = messages.select((pl.col("text") + f" {MARKUP}").alias(MARKUP), "truth")
    table.write_csv(data, separator=";")
    before = data.read_bytes()
    server, address = launch(data.name, "--separator", ";")

    page.goto(address)
    page.locator("#features").get_by_label("truth").uncheck()
    for at, name in enumerate(["ham", SPAM]):
        page.get_by_label("Class", exact=True).nth(at).fill(name)
    page.keyboard.press("Enter")

    # A rule from the keyboard alone, after a pattern that is refused.
    page.get_by_label("Pattern").check()
    page.fill("#query", "(prize")
    expect(page.locator("#preview")).to_contain_text("not valid")
    page.fill("#query", "prize|winner")
    n_hits = messages["text"].str.contains("prize|winner").sum()
    expect(page.locator("#preview")).to_contain_text(f"coverage: {n_hits} rows")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#rules .chip")).to_have_text([SPAM])

    # A rule from part of a word, selected in a row.
    expect(page.locator("#total")).to_have_text("600 rows")
    page.locator(".text", has_text="lunch").first.evaluate(
        """({ firstChild: text }) => {
          const at = text.data.indexOf("lunch");
          getSelection().setBaseAndExtent(text, at + 1, text, at + 4);
        }"""
    )
    page.get_by_text("Make a rule of “lunch”").click()
    page.select_option("#vote", label="ham")
    page.reload()  # the draft survives
    page.click("#add")
    expect(page.locator("#rules .name")).to_have_text(["prize_winner", "lunch"])

    page.get_by_role("link", name="Label 30 random rows").click()
    label(page, truth, 10)
    assert page.locator("#card :is(.guess, .vote, mark)").count() == 0
    page.get_by_label("Teach the model").check()
    label(page, truth, 4)
    shown = page.inner_text("#card .text")
    page.keyboard.press("s")
    expect(page.locator("#recent")).to_contain_text("skipped")
    page.keyboard.press("u")
    expect(page.locator("#card .text")).to_have_text(shown)
    label(page, truth, 1)

    server.kill()
    expect(page.locator("#problems")).to_contain_text("has stopped")
    _, again = launch(data.name, "--separator", ";")
    page.goto(again)
    expect(page.locator("#rules .name")).to_have_text(["prize_winner", "lunch"])
    expect(page.locator("#rows")).to_contain_text(MARKUP)
    page.get_by_role("link", name="Model", exact=True).click()
    expect(page.locator("#model")).to_contain_text("Fitted on 2 rules and 5 labels")
    verdict = page.get_by_text("The classifier is right on").inner_text()
    assert "of 10 labelled rows" in verdict

    page.get_by_role("link", name="Save", exact=True).click()
    page.click("#save-all")
    expect(page.locator("#saved")).to_contain_text(verdict)
    with page.expect_popup() as report:
        page.get_by_text("Open the report").click()
    expect(report.value.locator("body")).to_contain_text(verdict)
    assert len(pl.read_csv("my data.predictions.csv")) == 600
    fit = shlex.split(page.inner_text("#commands").splitlines()[0])
    assert "--separator=;" in fit
    assert json.loads(weakly(*fit[1:], "--json").out)["labels"] == 5

    assert page.locator("img, b b, .chip b").count() == 0
    assert all(url.startswith((address, again)) for url in requests)
    assert errors == []
    assert data.read_bytes() == before
