import json
import random
import runpy
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

import weakly as wk
from weakly.model_file import archive

FOLDER = Path(__file__).parent / "model_files"
MAKE = runpy.run_path(str(FOLDER / "make.py"))
TABLE = MAKE["table"]()


class OwnModel(LogisticRegression):
    pass


def members_of(path):
    with zipfile.ZipFile(path) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def rewrite(path, members, forge_checksum=False):
    if forge_checksum:
        members["checksum"] = archive._checksum(
            {k: v for k, v in members.items() if k != "checksum"}
        )
    with zipfile.ZipFile(path, "w") as zipped:
        for name, data in members.items():
            zipped.writestr(name, data)
    return path


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, models = tmp_path_factory.mktemp("models"), dict(MAKE["models"](TABLE))
    for name, model in models.items():
        model.save(folder / f"{name}.weakly")
    return folder, models


def test_every_kind_predicts_identically_in_a_new_process(saved):
    folder, models = saved
    TABLE.write_parquet(folder / "rows.parquet")
    script = (
        "import pathlib, numpy, weakly\n"
        "for path in pathlib.Path().glob('*.weakly'):\n"
        "    numpy.save(path.stem, weakly.load(path).predict_proba('rows.parquet'))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
    for name, model in models.items():
        assert np.array_equal(np.load(folder / f"{name}.npy"), model.predict_proba(TABLE)), name


def test_built_in_models_are_json_and_plain_arrays_and_round_trip(saved, tmp_path):
    folder, models = saved
    for name in models.keys() - {"own_estimator"}:
        members = members_of(folder / f"{name}.weakly")
        assert {Path(each).suffix for each in members} == {".json", ".npy", ""}, name
        wk.load(folder / f"{name}.weakly").save(tmp_path / "again.weakly")
        assert members_of(tmp_path / "again.weakly") == members, name


def test_settings_may_be_any_sort_of_list(tmp_path, cancer):
    features, y = pd.Index(["Mitoses"]), (cancer["Class"] == "benign").cast(int)
    wk.WeakClassifier(features=features, classes=range(2)).fit(cancer, y).save(tmp_path / "m")
    loaded = wk.load(tmp_path / "m")
    assert (loaded.features, loaded.classes) == (["Mitoses"], [0, 1])


def test_rules_in_python_are_given_again(saved):
    folder, models = saved
    assert wk.load(folder / "python_rules.weakly").rules is None
    rules = models["python_rules"].rules
    assert wk.load(folder / "python_rules.weakly", rules=rules).rules is rules


def test_every_format_version_has_released_files():
    assert all((FOLDER / f"v{n + 1}").is_dir() for n in range(archive.FORMAT_VERSION))


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*/*.weakly")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_released_files_still_open_whole(path, request, monkeypatch, tmp_path):
    if path.stem == "embeddings":
        request.getfixturevalue("embedder")
    monkeypatch.setenv("WEAKLY_CACHE", "off")  # so that a prompt's replies come from the file
    rows = pl.read_parquet(path.with_name("rows.parquet"))
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    wk.load(path).save(tmp_path / "again.weakly")
    for model in wk.load(path), wk.load(tmp_path / "again.weakly"):
        np.testing.assert_allclose(model.predict_proba(rows), expected["proba"], atol=1e-5)
        assert model.predict(rows).tolist() == expected["predicted"]
        assert model.summary()["rows"] == 240
        low, high = model.class_balance_interval_.T
        assert np.all((low <= model.class_balance_) & (model.class_balance_ <= high))
        if "labels" in expected:
            labels = model.label_model_.predict_proba(MAKE["votes_for"](path.stem, model, rows))
            np.testing.assert_allclose(labels, expected["labels"], atol=1e-5)


def test_a_users_own_type_must_be_trusted_by_name(tmp_path, messages, message_rules):
    model = wk.WeakClassifier(message_rules, end_model=OwnModel()).fit(messages)
    model.save(tmp_path / "m.weakly")
    name = f"{OwnModel.__module__}.OwnModel"
    with pytest.raises(wk.WeaklyError, match=f"--trust {name}"):
        wk.load(tmp_path / "m.weakly")
    loaded = wk.load(tmp_path / "m.weakly", trusted=[name])
    assert np.array_equal(loaded.predict_proba(messages), model.predict_proba(messages))


def test_a_vectorizer_that_opens_files_is_refused(tmp_path, messages, message_rules):
    model = wk.WeakClassifier(message_rules, transformer=CountVectorizer()).fit(messages)
    model.transformer_.input = "filename"
    model.save(tmp_path / "m.weakly")
    with pytest.raises(wk.WeaklyError, match="would read other files"):
        wk.load(tmp_path / "m.weakly")


@pytest.mark.parametrize(
    ("old", "new", "forged", "message"),
    [
        (b'"format_version": 3', b'"format_version": 99', False, "newer.*Upgrade"),
        (b'"prize"', b'"other"', False, "altered"),
        (b'"type": "TableEncoder"', b'"type": "os.system"', True, "damaged"),
        (b'"in_table"', b'"predict"', True, "damaged"),
        (b"size > 2", b"size IN (SELECT x FROM read_csv('x'))", True, "no subquery"),
    ],
)
def test_an_edited_file_is_refused(saved, tmp_path, old, new, forged, message):
    members = members_of(saved[0] / "rules.weakly")
    assert old in members["model.json"]
    members["model.json"] = members["model.json"].replace(old, new)
    with pytest.raises(wk.WeaklyError, match=message):
        wk.load(rewrite(tmp_path / "m.weakly", members, forged))


def test_a_pickled_array_is_not_unpickled(saved, tmp_path):
    members = members_of(saved[0] / "rules.weakly")
    np.save(tmp_path / "objects.npy", np.array([{}], dtype=object))
    members["0.npy"] = (tmp_path / "objects.npy").read_bytes()
    with pytest.raises(wk.WeaklyError, match="allow_pickle=False"):
        wk.load(rewrite(tmp_path / "m.weakly", members, forge_checksum=True))


def test_a_damaged_file_is_refused_or_unharmed(saved, tmp_path):
    folder, models = saved
    data, generator = (folder / "rules.weakly").read_bytes(), random.Random(0)
    expected, refused = models["rules"].predict_proba(TABLE), 0
    for trial in range(200):
        at = generator.randrange(len(data))
        rest = (
            b""
            if trial % 4 == 0
            else bytes([data[at] ^ generator.randrange(1, 256)]) + data[at + 1 :]
        )
        (tmp_path / "m.weakly").write_bytes(data[:at] + rest)
        try:
            model = wk.load(tmp_path / "m.weakly")
        except wk.WeaklyError:
            refused += 1
        else:  # the byte was of no account, as in a date
            assert np.array_equal(model.predict_proba(TABLE), expected)
    assert refused > 150


def test_forged_contents_give_our_own_error_or_a_model_that_works(saved, tmp_path):
    generator, outcomes = random.Random(0), set()
    for _ in range(100):
        members = members_of(
            saved[0] / f"{generator.choice(['rules', 'trees', 'positives'])}.weakly"
        )
        manifest = json.loads(members["model.json"])
        holder = manifest["model"]["value"]
        while True:
            key = generator.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if (
                not (holder[key] and isinstance(holder[key], dict | list))
                or generator.random() < 0.2
            ):
                break
            holder = holder[key]
        holder[key] = generator.choice([None, -1, 1e308, "x", [], {}, True])
        members["model.json"] = json.dumps(manifest).encode()
        try:
            model = wk.load(rewrite(tmp_path / "m.weakly", members, forge_checksum=True))
            outcomes.add(len(model.predict(TABLE)))
        except wk.WeaklyError:
            outcomes.add("refused")
    assert outcomes == {240, "refused"}


def test_a_rows_probabilities_depend_on_that_row_alone(saved):
    """To the last bit, so that copies tie. A user's own estimator rounds as it likes."""
    order = np.random.default_rng(0).permutation(240)
    for name, model in saved[1].items():
        if name != "own_estimator":
            whole = model.predict_proba(TABLE)
            for rows in [order, [7] * 17, *([row] for row in range(5)), order[:29]]:
                assert np.array_equal(model.predict_proba(TABLE[rows]), whole[rows]), name


def test_types_that_skops_may_hold_keep_their_modules():
    """Inside a user's pipeline or subclass, our objects are stored and trusted by these names."""
    for name in """
        features.plain.Category features.plain.Number features.table_encoder.TableEncoder
        features.text.Text features.vectors.Vector labels.data_programming.DataProgramming
        labels.dawid_skene.DawidSkene labels.grading.Grading labels.label_model.LabelModel
        labels.majority.MajorityVote labels.pooling.Pool models.kernel.KernelModel
        models.logistic.SoftLogisticRegression models.ridge.LinearProbabilityModel
        models.forest.Forest models.trees.BoostedTrees models.wrapper.SoftLabelClassifier
        positives.classifier.PUClassifier positives.lee_liu.LeeLiuClassifier
        positives.lee_liu.LeeLiuClassifierCV positives.scores._Scorer votes.schema.VoteSchema
    """.split():  # noqa: SIM905
        module, _, kind = f"weakly.{name}".rpartition(".")
        assert getattr(import_module(module), kind).__module__ == module
