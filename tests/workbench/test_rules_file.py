import codecs
import copy
import json
import random
import re
import tomllib
from pathlib import Path

import polars as pl
import pytest

from weakly import Rules, WeaklyError
from weakly.workbench.project.rules_file import RulesFile, as_toml, keys_of

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))
TEXT = """\
# My rules
classes = ["ham", "spam"]  # two
column = "text"

# About prizes
[[rule]]
name = "prize"
label = "spam"   # surely
keywords = [
  "prize",  # the commonest

  "winner",
]

[descriptions]
ham = "Chat"  # short

# About links
[[ rule ]]
name = "link"
description = '''
[[rule]]
# is no header here'''
label = "spam"
pattern = 'https?://'

# About length
[[rule]]
name = "long"
[[rule.cases]]
when = "length(text) > 99"
label = "spam"
# The end
"""
TOP = 'classes = ["a", "b"]\ncolumn = "text"\n\n[[rule]]\nname = "r"\n'


@pytest.fixture
def opened(tmp_path):
    def opened(content):
        path = tmp_path / "rules.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        file = RulesFile(path)
        assert file.problem is None
        return file

    return opened


@pytest.fixture
def file(opened):
    return opened(TEXT)


def written(file):
    return file.path.read_bytes().decode()


def from_a_page(keys):
    """JavaScript has one type of number."""
    return json.loads(json.dumps(keys), parse_float=lambda x: json.loads(x.removesuffix(".0")))


def set_classes(file, renamed={}, order=None, **changes):  # noqa: B006
    """As the setup screen would, with all else as it was."""
    texts, otherwise = file.descriptions(), file.document.get("otherwise")
    described = {renamed.get(c, c): texts.get(str(c).lower(), "") for c in file.classes}
    new_names = {str(c).lower(): renamed.get(c, c) for c in file.classes}
    arguments = {
        "described": {name: described.get(name, "") for name in order or described},
        "otherwise": new_names.get(str(otherwise).lower().strip()),
        "column": None,
        "renamed": renamed,
        "multilabel": file.is_multilabel,
    }
    file.replace(file.with_classes(**arguments | changes))


# One rule


def test_an_edit_changes_only_its_own_line(file):
    file.put(file.rules[0] | {"label": "ham"}, 0)
    assert written(file) == TEXT.replace('"spam"   #', '"ham"   #')


@pytest.mark.parametrize(
    ("before", "words", "after"),
    [
        ('["x", "y"]', "x y z", '["x", "y", "z"]'),
        ('["x", "y"]', "w x y", '["w", "x", "y"]'),
        ('["x", "y", "z"]', "x", '["x"]'),
        ('["x", "y", "z"]', "z", '["z"]'),
        ("[ 'x', 'y' ]  # c", "x z", "[ 'x', 'z' ]  # c"),
        ('[\n\t"x",  # c\n]', "x y", '[\n\t"x",  # c\n\t"y",\n]'),
        ('[\n  "x"  # c\n]', "x y", '[\n  "x",  # c\n  "y"\n]'),
        ('[  # c\n  "x",\n]', "w x", '[  # c\n  "w",\n  "x",\n]'),
        ('[\n  # c\n  "x",  # d\n  "y",  # e\n]', "y", '[\n  # c\n  "y",  # e\n]'),
        ('[\n  "x",  # c\n  "y"  # d\n]', "x", '[\n  "x"  # c\n]'),
        ('[\n  "x",  # c\n  "y",  # d\n]', "z y", '[\n  "z",  # c\n  "y",  # d\n]'),
        ('[\n  "x", "y",  # c\n  "z",\n]', "x z", '[\n  "x",  # c\n  "z",\n]'),
        ('["x",\n     "y"]', "x y z", '["x",\n     "y",\n     "z"]'),
        ('[ "x"  # c\n, "y"  # d\n]', "y", '[ "y"  # d\n]'),
        (
            '[\n  "x",\n  "y",\n  # c\n  "z",  # d\n]',
            "z x y",
            '[\n  # c\n  "z",  # d\n  "x",\n  "y",\n]',
        ),
    ],
)
def test_a_list_keeps_its_layout(opened, before, words, after):
    file = opened(f'{TOP}keywords = {before}\nlabel = "a"\n')
    file.put(file.rules[0] | {"keywords": words.split()}, 0)
    assert written(file) == f'{TOP}keywords = {after}\nlabel = "a"\n'


