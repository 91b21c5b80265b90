"""A pattern means what it means in Python's `re`, on either path."""

import random
import re
import unicodedata
import warnings

import pytest

import weakly as wk

slower_path = pytest.mark.filterwarnings("ignore:Rule .* runs on a slower path")

# Characters on which engines tend to differ: marks, odd digits and spaces, odd letter case.
CHARACTERS = [
    *"aaabbbAB15 \n\n-_&[]{}#.$",
    *"éÉßẞſsSıİiI²٣‿Ⓐσς中🎁",
    *"\u0902\u200d\x1c\x85\u00a0\r",
]
ATOMS = [
    *("a", "b", "ab", "ba", "B", "é", "ß", "s", "i", "σ", "5", " ", "#", "中", "]", "{", "}", "&"),
    *(
        ".",
        r"\w",
        r"\W",
        r"\d",
        r"\D",
        r"\s",
        r"\S",
        r"\.",
        r"\<",
        r"\n",
        r"\x41",
        r"\0",
        r"\ud800",
    ),
    *("[ab]", "[^a]", "[a-z]", r"[^\W\d]", "[ -]", "[a&&b]", "[a--b]", "[a~~b]", "[[a]", "[]a]"),
    *(r"[\s\S]", r"[^\s\S]", r"[\b]", r"\N{LATIN SMALL LETTER A}", "(?#note)"),
    *("^", "$", "$", r"\A", r"\Z", r"\b", r"\b", r"\B"),
]
GROUPS = ["({})", "(?:{})", "(?i:{})", "(?-i:{})", "(?s:{})", "(?m:{})", "(?a:{})", "(?x:{})"]
BACKTRACKING = ["(?={})", "(?!{})", "(?<={})", "(?<!{})", "(?>{})", r"({})\1", "({})?(?(1)a|b)"]
REPEATS = ["?", "*", "+", "+?", "{2}", "{,2}", "{1,}", "{ 1}", "++", "*+"]


def generated_pattern(generator, depth=0):
    parts = []
    for _ in range(generator.randint(1, 3)):
        part = generator.choice(ATOMS)
        if depth < 2 and generator.random() < 0.25:
            group = generator.choice(GROUPS * 2 + BACKTRACKING)
            part = group.format(generated_pattern(generator, depth + 1))
        parts.append(part + generator.choice(REPEATS + [""] * 25))
    return generator.choice(["", "", "", "|"]).join(parts)


def disagreements(seed, n_patterns):
    generator = random.Random(seed)
    texts = ["".join(generator.choices(CHARACTERS, k=generator.randrange(7))) for _ in range(200)]
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    patterns = []
    while len(patterns) < n_patterns:
        flags = generator.choice(["", "", "", "(?i)", "(?m)", "(?s)", "(?x)", "(?a)", "(?ai)"])
        try:
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                patterns.append(re.compile(flags + generated_pattern(generator)))
        except re.error:
            continue
    rules = [{"name": str(i), "label": 1, "pattern": p.pattern} for i, p in enumerate(patterns)]
    votes = wk.Rules(rules, [0, 1], column="x").apply({"x": texts}).to_matrix()
    found = {}
    for pattern, column in zip(patterns, votes.T, strict=True):
        for text, vote in zip(texts, column, strict=True):
            if (vote == 1) != bool(pattern.search(text)):
                found[pattern.pattern] = text
    return found


@slower_path
def test_generated_patterns_vote_as_re_matches():
    """If this fails after an upgrade of Python, `re._parser` has changed."""
    assert disagreements(seed=0, n_patterns=500) == {}


def hits(texts, pattern):
    rules = wk.Rules([{"name": "r", "label": 1, "pattern": pattern}], [0, 1], column="x")
    return rules.apply({"x": texts}).covered.tolist()


def test_patterns_that_only_polars_reads():
    assert hits(["xyz", "x1z"], "x[[:alpha:]]z") == [True, False]
    assert hits(["Ω", "o"], r"\p{Greek}") == [True, False]


def test_look_around_runs_on_a_slower_path_and_says_so():
    with pytest.warns(wk.WeaklyWarning, match="'r' runs on a slower path"):
        assert hits(["not free", "so free", None], "(?<!not )free") == [False, True, False]


def test_nested_repeats_take_linear_time_before_a_final_line_break():
    assert hits(["a" * 200 + "!\n", "aa\n"], "(a|aa)+$") == [False, True]
