import tomllib

import pytest

from weakly import WeaklyError
from weakly.workbench.project.rules_file import RulesFile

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


@pytest.fixture
def file(tmp_path):
    (tmp_path / "rules.toml").write_text(TEXT)
    return RulesFile(tmp_path / "rules.toml")


def test_an_edit_changes_only_its_own_line(file):
    file.put(file.rules[0] | {"label": "ham"}, 0)
    assert file.path.read_text() == TEXT.replace('"spam"   #', '"ham"   #')


def test_switching_off_and_on_restores_the_file(file):
    keys = file.rules[1]
    file.put(keys | {"enabled": False}, 1)
    assert file.path.read_text() == TEXT.replace("://'\n", "://'\nenabled = false\n")
    file.put(keys, 1)
    assert file.path.read_text() == TEXT


def test_a_rule_with_tables_of_its_own_is_switched_off_as_a_whole(file):
    keys = file.rules[2] | {"enabled": False}
    file.put(keys, 2)
    assert tomllib.loads(file.path.read_text())["rule"][2] == keys


def test_deleting_a_rule_keeps_the_comments_around_it(file):
    file.delete(1)
    start, end = TEXT.index("[[ rule ]]"), TEXT.index("\n# About length")
    assert file.path.read_text() == TEXT[:start] + TEXT[end:]


@pytest.mark.parametrize("pattern", [r"\d+", "it's", 'a"\n[[rule]]\nname="x"', "'''", "é\u2028#"])
def test_any_text_is_appended_as_text(file, pattern):
    keys = {
        "name": pattern,
        "label": "spam",
        "pattern": pattern.replace("[[", "").replace("]]", ""),
    }
    file.put(keys)
    assert file.path.read_text().startswith(TEXT)
    assert tomllib.loads(file.path.read_text())["rule"][3:] == [keys]


def test_a_table_within_a_rule_stays_within_it(file):
    keys = {"name": "model", "probabilities_in": {"spam": "p of spam"}}
    file.put(keys)
    assert file.path.read_text().endswith('probabilities_in = { spam = "p of spam" }\n')


def test_line_ends_and_accents_survive(file):
    text = TEXT.replace("My", "Zoë's").replace("\n", "\r\n")
    file.path.write_bytes(text.encode("cp1252"))
    file.refresh()
    file.put(file.rules[0] | {"label": "ham"}, 0)
    assert file.path.read_bytes().decode() == text.replace('"spam"   #', '"ham"   #')


def test_classes_and_descriptions_are_edited_in_place(file):
    file.set_classes({"ham": "Chat", "spam": "Ads\nScams", "work": ""}, "work", "other")
    expected = (
        TEXT.replace('"spam"]  #', '"spam", "work"]  #')
        .replace('"text"\n', '"text"\notherwise = "work"\n')
        .replace("# short\n", '# short\nspam = ["Ads", "Scams"]\n')
    )
    assert file.path.read_text() == expected


def test_a_class_outlives_its_last_rule(tmp_path):
    rule = '[[rule]]\nname = "{0}"\nlabel = "{0}"\nwhen = "x > 1"\n'
    (tmp_path / "rules.toml").write_text(rule.format("a") + rule.format("b"))
    RulesFile(tmp_path / "rules.toml").delete(0)
    assert RulesFile(tmp_path / "rules.toml").classes == ["a", "b"]


def test_a_bad_rule_is_not_written(file):
    with pytest.raises(WeaklyError, match="not a class"):
        file.put({"name": "x", "label": "eggs", "keywords": ["x"]})
    assert file.path.read_text() == TEXT


def test_a_change_that_lands_at_the_last_moment_is_not_overwritten(file):
    file.path.write_text(TEXT + "# mine\n")
    with pytest.raises(WeaklyError, match="changed elsewhere"):
        file.delete(0)
    assert file.path.read_text() == TEXT + "# mine\n"
