import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import train_test_split

from weakly import Votes, WeaklyError
from weakly.compute.blocks import Blocks
from weakly.votes import Evidence, VoteSchema, summarize
from weakly.votes.evidence import stack

MATRIX = np.array([[0, 0, -1], [1, 0, -1], [-1, 1, -1], [-1, -1, -1]])
tables = pytest.mark.parametrize("table", [pl.DataFrame, pd.DataFrame, pa.table])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(0, 3), (7, 1), (3000, 300)])
def test_a_matrix_round_trips(shape, order):
    matrix = np.asarray(np.random.default_rng(0).integers(-1, 3, shape), order=order)
    votes = Votes.from_matrix(matrix, ["c", "a", "b"])
    assert_array_equal(votes.to_matrix(), matrix)
    assert (votes.shape, votes.classes) == (shape, ["c", "a", "b"])
    assert_array_equal(votes.covered, (matrix >= 0).any(axis=1))


def test_memory_follows_the_votes():
    votes = Votes.from_matrix([[4999, -1], [0, 17]], range(5000))
    assert (votes.matrix.shape, votes.matrix.nnz) == ((2, 3), 3)
    assert "2 rows × 2 rules, 3 votes" in repr(votes)


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ([[0, 2]], {"classes": ["a", "b"]}, "'rule_1' has 2 on row 1"),
        ([[0], [-2]], {}, "has -2 on row 2"),
        ([[0.5]], {}, "has 0.5"),
        ([[np.nan]], {}, "has nan"),
        ([["spam"]], {}, "from_table"),
        ([0, 1], {}, "rows × rules"),
        ([[0, 1], [0]], {}, "one length"),
        (sparse.eye(2), {}, "sparse"),
        ([[0, 1]], {"names": ["a"]}, "1 names"),
        ([[0, 1]], {"names": ["a", "a"]}, "'a' is named twice"),
        ([[0]], {"classes": ["a", "a"]}, "'a' is named twice"),
        ([[0]], {"classes": ["a"]}, "two classes"),
        ([[0]], {"classes": "ab"}, "must be a list"),
    ],
)
def test_bad_matrices_are_named(matrix, options, message):
    with pytest.raises(WeaklyError, match=message):
        Votes.from_matrix(matrix, **options)


@tables
def test_from_table(table):
    cells = {"ann": ["spam", None, "ham"], "bot": [" Spam", "skip", ""], "idle": [None] * 3}
    votes = Votes.from_table(table(cells), abstain="skip")
    assert (votes.names, votes.classes) == (["ann", "bot", "idle"], ["ham", "spam"])
    assert votes.to_matrix().tolist() == [[1, 1, -1], [-1, -1, -1], [0, -1, -1]]
    with pytest.raises(WeaklyError, match="'bot': 'skip' on row 2 is not a class"):
        Votes.from_table(table(cells), ["ham", "spam"])


@tables
def test_minus_one_is_a_class_in_a_table(table):
    votes = Votes.from_table(table({"a": [-1, 1, None], "b": [1, 1, -1]}))
    assert votes.classes == [-1, 1]
    assert votes.to_matrix().tolist() == [[0, 1], [1, 1], [-1, 0]]


@tables
def test_from_long(table):
    long = {"id": [7, 3, 7, 7, 5], "who": list("babab"), "said": ["x", "y", "x", "y", None]}
    votes = Votes.from_long(table(long), item="id", voter="who", label="said")
    assert (votes.items, votes.names) == ([7, 3, 5], ["b", "a"])
    assert votes.to_matrix().tolist() == [[0, 1], [-1, 1], [-1, -1]]
    assert votes[[2, 0]].items == [5, 7]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"voter": ["a", "a"]}, "'a' gave item 1 both 'x' and 'y'"),
        ({"item": [1, None]}, "'item' is empty on row 2"),
        ({"label": ["x", "x"]}, "two classes"),
    ],
)
def test_bad_long_tables_are_named(change, message):
    long = pl.DataFrame({"item": [1, 1], "voter": ["a", "b"], "label": ["x", "y"]} | change)
    with pytest.raises(WeaklyError, match=message):
        Votes.from_long(long)
    with pytest.raises(WeaklyError, match="Did you mean 'label'"):
        Votes.from_long(long, label="labels")