def test_a_case_is_changed_while_the_one_before_it_goes(opened):
    first = '  { when = "n < 1", label = "a" },  # few\n'
    text = f'{TOP}cases = [\n{first}  {{label="b",when="size > 9"}},  # many\n]\n'
    file = opened(text)
    file.put({"name": "r", "cases": [{"when": "size > 8", "not_label": "b"}]}, 0)
    assert written(file) == text.replace(first, "").replace("9", "8").replace("{l", "{not_l")


def test_tables_of_cases_are_added_moved_and_removed(opened):
    x, y, z = (f'\n  [[rule.cases]]\n  when = "{c} > 1"\n  label = "a"\n' for c in "xyz")
    y = f"\n  # About y{y.rstrip()}  # so\n"
    file = opened(TOP + x + y)
    cases = [*file.rules[0]["cases"], {"when": "z > 1", "label": "a"}]
    for order, text in (("012", x + y + z), ("201", z + x + y), ("120", y + z + x), ("1", y)):
        file.put({"name": "r", "cases": [cases[int(at)] for at in order]}, 0)
        assert written(file) == TOP + text


def test_a_text_of_several_lines_stays_one(opened):
    file = opened(text := TOP + "prompt = '''\nIs it spam?\n\n{text}'''  # c\n")
    file.put({"name": "r", "prompt": "Is it ham?\n\n{text}"}, 0)
    assert written(file) == text.replace("spam", "ham")


@pytest.mark.parametrize(("before", "new", "after"), [("1", True, "true"), ("false", 0, "0")])
def test_a_flag_is_not_a_number(opened, before, new, after):
    file = opened(f'{TOP}votes_in = "v"\nabstain = [{before}]\n')
    with pytest.raises(WeaklyError, match="changed or deleted"):
        file.find(keys := file.rules[0] | {"abstain": [new]})
    file.put(keys, 0)
    assert written(file).endswith(f"abstain = [{after}]\n")


def test_switching_off_and_on_restores_the_file(file):
    keys = file.rules[1]
    file.put(keys | {"enabled": False}, 1)
    assert written(file) == TEXT.replace("://'\n", "://'\nenabled = false\n")
    file.put(keys, 1)
    assert written(file) == TEXT


def test_a_rule_with_tables_of_its_own_is_switched_off_as_a_whole(file):
    file.put(file.rules[2] | {"enabled": False}, 2)
    assert written(file) == TEXT.replace('"long"\n', '"long"\nenabled = false\n')


def test_deleting_a_rule_keeps_the_comments_around_it(file):
    file.delete(1)
    start, end = TEXT.index("[[ rule ]]"), TEXT.index("\n# About length")
    assert written(file) == TEXT[:start] + TEXT[end:]


@pytest.mark.parametrize("pattern", [r"\d+", "it's", 'a"\n[[rule]]\nname="x"', "'''", "é\u2028#"])
def test_any_text_is_appended_as_text(file, pattern):
    keys = {
        "name": pattern,
        "label": "spam",
        "pattern": pattern.replace("[[", "").replace("]]", ""),
    }
    file.put(keys)
    assert written(file) == f"{TEXT}\n[[rule]]\n{as_toml(keys)}\n"
    assert tomllib.loads(written(file))["rule"][3:] == [keys]


