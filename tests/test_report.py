import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix

import weakly as wk

pytestmark = pytest.mark.filterwarnings("ignore:Rule .* never voted")

SCRIPT = "<script>document.title = 'ran'</script>"
IMAGE = '"><img src=x.png>'
CLASSES = {"bug": f"<b>{IMAGE}", "billing": "=1+1"}
PHONE, A4, LAPTOP = 360, 700, 1280  # A4 less its margins

# Text that spills out of its cell, and figures of which only a part shows, however far a table
# is scrolled.
ILLEGIBLE = """async () => {
  const found = [], range = document.createRange();
  const around = (cell) => (range.selectNodeContents(cell), range.getBoundingClientRect());
  const frame = () => new Promise(requestAnimationFrame);
  for (const cell of document.querySelectorAll("tr:not(.examples) > *")) {
    const text = around(cell), own = cell.getBoundingClientRect();
    if (text.width && (text.left < own.left - 1 || text.right > own.right + 1))
      found.push(`spills: ${cell.textContent}`);
  }
  for (const table of document.querySelectorAll("table")) {
    const box = table.parentElement;
    for (const scroll of box.scrollWidth > box.clientWidth ? [83, 37, 0] : []) {
      box.scrollLeft = scroll;
      await frame().then(frame);
      const right = box.getBoundingClientRect().left + box.clientWidth;
      for (const cell of table.querySelectorAll("tr:not(.examples) > th ~ td:not(.text)")) {
        const text = around(cell), left = cell.parentNode.cells[0].getBoundingClientRect().right;
        const isCut = [left, right].some((x) => text.left < x - 1 && text.right > x + 1);
        if (isCut && cell.checkVisibility({ visibilityProperty: true }))
          found.push(`cut: ${cell.textContent}`);
      }
    }
  }
  return found;
}"""
OVERFLOWING = """(all, side) => all
  .filter((each) => each.checkVisibility() && each["scroll" + side] > each["client" + side] + 1)
  .map((each) => each.closest("section").id)"""


@pytest.fixture(scope="module")
def tickets(examples):
    return pl.read_csv(examples / "tickets.csv")


@pytest.fixture(scope="module")
def odd(tickets):
    """A model and its table, with markup in the cells and in every name."""
    table = tickets.select(
        (SCRIPT + pl.col("text")).alias(IMAGE),
        pl.col("team").replace(CLASSES),
        long=pl.lit("w" * 300),
    )
    words = {"error": "bug", "crashes": "bug", "invoice": "billing", "tracking": "delivery"}
    rules = [
        {"name": word + SCRIPT + IMAGE, "label": CLASSES.get(team, team), "keywords": [word]}
        for word, team in (words | {"never" * 25: "bug"}).items()
    ]
    return wk.WeakClassifier(wk.Rules(rules, column=IMAGE), features=IMAGE).fit(table), table


def visit(page, path):
    """Open the report, checking that it asks for nothing, and can be read on screen and paper."""
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(path.as_uri())
    for media, width in ("screen", PHONE), ("print", A4), ("screen", LAPTOP):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(ILLEGIBLE) == []
        if width != PHONE:
            assert page.eval_on_selector_all(".scroll", OVERFLOWING, "Width") == []
        if media == "print":
            assert page.eval_on_selector_all(".scroll, #rules code", OVERFLOWING, "Height") == []
    assert (requests, errors) == ([path.as_uri()], [])
    return page.eval_on_selector_all("section", "all => all.map(each => each.id)")


def table_of(page, section):
    rows = f"#{section} tr:not(.examples)"
    return page.eval_on_selector_all(
        rows, "all => all.map(row => [...row.cells].map(cell => cell.innerText))"
    )


def sorted_by(page, section, heading):
    page.locator(f"#{section}").get_by_role("button", name=heading, exact=True).click()
    return [row[0].split("\n")[0] for row in table_of(page, section)[1:]]