@pytest.mark.parametrize("rows", [slice(1, 3), [3, 0, 0], MATRIX[:, 0] >= 0, []])
def test_rows_are_picked_as_in_numpy(rows):
    assert_array_equal(Votes.from_matrix(MATRIX)[rows].to_matrix(), MATRIX[rows])


def test_scikit_learn_can_split_votes():
    part, _, expected, _ = train_test_split(Votes.from_matrix(MATRIX), MATRIX, random_state=0)
    assert_array_equal(part.to_matrix(), expected)


def test_summary():
    votes = Votes.from_matrix(MATRIX, ["ham", "spam"], names=["a", "b", "idle"])
    assert votes.summary(["ham", "spam", None, "ham"]).rows() == [
        ("a", ["ham", "spam"], 0.5, 0.5, 0.25, 1.0),
        ("b", ["ham", "spam"], 0.75, 0.5, 0.25, 0.5),
        ("idle", [], 0.0, 0.0, 0.0, None),
    ]
    assert votes.summary().columns == ["rule", "classes", "coverage", "overlap", "conflict"]
    assert votes.conflicted.tolist() == [False, True, False, False]
    with pytest.raises(WeaklyError, match="y has 1 rows"):
        votes.summary(["ham"])


def test_votes_against_a_class():
    codes = np.array([[0, 3], [1, 3], [-1, 3], [0, -1]])
    votes = Votes.from_codes(codes, ["for", "against"], ["x", "y", "z"])
    assert votes.summary(["x", "y", "z", "x"]).row(1) == (
        "against", ["not x"], 0.75, 0.5, 0.25, pytest.approx(2 / 3),
    )  # fmt: skip
    with pytest.raises(WeaklyError, match="'against' votes against"):
        votes.to_matrix()
    assert Votes.from_codes(np.array([[2]]), ["a"], ["x", "y"]).to_matrix().tolist() == [[1]]


def test_blocks_with_different_columns_add_up():
    y = np.array([0, 1, -1, 0])
    parts = [slice(0, 1), slice(1, 1), slice(1, 4)]
    blocks = Blocks([Evidence(Votes.from_matrix(MATRIX[rows]), y[rows]) for rows in parts])
    assert summarize(blocks).equals(Votes.from_matrix(MATRIX).summary([0, 1, None, 0]))
    schema = blocks.sum(lambda block: block.votes.schema)
    assert_array_equal(np.vstack([block.votes.on(schema).to_matrix() for block in blocks]), MATRIX)


def test_schemas_match_by_name():
    left = Votes.from_matrix([[0, 1]], ["x", "y"], names=["a", "b"])
    right = Votes.from_matrix([[0, 1]], ["z", "x"], names=["c", "a"])
    both = left.schema + right.schema
    assert (both.names, both.classes, len(both)) == (["a", "b", "c"], ["x", "y", "z"], 3)
    assert right.on(both).to_matrix().tolist() == [[0, -1, 2]]
    with pytest.raises(WeaklyError, match="'c' casts a vote"):
        right.on(left.schema)


SOFT = np.array([[0.7, 0.2, 0.1], [np.nan] * 3, [0.45, 0.1, 0.45], [0, 0, 1]])


def strengths_of(votes, name, classes="xyz"):
    schema, found = votes.schema, np.zeros((len(votes), len(classes)))
    for column in np.flatnonzero((schema.rule == votes.names.index(name)) & ~schema.against):
        place = classes.index(votes.classes[schema.label[column]])
        found[:, place] = votes.strengths.toarray()[:, column]
    return found