def test_a_table_within_a_rule_stays_within_it(file):
    file.put({"name": "model", "probabilities_in": {"spam": "p of spam"}})
    assert written(file).endswith('probabilities_in = { spam = "p of spam" }\n')


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_the_encoding_and_line_ends_survive(opened, encoding):
    text = TEXT.replace("My", "Zoë's").replace("\n", "\r\n")
    file = opened(text.encode(encoding))
    file.put(file.rules[0] | {"keywords": ["prize", "winner", "é"]}, 0)
    assert file.path.read_bytes() == text.replace('r",', 'r",\r\n  "é",').encode(encoding)


@pytest.mark.parametrize("word", ["奖", "Ã©"])
def test_what_the_encoding_would_garble_turns_the_file_to_utf_8(opened, word):
    file = opened(f'{TOP}label = "a"\nkeywords = ["é"]\n'.encode("cp1252"))
    file.put(file.rules[0] | {"keywords": [word]}, 0)
    assert written(file).endswith(f'["{word}"]\n')


def test_a_class_outlives_its_last_rule(opened):
    a, b = (f'# {c}\n[[rule]]\nname = "{c}"\nlabel = "{c}"\nwhen = "x > 1"\n' for c in "ab")
    file = opened(f"# Title\n\n{a}\n{b}")
    file.delete(1)
    assert written(file) == f'# Title\n\nclasses = ["a", "b"]\n\n{a}\n# b\n'


def test_rules_in_one_list_are_edited_too(opened):
    first = '  { name = "r", probabilities_in.a = "p" },  # c\n'
    file = opened(text := f'classes = ["a", "b"]\nrule = [\n{first}]\n')
    file.put(keys_of(file.source(0)), 0, file.source(0))
    assert written(file) == text
    with pytest.raises(WeaklyError, match=r"\[\[rule\]\]"):
        file.put(file.rules[0], 0, f"{file.source(0)}  # typed")
    rules = [{"name": "r", "probabilities_in": {"b": "p"}}, {"name": "s", "votes_in": "v"}]
    file.put(rules[0], 0)
    file.put(rules[1])
    assert tomllib.loads(written(file))["rule"] == rules
    assert "# c" in written(file)
    file.delete(0)
    assert written(file) == text.replace(first, '  { name = "s", votes_in = "v" },\n')


def test_a_bad_rule_is_not_written(file):
    with pytest.raises(WeaklyError, match="not a class"):
        file.put({"name": "x", "label": "eggs", "keywords": ["x"]})
    assert written(file) == TEXT


def test_a_change_that_lands_at_the_last_moment_is_not_overwritten(file):
    file.path.write_text(TEXT + "# mine\n")
    with pytest.raises(WeaklyError, match="changed elsewhere"):
        file.delete(0)
    assert written(file) == TEXT + "# mine\n"


def test_nothing_passes_for_saved_while_the_file_is_broken(file):
    file.path.write_text("[[")
    file.refresh()
    with pytest.raises(WeaklyError, match="needs mending"):
        file.put(file.rules[0], 0)
    with pytest.raises(WeaklyError, match="needs mending"):
        file.with_classes({"ham": "", "spam": ""}, None, None)


# A rule's own text


def test_a_source_has_the_rules_comments_and_not_the_next_ones(file):
    assert file.source(0) == TEXT[TEXT.index('name = "prize') : TEXT.index("\n\n[desc")]
    assert file.source(2) == TEXT[TEXT.index('name = "long') : -1]