def intents(names, multilabel=False):
    """A model with a keyword for each class, and rows of which some have another's keyword.

    The first class is dominant, the second has one row, and the third none.
    The commonest errors are among the last classes.
    """
    random, n = np.random.default_rng(0), len(names)
    words = [f"word{code}" for code in range(n)]
    rules = [
        {"name": str(name), "label": name, "keywords": [word]}
        for name, word in zip(names, words, strict=True)
    ]
    estimator = wk.WeakMultiLabelClassifier if multilabel else wk.WeakClassifier
    model = estimator(wk.Rules(rules, column="text", multilabel=multilabel), features="text")
    texts = [f"{word} {random.choice(words) if k < 2 else ''}" for word in words for k in range(9)]
    model.fit(pl.DataFrame({"text": texts}))

    truth = np.repeat(range(n), [1200, 1, 0, *[40] * n][:n])
    is_wrong = random.random(len(truth)) < 0.5 * truth / n
    said = np.where(is_wrong, (truth - random.choice([1, 1, 2, 9], len(truth))) % n, truth)
    table = pl.DataFrame(
        {
            "text": [words[code] for code in said],
            "truth": [[names[code]] if multilabel else names[code] for code in truth],
            "batch": random.choice(["x_10", "x", "x_2", "Y", None], len(truth)).tolist(),
        }
    )
    return model, table


def long_names(n):
    return [f"balance_not_updated_after_cheque_or_cash_deposit_{code}" for code in range(n)]


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
@pytest.mark.parametrize(
    "names",
    [long_names(77), long_names(30), ["W" * 150, "b", "c d " * 40, "e"], ["no", "yes"]],
    ids=len,
)
def test_the_confusion_matrix_has_the_commonest_errors_and_every_row(page, names, tmp_path):
    names = [name.strip() for name in names]
    model, table = intents(names)
    wk.write_report(model, table, "truth", by="batch", path=tmp_path / "report.html")
    visit(page, tmp_path / "report.html")
    truth, predicted = table["truth"].to_numpy(), model.predict(table)

    shown = page.locator("#confusion bdi").all_inner_texts()
    is_pooled = len(names) > 30
    assert (sorted(shown) == sorted(names)) != is_pooled
    pooled = (np.where(np.isin(each, shown), each, "other") for each in (truth, predicted))
    expected = confusion_matrix(*pooled, labels=shown + ["other"] * is_pooled)
    cells = [[int(n.replace(",", "")) for n in row[1:]] for row in table_of(page, "confusion")[1:]]
    assert cells == np.column_stack([expected, expected.sum(axis=1)]).tolist()
    if is_pooled:
        right = np.sum((truth == predicted) & ~np.isin(truth, shown))
        assert f"{right:,} are right" in page.inner_text("#confusion")
        errors = Counter(pair for pair in zip(truth, predicted, strict=True) if len(set(pair)) > 1)
        listed = table_of(page, "confused")[1:]
        assert [int(row[2]) for row in listed] == [n for _, n in errors.most_common(15)]
        assert all(errors[a, b] == int(n) and {a, b} <= set(shown) for a, b, n, _ in listed)
        assert shown[:2] == listed[0][:2]
        assert f"of the {errors.total():,} rows" in page.inner_text("#confused")
    for section in "classes", "balance":
        assert sorted(row[0] for row in table_of(page, section)[1:]) == sorted(names)


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
def test_many_classes_and_no_error(page, tmp_path):
    model, table = intents(long_names(31))
    wk.write_report(model, table[:50], "truth", path=tmp_path / "report.html")
    assert not {"confused", "confusion"} & set(visit(page, tmp_path / "report.html"))


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize(
    "names",
    [["apple", "Banana", "éclair", "x", "x_2", "x_10"], [-10, -2, 0, 2, 10, 100]],
    ids=["text", "numbers"],
)
def test_names_are_in_natural_order(page, names, multilabel, tmp_path):
    model, table = intents(names[::-1], multilabel)
    data = wk.write_report(model, table, "truth", by="batch", path=tmp_path / "report.html")
    assert data["evaluation"]["classes"] == model.classes_.tolist() == sorted(names)
    visit(page, tmp_path / "report.html")
    names = list(map(str, names))
    for section, heading in ("rules", "rule"), ("labels" if multilabel else "balance", "class"):
        assert sorted_by(page, section, heading) == names
    assert sorted_by(page, "rules", "votes") == names
    for section in () if multilabel else ("classes", "confusion"):
        assert [row[0] for row in table_of(page, section)[1:]] == names
    for section in "slices", "groups":
        assert [row[0] for row in table_of(page, section)[-5:]] == [
            f"batch: {value}" for value in ("x", "x_2", "x_10", "Y", "(missing)")
        ]


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
@pytest.mark.parametrize("multilabel", [False, True])
def test_print_has_what_is_folded_or_filtered(page, multilabel, tmp_path):
    model, table = intents(long_names(8), multilabel)
    data = wk.write_report(model, table, "truth", by="batch", path=tmp_path / "report.html")
    visit(page, tmp_path / "report.html")
    page.fill("#rules input", "zebra")
    assert page.locator(".examples:visible, #rules tbody:visible").count() == 0
    page.emulate_media(media="print")
    quoted = sum(len(rule["hits"] + rule["likely_mistakes"]) for rule in data["rules"])
    assert page.locator("#rules li:visible").count() == quoted > 0
    assert page.locator("tr:not(:visible), li:not(:visible), #no-rules:visible").count() == 0