def test_probabilities_vote_for_their_likeliest_class():
    votes = Votes.from_probabilities({"m": SOFT, "unsure": np.full((4, 3), 1 / 3)}, list("xyz"))
    assert votes.covered.tolist() == [True, False, True, True]
    assert votes[[0, 3]].to_matrix().tolist() == [[0, -1], [2, -1]]
    assert votes[2].summary(["y"])["precision"][0] == 0  # a vote against y
    named = pd.DataFrame(SOFT[:, [1, 2, 0]], columns=list("yzx"))
    read = Votes.from_probabilities({"m": named}, list("xyz"))
    assert_allclose(strengths_of(read, "m"), np.nan_to_num(SOFT))


def test_strengths_survive_joining_indexing_and_stacking():
    plain = Votes.from_matrix(MATRIX, ["z", "x"], names=list("abc"))
    votes = Votes.join([plain, Votes.from_probabilities({"m": SOFT}, list("xyz"))])
    assert (votes.names, votes.classes) == (list("abcm"), list("zxy"))
    pieces = [votes[[3, 2]], plain[:1], pickle.loads(pickle.dumps(votes[:2].in_order("mcba")))]
    whole = stack(pieces)
    assert_allclose(strengths_of(whole, "m"), np.nan_to_num(SOFT)[[3, 2, 1, 0, 1]])
    assert strengths_of(whole, "a")[:, 2].tolist() == [0, 0, 1, 1, 0]
    assert [piece.has_probabilities for piece in pieces] == [True, False, True]
    assert_allclose(strengths_of(votes.of_rule("m"), "m"), np.nan_to_num(SOFT))
    assert_array_equal(votes.of_rule("b").to_matrix(), MATRIX[:, [1]])
    assert not votes.of_rule("b").has_probabilities
    assert not pickle.loads(pickle.dumps(plain)).has_probabilities


@pytest.mark.parametrize(
    ("voters", "message"),
    [
        (SOFT, "by voter"),
        ({"m": SOFT[:, 0]}, "rows × 3 classes"),
        ({"m": [["a"] * 3]}, "must be numbers"),
        ({"m": [[0.5, 0.5, np.nan]]}, "on row 1"),
        ({"m": [[1, 0, 0], [2, -1, 0]]}, "on row 2"),
        ({"m": [[70, 20, 10]]}, "sum to 1"),
        ({"m": SOFT, "n": SOFT[:2]}, "same rows"),
    ],
)
def test_bad_probabilities_are_named(voters, message):
    with pytest.raises(WeaklyError, match=message):
        Votes.from_probabilities(voters, list("xyz"))


def test_bad_joins_are_named():
    votes = Votes.from_matrix(MATRIX)
    for parts, message in [
        ([], "one or more"),
        ([votes, votes], "'rule_0' is named twice"),
        ([votes, votes[:1]], "same rows"),
        ([votes, Votes.from_matrix(MATRIX, ["a", "b"], names=list("abc"))], "mix text"),
    ]:
        with pytest.raises(WeaklyError, match=message):
            Votes.join(parts)


@pytest.mark.parametrize(
    ("codes", "classes", "otherwise", "expected"),
    [
        ([0, 1], "xy", None, None),
        ([0, 1], "xy", "x", "x"),
        ([0, 3], "xy", None, "y"),  # "not y" is x
        ([0, 1], "xyz", None, "z"),
        ([0, 0], "xyz", None, None),
        ([0, 1, 3], "xyz", None, None),
    ],
)
def test_the_class_of_rows_with_no_vote(codes, classes, otherwise, expected):
    names, idle = list("abc")[: len(codes)], [(0, len(classes) - 1)]
    votes = Votes.from_codes(np.array([codes]), names, list(classes), idle, otherwise=otherwise)
    assert votes.schema.default_class(votes.counts()) == expected


def several(said, classes, **hints):
    """Votes for several labels a row, from rows × rules × classes of strengths: below 0 against."""
    n_rows, n_rules, _ = said.shape
    cells = np.concatenate([said, -said], axis=2).clip(0).reshape(n_rows, -1)
    keys = np.flatnonzero(cells.any(axis=0))
    names = [f"r{rule}" for rule in range(n_rules)]
    schema = VoteSchema.from_keys(keys, names, classes, multilabel=True, **hints)
    strengths = sparse.csr_array(cells[:, keys])
    return Votes((strengths > 0).astype(np.int8), schema, None, strengths)