@pytest.mark.parametrize("opening", ["", "[[rule]]\n", "  [[ 'rule' ]]  \r\n"])
@pytest.mark.parametrize("header", ["[[cases]]", "[[rule.cases]]"])
def test_typed_text_is_written_as_typed(file, opening, header):
    typed = "# Why\n{}  # first\nwhen='n>1'\nlabel='ham'\n# So"
    source = opening + typed.format(header)
    assert keys_of(source) == {"cases": [{"when": "n>1", "label": "ham"}]}
    before, wanted = file.source(0), f'name = "n"\n{typed.format("[[rule.cases]]")}'
    file.put({"name": "n"} | keys_of(source), 0, source)
    assert written(file) == TEXT.replace(before, wanted)
    assert file.source(0) == wanted


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ('name = "a"\nlabel = spam', "not valid TOML.*line 2"),
        ('pattern = "\\d"', "single quotes"),
        ("[[rule]]\n[[rule]]", "one rule"),
        ("rule = 1", "one rule"),
        ("[[cases]]\n[[rule.cases]]", "`cases` twice"),
    ],
)
def test_text_that_is_not_one_rule_says_why(source, cause):
    with pytest.raises(WeaklyError, match=cause):
        keys_of(source)


def test_a_rules_cases_may_follow_another_table(opened):
    case, between = '[[rule.cases]]\nwhen = "n > 1"\nlabel = "a"', '[descriptions]\na = "A"\n'
    file = opened(f"{TOP}{between}{case}\n")
    assert file.source(0) == f'name = "r"\n{case}'
    file.put(file.rules[0], 0, f"{file.source(0)}  # c")
    assert written(file) == f"{TOP}{case}  # c\n\n{between}"


# Classes


def test_a_first_file(tmp_path):
    file = RulesFile(tmp_path / "rules.toml")
    file.replace(file.with_classes({"a": "", "b": "Bees"}, "a", "text"))
    file.put({"name": "r", "votes_in": "v"})
    assert written(file) == (
        'classes = ["a", "b"]\ncolumn = "text"\notherwise = "a"\n\n'
        '[descriptions]\nb = "Bees"\n\n[[rule]]\nname = "r"\nvotes_in = "v"\n'
    )


def test_classes_and_descriptions_are_edited_in_place(file):
    content = file.with_classes({"ham": "Chat", "spam": "Ads\nScams", "work": ""}, "work", "other")
    assert content.decode() == (
        TEXT.replace('"spam"]  #', '"spam", "work"]  #')
        .replace('"text"\n', '"text"\notherwise = "work"\n')
        .replace("# short\n", '# short\nspam = ["Ads", "Scams"]\n')
    )
    assert written(file) == TEXT


def test_swapped_names_leave_each_comment_with_its_class(file):
    set_classes(file, {"ham": "spam", "spam": "ham"})
    swapped = re.sub("ham|spam", lambda name: "ham" if name[0] == "spam" else "spam", TEXT)
    assert written(file) == swapped


def test_a_class_may_take_the_name_of_one_that_goes(opened):
    text = (
        'classes = ["a", "b", "c"]\notherwise = "B"\n[descriptions]\na = "A"  # 1\nb = "B"  # 2\n'
    )
    file = opened(text)
    file.replace(file.with_classes({"a": "B", "c": ""}, "a", None, renamed={"b": "a"}))
    assert written(file) == 'classes = ["a", "c"]\notherwise = "a"\n[descriptions]\na = "B"  # 2\n'


@pytest.mark.parametrize(
    "rule",
    [
        'when = "n > 1"\nnot_label = " C"',
        'when = "n > 1"\nlabel = "c"\nenabled = false',
        'cases = [{ when = "n > 1", label = "c" }]',
        'probabilities_in = { C = "p" }',
        'probabilities_in = ["p", "q", "r"]',
    ],
)
@pytest.mark.parametrize(("renamed", "left"), [({}, "ab"), ({"b": "c"}, "ac")])
def test_a_class_in_use_stays(opened, rule, renamed, left):
    file = opened(text := TOP.replace('"b"', '"b", "c"') + rule)
    with pytest.raises(WeaklyError, match="Rule 'r': it uses the class 'c'"):
        file.replace(file.with_classes(dict.fromkeys(left, ""), None, None, renamed=renamed))
    assert written(file) == text


