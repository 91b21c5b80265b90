"""What is saved is what the user meant, however late the server's replies come."""

import re
import tomllib

import polars as pl
import pytest

expect = pytest.importorskip("playwright.sync_api").expect

MANY = ["pending", "declined", "card", "cash", *(f"topic {letter}" for letter in "abcdefghijk")]


def on_screen(page):
    """The row's number, from 0."""
    return int(re.search(r"row (\d+)", page.inner_text("#card .about"))[1]) - 1


def settled(page):
    page.release()
    page.wait_for_selector("#label[aria-busy=false]")


def on_disk(start):
    return start().session.project.sheets["teach"].answers


def rules_on_disk(folder):
    return tomllib.loads((folder / "data.rules.toml").read_text())["rule"]


def with_classes(folder, names, more=""):
    (folder / "data.rules.toml").write_text(f"classes = {names!r}\n{more}")


def test_typing_on_and_undoing_before_any_reply(start, visit, folder):
    with_classes(folder, MANY)
    page, meant = visit(start(), "label/teach"), {}
    settled(page)
    page.hold("label")
    for typed, name in [("pend", "pending"), ("decl", "declined"), ("cas", "cash")] * 2:
        meant[on_screen(page)] = name
        page.keyboard.type(f"{typed}\n")
    *_, before, last = meant
    page.keyboard.press("Alt+u")
    page.keyboard.press("Alt+u")
    for row in before, last:
        assert on_screen(page) == row
        page.keyboard.type("card\n")
        meant[row] = "card"
    page.keyboard.type("pe")
    settled(page)
    expect(page.locator("#class-filter")).to_have_value("pe")
    assert on_disk(start) == meant

    row = on_screen(page)
    page.keyboard.press("Escape")
    page.keyboard.type("ca")
    for key in "ArrowDown", "ArrowDown", "ArrowUp", "Enter":
        page.keyboard.press(key)
    settled(page)
    assert on_disk(start)[row] == "cash"


def test_any_label_is_changed_in_place_and_undo_restores_it(start, visit):
    tab = start()
    first, *others = tab.label("teach", ["ham"] * 600, 12)
    page = visit(tab, "label/teach")
    page.get_by_role("button", name="Older").click()
    page.get_by_label(f"Change the label of row {first + 1}", exact=True).click()
    assert (on_screen(page), len(on_disk(start))) == (first, 12)
    page.keyboard.press("2")
    settled(page)
    assert on_disk(start) == dict.fromkeys(others, "ham") | {first: "spam"}
    page.keyboard.press("u")
    page.keyboard.press("u")
    page.keyboard.press("Escape")
    settled(page)
    assert on_disk(start) == dict.fromkeys([*others, first], "ham")


def test_a_key_keeps_its_class_when_the_classes_change_elsewhere(start, visit, folder):
    with_classes(folder, ["billing", "bug", "other"])
    page = visit(start(), "label/teach")
    settled(page)
    page.hold("state")
    with_classes(folder, ["account", "other", "billing"])
    row = on_screen(page)
    page.keyboard.press("2")  # which still reads "2 bug"
    expect(page.locator("#refused")).to_contain_text("no class 'bug' now")
    page.release()
    expect(page.locator("#answers button")).to_have_text(["1billing", "3other", "4account"])
    other = on_screen(page)
    page.keyboard.press("1")
    settled(page)
    assert on_disk(start) == {other: "billing"}
    coming = on_screen(page)
    page.keyboard.press("s")
    assert row in (coming, on_screen(page))  # it comes back


def test_the_ranking_of_three_classes_takes_a_named_class(start, visit, folder, messages, truth):
    known = [each == "spam" and row % 3 == 0 for row, each in enumerate(truth)]
    ids = pl.format("m{}", pl.int_range(600))
    messages.select("text", id=ids, known=pl.Series(known)).write_csv("data.csv")
    with_classes(folder, ["ham", "spam", "eggs"])
    tab = start()
    tab.set_up(known="known", positive="spam")
    tab.fit()
    page = visit(tab, "label/ranking")
    settled(page)
    row = on_screen(page)
    expect(page.locator("#card .about")).to_contain_text(f"id m{row}")
    page.keyboard.press("n")
    page.keyboard.press("3")
    other = on_screen(page)
    page.keyboard.press("y")
    settled(page)
    assert on_disk(start) == {row: "eggs", other: "spam"}


