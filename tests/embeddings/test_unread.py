"""Text that the embedding model can't read: another language, gibberish, or none."""

import numpy as np
import polars as pl
import pytest

import weakly as wk

pytestmark = pytest.mark.usefixtures("embedder")
JUNK = [None, " ", "???", "-- !!", "48213 90", "asdf jkl", "xqzv kjhgf wrtp", "9f3c2ab07e", "zzzzz"]


@pytest.fixture(scope="module")
def tickets(examples):
    return pl.read_csv(examples / "tickets.csv")[:300]


@pytest.fixture(scope="module")
def described(examples):
    return wk.Rules.from_toml(examples / "teams.toml")


def with_junk(table, copies):
    return pl.concat([table, pl.DataFrame({"text": JUNK * copies})], how="diagonal")


@pytest.mark.filterwarnings(
    "ignore:Column .text. has changed", "ignore:The predictions have changed"
)
@pytest.mark.parametrize(
    "texts",
    [
        ["Ma facture est trop élevée", "Je voudrais être remboursé", "Le livreur a perdu le colis"],
        ["Quiero que me devuelvan el dinero", "La aplicación se cierra", "No llegó el paquete"],
        ["Посылка не пришла", "Верните деньги", "Приложение не работает"],
        ["包裹还没有到", "请给我退款", "应用程序崩溃了"],
    ],
)
def test_another_language_is_warned_of_wherever_it_is_read(texts, tickets, described):
    table = pl.DataFrame({"text": [f"{text} {n}" for text in texts for n in range(8)]})
    model = wk.WeakClassifier(embeddings=True).fit(tickets, "team")
    rules = wk.Rules([{"name": "r", "label": 1, "similar_to": "refund"}], [0, 1], column="text")
    mixed = pl.concat([table, tickets[:24, ["text"]]])
    for use in (model.predict_proba, rules.apply, lambda each: wk.embed(each["text"])):
        with pytest.warns(wk.WeaklyWarning, match="only English.*--embedding-model multilingual"):
            use(mixed)


def test_english_with_jargon_is_not():
    names = ["kubectl", "nginx", "grpc", "sqlalchemy", "webpack", "systemd"]
    assert wk.embed([f"{a} hangs with {b}" for a in names for b in names]).any(axis=1).all()


@pytest.mark.parametrize("copies", [0, 8])
@pytest.mark.parametrize("source", ["descriptions", "otherwise", "labels"])
def test_junk_gets_about_the_class_shares(source, copies, tickets, described):
    table = with_junk(tickets, copies)
    if source == "labels":
        model = wk.WeakClassifier(embeddings=True).fit(table, "team")
    else:
        rest = {"otherwise": "other"} if source == "otherwise" else {}
        rules = wk.Rules([], descriptions=described.descriptions, **rest)
        model = wk.WeakClassifier(rules, ignore=["team"]).fit(table)
    proba = model.predict_proba({"text": JUNK})
    assert np.abs(proba - model.class_balance_).max() < 0.2
    assert model.predict_proba(table).mean(axis=0) == pytest.approx(model.class_balance_, abs=0.03)
    assert (model.predict(tickets) == tickets["team"].to_numpy()).mean() > 0.75


def test_labels_and_rules_may_still_give_it_a_class(tickets, described):
    table = with_junk(tickets, 8).fill_null("").with_columns(pl.col("team").replace("", "junk"))
    model = wk.WeakClassifier(embeddings=True).fit(table, "team")
    assert set(model.predict({"text": ["", "?!", "qwrtz plkjh"]})) == {"junk"}
    rule = {"name": "no_word", "label": "junk", "pattern": r"^\S{0,10}( \S{0,5}){0,2}$"}
    rules = wk.Rules([rule], descriptions=described.descriptions, otherwise="junk", column="text")
    model = wk.WeakClassifier(rules, ignore=["team"]).fit(table)
    assert set(model.predict({"text": ["???", "qwrtz plkjh"]})) == {"junk"}


@pytest.mark.filterwarnings("ignore:Column .form. gives the class")
def test_its_other_columns_still_count(tickets):
    form = tickets["team"].str.head(2).scatter(range(0, 300, 6), "none")
    table = tickets.with_columns(form=form, text=tickets["text"].shuffle(0))
    model = wk.WeakClassifier(embeddings=True).fit(table, "team")
    proba = model.predict_proba({"text": ["", "asdf jkl", None], "form": ["bi", "bu", "de"]})
    assert (proba.diagonal() > 0.8).all()


def test_a_rare_word_is_no_gibberish():
    table = {"text": ["pizza", "salad", "soup", "bread", "tiger", "horse", "snake", "whale"] * 4}
    model = wk.WeakClassifier(embeddings=True).fit(table, (["food"] * 4 + ["animal"] * 4) * 4)
    predicted = model.predict_table({"text": ["kebab", "iguana", "aaaaaaa"]}, reasons=1)
    assert predicted["predicted"][:2].to_list() == ["food", "animal"]
    assert predicted["reason_1"][2] in (None, "text is blank or gibberish")
    encoder = model.predictor_.encoder
    assert not encoder.unread(encoder(pl.DataFrame({"text": ["Посылка", "crêpe"]}))).any()


def test_the_tables_own_jargon_is_no_gibberish(tickets):
    jargon = {"text": [f"My vpn error number {n} again" for n in range(9)], "team": ["bug"] * 9}
    tables = tickets, pl.concat([tickets, pl.DataFrame(jargon)])
    without, within = (wk.WeakClassifier(embeddings=True).fit(each, "team") for each in tables)
    for model, is_unread in ((without, True), (within, False)):
        encoder = model.predictor_.encoder
        assert encoder.unread(encoder(pl.DataFrame({"text": ["VPN"]}))).tolist() == [is_unread]
    assert within.predict({"text": ["VPN"]}).tolist() == ["bug"]


def test_its_figures_are_those_of_the_saved_model(tickets, tmp_path):
    table = with_junk(tickets, 1)
    model = wk.WeakClassifier(embeddings=True).fit(table, "team")
    model.save(tmp_path / "model")
    proba = wk.load(tmp_path / "model").predict_proba(table)
    assert (proba == model.predict_proba(table)).all()
    assert model.fit_summary_.out_of_fold[300:] == pytest.approx(proba[300:], abs=0.1)