@pytest.mark.parametrize(
    ("otherwise", "renamed", "cause"),
    [
        ("a", {"a": "c"}, "`otherwise`: 'a' is not a class"),
        (None, {"a": "c", "b": "c"}, "same name"),
        (None, {"a": "d"}, "'d' is not a class"),
    ],
)
def test_names_that_do_not_fit_are_refused(opened, otherwise, renamed, cause):
    with pytest.raises(WeaklyError, match=cause):
        opened('classes = ["a", "b"]').with_classes(
            {"b": "", "c": ""}, otherwise, None, renamed=renamed
        )


@pytest.mark.parametrize("renamed", [{"a": "c"}, {"a": "b", "b": "a"}])
def test_a_column_of_votes_cannot_follow_a_new_name(opened, renamed):
    file = opened(text := TOP + 'votes_in = "guess"\n')
    with pytest.raises(WeaklyError, match=r"Rule 'r'.*'guess'.*'a'"):
        set_classes(file, renamed)
    set_classes(file, {"a": "A"})
    assert written(file) == text.replace('"a"', '"A"')


def test_columns_in_the_order_of_the_classes_keep_their_classes(opened):
    file = opened(TOP + 'probabilities_in = [\n  "pa",  # c\n  "pb",\n]\n')
    set_classes(file, order="ba")
    assert written(file).endswith('[\n  "pb",\n  "pa",  # c\n]\n')
    set_classes(file, order="cba")
    assert written(file).endswith('# c\nprobabilities_in = { b = "pb", a = "pa" }\n')


def test_several_labels_a_row_are_switched_on_and_off(file):
    set_classes(file, multilabel=True)
    assert file.is_multilabel
    assert Rules.from_toml(file.path).multilabel
    set_classes(file, multilabel=False)
    assert not file.is_multilabel
    assert written(file) == TEXT


def test_one_class_is_enough_only_with_several_labels(tmp_path):
    file = RulesFile(tmp_path / "rules.toml")
    file.replace(file.with_classes({"a": ""}, None, None, multilabel=True))
    assert RulesFile(file.path).classes == ["a"]
    with pytest.raises(WeaklyError, match="two or more"):
        file.replace(file.with_classes({"a": ""}, None, None))


# Properties of generated files