def test_text_stays_text_and_rules_sort(page, odd, tmp_path):
    path = tmp_path / "report.html"
    data = wk.write_report(*odd, "team", by=["team", "long"], path=path)
    sections = visit(page, path)
    assert sections[:3] == ["verdict", "warnings", "rules"]
    assert {"pairs", "spread", "balance", "calibration", "features", "slices"} < set(sections)
    assert page.title() == "Model report"
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)

    names = page.locator("#rules tbody th > :first-child")
    widest = [rule["rule"] for rule in sorted(data["rules"], key=lambda rule: -rule["coverage"])]
    for expected in widest, widest[::-1]:
        page.get_by_role("button", name="coverage").click()
        assert names.all_inner_texts() == expected
    page.get_by_role("button", name="right on labels").click()
    assert names.last.inner_text().startswith("never")  # what is unknown sorts last

    page.get_by_role("button", name="error<script>").click()
    examples = page.locator(".examples:visible").inner_text()
    assert SCRIPT in examples and "Mistakes" in examples and "labelled =1+1" in examples
    marks = page.locator(".examples:visible mark").all_inner_texts()
    assert {mark.lower() for mark in marks} == {"error"}
    assert page.locator(".examples:visible li:not(:has(mark))").count() == 0
    assert "{correct} of {labelled}".format(**data["rules"][0]) in page.inner_text("#rules")


def test_figures_match_the_votes(odd, tmp_path):
    model, table = odd
    data = wk.write_report(model, table, "team", path=tmp_path / "report.html")
    votes = model.rules.apply(table)
    matrix, summary = votes.to_matrix(), votes.summary(table["team"]).to_dicts()
    assert [{key: rule[key] for key in summary[0]} for rule in data["rules"]] == summary
    matrix = matrix[:, :-1]  # the last rule meets no other
    both = (matrix[:, :, None] >= 0) & (matrix[:, None] >= 0)
    same = matrix[:, :, None] == matrix[:, None]
    np.testing.assert_allclose(data["pairs"]["agreement"], (both & same).mean(axis=0))
    np.testing.assert_allclose(data["pairs"]["conflict"], (both & ~same).mean(axis=0))
    for j, rule in enumerate(data["rules"][:-1]):
        assert all(matrix[row["index"], j] >= 0 for row in rule["hits"] + rule["likely_mistakes"])
        assert all(table["team"][row["index"]] in rule["classes"] for row in rule["hits"])
        assert all(
            table["team"][r["index"]] not in rule["classes"] for r in rule["likely_mistakes"]
        )
    assert sum(data["spread"]["uncovered"]) == (~votes.covered).sum()
    top = {each["class"]: [f["name"] for f in each["features"]] for each in data["top_features"]}
    assert "tracking" in top["delivery"] and "invoice" in top["=1+1"]
    json.dumps(data, allow_nan=False)