def random_strengths(k):
    said = np.random.default_rng(k).choice([0, 0, 0, 0, 1, 0.5, -1, -0.25], (200, 4, k))
    said[:, 1, 0] = 0  # silent on the first class
    said[:, 2] = -np.abs(said[:, 2])  # only against
    return said


@pytest.mark.parametrize("k", [1, 2, 3])
def test_several_labels_are_summarised_as_a_loop_counts_them(k):
    said = random_strengths(k)
    y = np.random.default_rng(0).integers(-1, 2, (len(said), k), dtype=np.int8)
    votes = several(said, list("abc"[:k]))
    speaks = said.any(axis=2)
    disputed = (said > 0).any(axis=1) & (said < 0).any(axis=1)
    assert_array_equal(votes.conflicted, disputed.any(axis=1))
    table = votes.summary(y)
    for rule, row in enumerate(table.to_dicts()):
        own = said[:, rule]
        assert row["coverage"] == speaks[:, rule].mean()
        assert row["overlap"] == (speaks[:, rule] & (speaks.sum(axis=1) > 1)).mean()
        assert row["conflict"] == ((own != 0) & disputed).any(axis=1).mean()
        right = y[(own < 0) & (y >= 0)] == 0 if rule == 2 else y[(own > 0) & (y >= 0)] == 1
        assert row["precision"] == (right.mean() if len(right) else None)
    halves = slice(1), slice(1, None)
    blocks = Blocks([Evidence(several(said[rows], votes.classes), y[rows]) for rows in halves])
    assert summarize(blocks).equals(table)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_the_votes_on_one_class_are_yes_or_no(k):
    said = random_strengths(k)
    votes = several(said, list("abc"[:k]), precision={"r1": 0.9, "r3": 0.8})
    for code in range(k):
        rules = [0, 1, 2, 3] if code else [0, 2, 3]
        own, one = said[:, rules, code], votes.of_class(code, ["no", "yes"])
        assert (one.names, one.classes) == ([f"r{rule}" for rule in rules], ["no", "yes"])
        assert one.schema.precision == ({"r1": 0.9, "r3": 0.8} if code else {"r3": 0.8})
        assert not one.schema.multilabel
        assert not one.schema.against.any()
        assert_array_equal(one.to_matrix(), np.where(own == 0, -1, own > 0))
        assert_array_equal((one.strengths @ one.schema.membership.T).toarray(), np.abs(own))
        assert_array_equal((one.schema + one.schema).code, one.schema.code)  # in the usual order


def test_of_two_labels_a_vote_says_nothing_of_the_other():
    votes = several(np.array([[[-1, 0], [0, 0]], [[0, 0], [1, 0]]]), ["a", "b"])
    assert votes.schema.voted_for.tolist() == [-1, 0]
    assert votes.schema.default_class() is None
    assert votes.of_rule("r1").schema.default_class() is None
    none = votes.of_class(1, ["no", "yes"])
    assert (none.shape, none.covered.any(), len(none.summary())) == ((2, 0), False, 0)
    parts = [votes.of_rule("r0"), votes.of_rule("r1")]
    for same in (*parts, Votes.join(parts), stack(parts), votes.in_order(["r1", "r0"]), votes[:1]):
        assert same.schema.multilabel
    with pytest.raises(WeaklyError, match="several labels a row"):
        votes.to_matrix()
    with pytest.raises(WeaklyError, match="or all for several"):
        Votes.join([votes, Votes.from_matrix([[0], [1]], ["a", "b"])])
    for y in (["a", "b"], [[1, 0]], [[2, 0], [0, 1]]):
        with pytest.raises(WeaklyError, match="2 rows × 2 classes"):
            votes.summary(y)