class Writer:
    """Writes data as TOML in a random style, with numbered comments wherever they can stand."""

    def __init__(self, rng):
        self.rng = rng
        self.owners = {}  # by comment: the path of what it stands beside, or None

    def comment(self, path):
        self.owners[mark := f"<{len(self.owners)}>"] = path
        return f"#{self.rng.choice(['', ' é', ' [[rule]] ', ' a = [,', ' ' + chr(34) * 3])}{mark}"

    def end(self, path):
        """Of a line, and then perhaps some lines that hold nothing."""
        beside = self.rng.choice([lambda: "", lambda: " ", lambda: "  " + self.comment(path)])()
        more = self.rng.choices([False, True], k=self.rng.choice([0, 0, 1, 2]))
        return "\n".join([beside, *(f" {self.comment(None)}" if c else "" for c in more), ""])

    def key(self, key):
        bare = [key] * 3 * bool(re.fullmatch(r"[a-zA-Z0-9_]+", key))
        return self.rng.choice([*bare, json.dumps(key), f"'{key}'"])

    def value(self, value, path):
        if isinstance(value, dict):
            inside = (f"{self.key(k)} = {self.value(v, (*path, k))}" for k, v in value.items())
            return self.rng.choice(["{%s}", "{ %s }"]) % ", ".join(inside)
        if isinstance(value, list):
            return self.list(value, path)
        if not isinstance(value, str):
            return json.dumps(value)
        forms = [f"{q}{n}{value}{q}" for q in ("'", "'''", '"""') for n in ("", "\n")]
        return self.rng.choice([json.dumps(value), *(f for f in forms if reads_as(f, value))])

    def list(self, values, path):
        breaks, is_comma_first = self.rng.choice([0, 0.5, 1]), self.rng.random() < 0.15

        def gap(owner):
            return self.end(owner) + "  " if self.rng.random() < breaks else " "

        text = "[" + gap(path)
        for at, value in enumerate(values):
            comma = "," * (at + 1 < len(values) or self.rng.random() < 0.5)
            text += self.value(value, (*path, at))
            text += gap((*path, at)) + comma if is_comma_first else comma + gap((*path, at))
        return text + "]"

    def table(self, table, path, header):
        indent, tables = self.rng.choice(["", "", "  ", "\t"]), ""
        text = indent + header + self.end(path) if header else ""
        for key, value in table.items():
            form, at = self.rng.randrange(3), (*path, key)
            name = ".".join(self.key(part) for part in at if isinstance(part, str))
            if key == "rule" or (key == "cases" and form):
                for n, each in enumerate(value):
                    tables += self.table(each, (*at, n), f"[[{' ' * form}{name}]]")
            elif isinstance(value, dict) and form == 1:
                tables += self.table(value, at, f"[{name}]")
            else:
                is_dotted = isinstance(value, dict) and form == 2
                for within in [(key, k) for k in value] if is_dotted else [(key,)]:
                    owner, each = (*path, *within), value[within[1]] if is_dotted else value
                    text += indent + ".".join(map(self.key, within)) + self.rng.choice(["=", " = "])
                    text += self.value(each, owner) + self.end(owner)
        return text + tables

    def file(self, document):
        text = self.end(None) * self.rng.randrange(2) + self.table(document, (), "")
        ends = self.rng.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
        text = re.sub("\n", lambda _: self.rng.choice(ends), text)
        text = self.rng.choice([text, text.rstrip()])
        return text.encode(self.rng.choice(["utf-8", "utf-8", "utf-8-sig", "cp1252", "utf-16"]))


def reads_as(toml, value):
    try:
        return tomllib.loads(f"x = {toml}") == {"x": value}
    except tomllib.TOMLDecodeError:
        return False


def decoded(file):
    content = file.path.read_bytes()
    try:
        return content.decode("utf-16" if content.startswith(codecs.BOM_UTF16) else "utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252")


def comments(text):
    return sorted(re.findall(r"<\d+>", text))


def exactly(data):
    return json.dumps(data, sort_keys=True)  # which tells 1 from true


ODD = ["", "", " # no", ", ]", "\n[[rule]]\n# no", ' "', " it's", " \\b", " é", " '''", "\n\nx = {"]


def some_text(rng):
    return f"w{rng.randrange(10**9)}{rng.choice(ODD)}"


def some_name(rng, classes):
    name = str(chosen := rng.choice(classes))
    return rng.choice([chosen, chosen, name.upper(), f" {name}"])


def some_vote(rng, classes):
    return {rng.choice(["label", "not_label"]): some_name(rng, classes)}


def some_case(rng, classes):
    return {"when": f"n > {rng.randrange(9)}.{rng.randrange(10**9)}"} | some_vote(rng, classes)


def some_rule(rng, classes):
    words = [rng.choice("xyz"), *(some_text(rng) for _ in range(rng.randrange(6)))]
    named = rng.sample(classes, rng.randint(1, 2))
    kind = rng.choice(
        [
            *[{"keywords": words} | some_vote(rng, classes)] * 2,
            *[{"cases": [some_case(rng, classes) for _ in range(rng.randint(1, 4))]}] * 2,
            {"pattern": r"[xy]\b"} | some_vote(rng, classes),
            {"probabilities_in": {str(some_name(rng, [c])): f"p{n}" for n, c in enumerate(named)}},
            {"probabilities_in": [f"p{n}" for n in range(len(classes))]},
            {"probabilities_in": "p0", "label": some_name(rng, classes)},
        ]
    )
    optional = {"description": some_text(rng), "precision": 1.0, "enabled": rng.random() < 0.5}
    keys = [("name", some_text(rng)), *kind.items(), *rng.sample([*optional.items()], 2)]
    return dict(rng.sample(keys, len(keys)))