def test_positives_alone(page, tickets, tmp_path):
    known = (tickets["team"] == "bug").to_numpy() & (np.arange(800) < 300)
    model = wk.WeakClassifier(ignore="team").fit(tickets, positives=known)
    wk.write_report(model, tickets, path=tmp_path / "report.html")
    assert "rules" not in visit(page, tmp_path / "report.html")
    low, high = model.prior_interval_
    assert f"{model.prior_:.1%} ({low:.1%} to {high:.1%})" in page.inner_text("#positives")

    model.set_params(end_model=wk.LeeLiuClassifierCV([0.8, 0.9], [1e-2, 1e-3, 1e-4], cv=2))
    wk.write_report(model.fit(tickets, positives=known), tickets, path=tmp_path / "report.html")
    page.reload()
    assert page.locator("#grid td").count() == 6
    assert page.inner_text("#grid .chosen") == f"{model.end_model_.scores_.max():.3g}"


@pytest.mark.filterwarnings("ignore:Column 'x' has changed")
def test_many_rules_classes_and_rows(page, tmp_path):
    x, other = np.random.default_rng(0).uniform(0, 200, (2, 30_000))
    table = pl.DataFrame({"x": x, "other": other, "y": (x // 8).astype(int)})
    rules = [
        {"name": f"near_{i}", "when": f"x BETWEEN {i} AND {i + 2}", "label": i // 8}
        for i in range(200)
    ]
    model = wk.WeakClassifier(wk.Rules(rules), ignore="y", linear=True).fit(table[:1500])
    path = tmp_path / "report.html"
    data = wk.write_report(model, table, "y", path=path)
    assert data["sample"] < 21_000 and data["evaluation"]["scores"]["rows"] == 30_000
    assert data["rules"][7]["coverage"] == np.mean((x >= 7) & (x <= 9))
    assert path.stat().st_size < 500_000
    visit(page, path)
    assert page.locator("#classes tbody").count() == 25

    box = page.locator("#rules .scroll")
    box.evaluate("box => box.scrollTop = 900")
    page.get_by_role("button", name="coverage").click()
    assert box.evaluate("box => box.scrollTop") == 0
    last = page.locator("#rules tbody button").nth(11)
    last.evaluate("button => { button.scrollIntoView(false); button.click() }")
    opened, frame = page.locator(".examples:visible").bounding_box(), box.bounding_box()
    assert opened["y"] + opened["height"] <= min(frame["y"] + frame["height"], 800) + 1

    for search, count in ("near_19", 11), ("between 7 and", 1), ("zebra", 0):
        page.fill("#rules input", search)
        assert page.locator("#rules tbody:visible").count() == count
        assert page.is_visible("#no-rules") == (count == 0)


@pytest.mark.filterwarnings("ignore:The predictions have changed")  # on one slice
def test_slices_without_labels(odd, tmp_path):
    model, table = odd
    groups = wk.write_report(model, table, by="team", path=tmp_path / "report.html")["groups"]
    (group,) = (each for each in groups if each["value"] == "delivery")
    predicted = model.predict(table.filter(team="delivery"))
    assert group["predicted"] == [np.mean(predicted == name) for name in model.classes_]
    assert "team: delivery" in (tmp_path / "report.html").read_text()


def test_the_verdict_without_labels(odd, tmp_path):
    model, table = odd
    votes = model.rules.apply(table)
    agree = (model.label_model_.predict(votes) == model.predict(table))[votes.covered].mean()
    first, *rest = wk.write_report(model, table, path=tmp_path / "report.html")["verdict"]
    assert f"{votes.covered.mean():.1%}" in first and f"{agree:.1%}" in first
    assert "--labels" in rest[-1]


def test_one_row_with_no_vote(odd, tmp_path):
    table = pl.DataFrame({IMAGE: ["hello"], "team": ["delivery"]})
    data = wk.write_report(odd[0], table, "team", path=tmp_path / "report.html")
    assert (data["covered"], data["evaluation"]["scores"]["auc"]) == (0, None)


def test_notebook_display(page, odd):
    model, table = odd
    for thing in model, model.rules, model.rules.apply(table), model.label_model_:
        page.set_content(thing._repr_html_())
        assert page.locator("script, img").count() == 0
        assert page.locator("tbody td:first-child").all_inner_texts() == model.rules.names
    assert model._repr_mimebundle_()["text/html"] == model._repr_html_()
    assert "WeakClassifier" in wk.WeakClassifier()._repr_mimebundle_()["text/html"]