def test_a_row_gets_several_classes_or_none(start, visit, folder):
    with_classes(folder, ["a", "b", "c"], "multilabel = true\n")
    page, rows = visit(start(), "label/teach"), []
    settled(page)
    page.hold("label")
    for keys in "\n3121\n", "n":
        rows.append(on_screen(page))
        page.keyboard.type(keys)
    settled(page)
    assert on_disk(start) == dict(zip(rows, ["b;c", "none"], strict=True))


def test_a_double_click_is_one_action(start, visit, folder):
    tab = start()
    tab("want_suggestions", is_wanted=True)
    first, second, *_ = tab.fit()["suggestions"]["rules"]
    page = visit(tab, "label/teach")
    settled(page)
    page.dblclick("#answer-ham")
    settled(page)
    assert len(on_disk(start)) == 1

    page.get_by_role("link", name="Explore").click()
    page.get_by_label("Suggestions").check()
    reject = page.get_by_label("Reject the suggestion").first
    reject.click()
    expect(page.locator("#rejected")).to_contain_text(first["parts"][0]["name"])
    page.mouse.down(click_count=2)  # the second half, on what has moved up meanwhile
    page.mouse.up(click_count=2)
    page.fill("#query", "cash")
    page.select_option("#vote", label="spam")
    page.hold("cost")
    page.dblclick("#add")
    page.keyboard.type("\nnext")
    page.release()
    expect(page.locator("#rules .name")).to_have_count(3)
    expect(page.locator("#query")).to_have_value("next")
    assert [keys["name"] for keys in rules_on_disk(folder)] == ["prize", "lunch", "cash"]
    rejected = (folder / "data.rejected.txt").read_text().splitlines()
    assert rejected == [part["name"] for part in first["parts"]] != second["parts"]


RULES = """\
classes = ["ham", "spam"]
column = "TEXT"

[[rule]]
name = "who"  # by the sender
label = "Spam"
column = "author"
keywords = [
  "bot",  # the commonest
  'a, b',
]

[[rule]]
name = "plain"
not_label = "spam"
column = "TEXT"
pattern = '(?i)lunch'
enabled = false

[[rule]]
name = "long"

[[rule.cases]]  # adverts run on
when = "length(text) > 50"
label = "spam"
"""


def test_a_rule_saved_untouched_leaves_the_file_as_it_was(start, visit, folder, messages):
    messages.select("text", AUTHOR=pl.lit("bot")).write_csv("data.csv")
    path = folder / "data.rules.toml"
    path.write_text(RULES)
    before, page = path.read_bytes(), visit(start())
    for name, tabs in [("who", []), ("who", ["TOML", "Keywords"]), ("plain", []), ("long", [])]:
        page.get_by_label(f"Edit {name}").click()
        for tab in tabs:
            typed = page.input_value("#query")
            page.get_by_label(tab, exact=True).click()
            expect(page.locator("#query")).not_to_have_value(typed)
        with page.expect_response("**/write_rule") as reply:
            page.click("#add")
        assert reply.value.ok
        assert path.read_bytes() == before
    expect(page.locator("#rules")).to_contain_text("in AUTHOR")

    page.get_by_label("Edit who").click()
    page.fill("#query", "bot\n\"a, b\"\n“two words”, 'it's'")
    with page.expect_response("**/write_rule"):
        page.click("#add")
    edited = rules_on_disk(folder)[0]
    assert (edited["keywords"], edited["column"]) == (
        ["bot", "a, b", "two words", "it's"],
        "author",
    )
    assert "# the commonest" in path.read_text()