def some_document(rng):
    classes = rng.choice([["a b", "ham", "é"], [0, 1, 2]])
    document = {"column": "text", "rule": [some_rule(rng, classes) for _ in range(3)]}
    for name in classes:  # so that the rules alone give the classes
        document["rule"].append({"name": f"is {name}", "when": "n > 8", "label": name})
    descriptions = {
        str(some_name(rng, [name])): rng.choice([some_text(rng), [some_text(rng), some_text(rng)]])
        for name in rng.sample(classes, 2)
    }
    optional = {
        "otherwise": some_name(rng, classes),
        "multilabel": rng.random() < 0.7,
        "descriptions": descriptions,
    }
    document |= dict(rng.sample([*optional.items()], rng.randrange(4)))
    if classes[0] == 0 or rng.random() < 0.7:
        document["classes"] = classes
    return dict(rng.sample([*document.items()], len(document)))


def edit(rng, table, path, classes):
    """Change some of a rule's values in place, and give the paths of what was removed."""
    removed = []
    for key, value in list(table.items()):
        action = rng.choice(["keep", "keep", "remove", "change", "add", "shuffle"])
        if action == "keep" or key in ("name", "precision"):
            continue
        if key in ("keywords", "cases"):
            new = some_text(rng) if key == "keywords" else some_case(rng, classes)
            at = rng.randrange(len(value))
            if action == "remove":
                gone = rng.sample(range(len(value)), rng.randrange(len(value)))
                table[key] = [each for n, each in enumerate(value) if n not in gone]
                removed += [(*path, key, n) for n in gone]
            elif action == "change" and key == "cases":
                removed += edit(rng, value[at], (*path, key, at), classes)
            elif action == "change":
                value[at] = new
            elif action == "add":
                value.insert(rng.randint(0, len(value)), new)
            else:
                rng.shuffle(value)
        elif key in ("label", "not_label"):
            del table[key]
            is_for = "probabilities_in" in table
            table |= {"label": classes[0]} if is_for else some_vote(rng, classes)
            removed += [(*path, key)] * (key not in table)
        elif key == "probabilities_in" and "label" not in table:
            table[key] = rng.choice([{str(rng.choice(classes)): "p2"}, ["p2", "p0", "p1"]])
            removed += [(*path, key)] * isinstance(value, dict)
        elif key in ("description", "enabled") and action == "remove":
            del table[key]
            removed.append((*path, key))
        elif key == "description":
            table[key] = some_text(rng)
    if "name" in table and rng.random() < 0.3:
        table.setdefault("enabled", False)
    return removed


@pytest.fixture(params=range(60))
def rng(request):
    return random.Random(request.param)


@pytest.fixture
def writer(rng):
    return Writer(rng)


@pytest.fixture
def generated(rng, writer, opened):
    file = opened(writer.file(document := some_document(rng)))
    assert exactly(tomllib.loads(decoded(file))) == exactly(document)
    return file


def check_that_saving_untouched_writes_nothing(file):
    before = file.path.read_bytes(), file.path.stat().st_ino
    for at, keys in enumerate(file.rules):
        file.put(from_a_page(keys), file.find(from_a_page(keys)))
        source = file.source(at)
        assert exactly(keys_of(source)) == exactly(keys)
        file.put(keys_of(source), at, source)
    set_classes(file)
    assert (file.path.read_bytes(), file.path.stat().st_ino) == before


def test_saving_untouched_writes_nothing(generated):
    check_that_saving_untouched_writes_nothing(generated)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_are_saved_untouched_and_renamed_back(opened, path):
    check_that_saving_untouched_writes_nothing(file := opened(path.read_bytes()))
    name, listed = file.classes[0], f"classes = {json.dumps(file.classes)}\n"
    set_classes(file, {name: "other"})
    set_classes(file, {"other": name})
    assert written(file).replace(listed, "").split() == path.read_text().replace(listed, "").split()


@pytest.mark.parametrize("at", range(3))
def test_an_edit_gives_its_keys_and_loses_nothing_else(rng, writer, generated, at):
    before, wanted = decoded(generated), copy.deepcopy(generated.document)
    others = {n: generated.source(n) for n in range(len(generated.rules)) if n != at}
    removed = edit(rng, wanted["rule"][at], ("rule", at), generated.classes)
    generated.put(wanted["rule"][at], at)
    after = decoded(generated)
    assert exactly({"classes": wanted["classes"]} | tomllib.loads(after)) == exactly(wanted)
    assert {n: generated.source(n) for n in others} == others
    assert len(set(comments(after))) == len(comments(after))
    for lost in set(comments(before)) - set(comments(after)):
        assert any((writer.owners[lost] or ())[: len(path)] == path for path in removed)
    if "\n" not in before.replace("\r\n", ""):
        assert "\n" not in after.replace("\r\n", "")


def test_any_typed_rule_comes_back_as_typed(rng, writer, generated):
    for at in (rng.randrange(3), None):
        before, rules = decoded(generated), list(generated.rules)
        replaced = "" if at is None else generated.source(at)
        source = writer.table(keys := some_rule(rng, generated.classes), ("rule", 0), "").rstrip()
        generated.put(keys_of(source), at, source)
        at = len(rules) if at is None else at
        rules[at : at + 1] = [keys]
        assert exactly(tomllib.loads(decoded(generated))["rule"]) == exactly(rules)
        assert generated.source(at) == source
        kept = set(comments(before + source)) - set(comments(replaced))
        assert comments(decoded(generated)) == sorted(kept)


def test_deleting_any_rule_leaves_the_others(rng, writer, generated):
    before, rules, at = decoded(generated), list(generated.rules), rng.randrange(3)
    own = generated.source(at)
    generated.delete(at)
    assert exactly(tomllib.loads(decoded(generated))["rule"]) == exactly(
        rules[:at] + rules[at + 1 :]
    )
    for lost in set(comments(before)) - set(comments(decoded(generated))):
        assert lost in own or writer.owners[lost] == ("rule", at)


TABLE = pl.DataFrame({"text": list("xyzw") * 3, "n": range(12), "p0": 0.5, "p1": 0.3, "p2": 0.2})


def meaning(file):
    """What the library makes of it, with all its rules on, and with classes by their places."""
    document = tomllib.loads(decoded(file))
    document["rule"] = [keys | {"enabled": True} for keys in document["rule"]]
    rules = Rules.from_document(document)
    votes, place = rules.apply(TABLE), {name: at for at, name in enumerate(rules.classes)}
    return (
        votes.strengths.toarray().tolist(),
        [each.tolist() for each in (votes.schema.rule, votes.schema.label, votes.schema.against)],
        place.get(rules.otherwise),
        {place[name]: texts for name, texts in rules.descriptions.items()},
    )


def without_spelling(data):
    if isinstance(data, dict):
        return {without_spelling(key): without_spelling(value) for key, value in data.items()}
    return (
        list(map(without_spelling, data)) if isinstance(data, list) else str(data).lower().strip()
    )


def test_a_rename_gives_the_same_votes_and_can_be_undone(rng, generated):
    old, document = generated.classes, generated.document
    before = meaning(generated), comments(decoded(generated))
    new = rng.sample(rng.choice([old, [*map(str, old), "it's", 'x.\\"'], [2, 1, 0, 7]]), 3)
    for was, now in ((old, new), (new, old)):
        set_classes(generated, {a: b for a, b in zip(was, now, strict=True) if a != b})
        assert RulesFile(generated.path).classes == now
        assert (meaning(generated), comments(decoded(generated))) == before
    assert without_spelling(generated.document) == without_spelling(document)