def test_comments_outlast_a_change_of_tab(start, visit, folder, messages):
    messages.select("text", AUTHOR=pl.lit("bot")).write_csv("data.csv")
    path = folder / "data.rules.toml"
    path.write_text(RULES)
    page = visit(start())
    page.get_by_label("Edit who").click()
    page.fill("#query", '- bot\n- "a, b"; new')
    page.get_by_label("TOML", exact=True).click()
    expect(page.locator("#query")).to_have_value(re.compile("by the sender"))
    page.fill("#query", page.input_value("#query") + "  # mine")
    page.get_by_label("Keywords", exact=True).click()
    page.select_option("#vote", label="ham")
    with page.expect_response("**/write_rule"):
        page.click("#add")
    expected = RULES.replace("'a, b',\n]", "'a, b',\n  \"new\",\n]  # mine")
    assert path.read_text() == expected.replace('"Spam"', '"ham"')


def test_a_dropped_word_is_not_accepted_before_the_reply(start, visit, folder):
    tab = start()
    tab("want_suggestions", is_wanted=True)
    dropped, *kept = tab.fit()["suggestions"]["rules"][0]["rule"]["keywords"]
    page = visit(tab, "explore/suggestions")
    drop = page.get_by_label(f"Drop {dropped}", exact=True)
    drop.wait_for()
    page.hold("reject", "state")
    drop.click()
    page.get_by_label("Accept the suggestion").first.click()
    page.release()
    expect(page.locator("#rules .name")).to_have_count(3)
    assert rules_on_disk(folder)[-1]["keywords"] == kept


def test_a_link_shows_its_own_rows_and_keeps_the_draft(start, visit):
    page = visit(start())
    page.fill("#query", "prize")
    page.select_option("#by-rule", "lunch")
    page.evaluate("location.hash = 'explore/uncovered'")
    uncovered = start()("search", only="uncovered")["total"]
    expect(page.locator("#total")).to_have_text(f"{uncovered} rows")
    page.get_by_text("Bring it back").click()
    expect(page.locator("#query")).to_have_value("prize")


def test_setup_outlasts_a_reload_and_renames_a_class(start, visit, folder):
    tab = start()
    (row,) = tab.label("teach", ["ham"] * 600, 1)
    page = visit(tab, "setup")
    page.select_option("#otherwise", label="ham")
    page.get_by_label("Class", exact=True).first.fill("fine")
    page.evaluate("location.hash = 'setup/balance'")
    page.get_by_label("Share, in percent").first.fill("70")
    page.reload()
    page.get_by_role("link", name="Save", exact=True).click()
    page.get_by_text("Apply or discard them").click()
    page.dblclick("#apply")
    expect(page.locator("#rules .chip")).to_have_text(["spam", "fine"])
    settings = tab("state")["settings"]
    assert (settings["otherwise"], settings["balance"]) == ("fine", {"fine": 0.7, "spam": 0.3})
    assert on_disk(start) == {row: "fine"}

    (folder / "data.rules.toml").unlink()
    expect(page.locator("#problems")).to_contain_text("data.rules.toml is missing")
    expect(page.get_by_label("Class", exact=True).first).to_have_value("fine")


def test_a_slow_pattern_holds_up_nothing_and_stops_with_the_page(start, visit, monkeypatch):
    from threading import Event

    from weakly.compute import progress
    from weakly.rules.kinds.patterns import Pattern

    began, stopped = Event(), Event()

    def endless(self, shortlist):
        began.set()
        try:
            while not stopped.wait(0.01):
                progress.checkpoint()
        finally:
            stopped.set()

    monkeypatch.setattr(Pattern, "_backtracked", endless)
    tab = start()
    page = visit(tab)
    page.get_by_label("Pattern").check()
    page.fill("#query", "(?<=a)prize")
    assert began.wait(60)
    assert len(tab.label("teach", ["ham"] * 600, 2)) == 2
    assert not stopped.is_set()
    page.get_by_role("link", name="Model", exact=True).click()
    assert stopped.wait(60)
