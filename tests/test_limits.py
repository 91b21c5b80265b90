"""Input beyond a limit is refused, in a process whose memory and processor time are capped."""

import gzip
import json
import subprocess
import sys
import zipfile

import pytest

pytest.importorskip("resource")

SCRIPT = """
import json, pathlib, resource
import weakly as wk
from weakly.tables import open_table

wk.load, wk.Rules
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
opened = {".weakly": wk.load, ".xlsx": open_table, ".gz": open_table}
opened[".toml"] = lambda path: wk.Rules.from_toml(path).apply({"x": ["a" * 60 + "!"], "n": [1]})
messages = {}
for path in pathlib.Path().iterdir():
    try:
        opened[path.suffix](path)
    except wk.WeaklyError as error:
        messages[path.name] = str(error)
print(json.dumps(messages))
"""
HEAD = 'classes = [0, 1]\ncolumn = "x"\n'
RULE = HEAD + '[[rule]]\nname = "r"\nlabel = 1\n'
RULES = {
    "rules": (HEAD + "[[rule]]\n" * 20_001, "too many rules"),
    "classes": (RULE.replace("[0, 1]", str(list(range(10_001)))), "too many classes"),
    "long": (RULE + f"pattern = '{'a' * 20_001}'", "too many characters in a pattern"),
    "repeats": (RULE + "pattern = '((a{999}){999}){999}'", "repeats too much"),
    "slow_repeats": (RULE + "pattern = '(?=a)((a{999}){999}){999}'", "repeats too much"),
    "backtracking": (RULE + "pattern = '(?=a)(a|aa)+$'", "took over 2 seconds"),
    "groups": (RULE + f"pattern = '{'(' * 5000}a{')' * 5000}'", "deeply nested"),
    "brackets": (RULE + f"when = '{'(' * 5000}n > 1{')' * 5000}'", "too many levels"),
    "chain": (RULE + f"when = '{'n + ' * 20_000}n > 1'", "too many operators"),
    "arrays": (RULE + f"keywords = {'[' * 5000}{']' * 5000}", "nested too deeply"),
    "file": ("#" * (2**24 + 1), "too many bytes"),
}
# Each step of these uses the result so far twice or more.
DOUBLING = {
    "between": f"n{' BETWEEN 0 AND 1' * 200}",
    "divisors": f"{'n / (' * 49}n{')' * 49} = 1",
    "remainders": f"n{' % 7' * 490} = 1",
    "lists": f"n{f' IN ({str(list(range(50)))[1:-1]})' * 40}",
    "long_lists": f"n{f' IN ({str(list(range(51)))[1:-1]})' * 40}",
}


def messages_of(folder):
    run = subprocess.run([sys.executable, "-c", SCRIPT], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_conditions_that_would_double_at_each_step_take_little(tmp_path):
    for name, when in DOUBLING.items():
        (tmp_path / f"{name}.toml").write_text(f"{RULE}when = '{when}'")
    cases = '{when = "n > 1", label = 0}, {when = "TRUE", label = 1},' * 500
    (tmp_path / "cases.toml").write_text(f'{HEAD}[[rule]]\nname = "r"\ncases = [{cases}]')
    assert messages_of(tmp_path) == {}


def test_input_beyond_the_limits_is_refused(tmp_path):
    expected = {"nested.weakly": "damaged"}
    for name, (text, message) in RULES.items():
        (tmp_path / f"{name}.toml").write_text(text)
        expected[f"{name}.toml"] = message
    zeros = bytes(2**24)
    (tmp_path / "big.gz").write_bytes(gzip.compress(b"PAR1") + gzip.compress(zeros) * 65)
    with (
        zipfile.ZipFile(
            tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as zipped,
        zipped.open("model.json", "w") as member,
    ):
        member.writelines([zeros] * 65)
    (tmp_path / "big.weakly").hardlink_to(tmp_path / "big.xlsx")
    expected |= dict.fromkeys(["big.gz", "big.xlsx", "big.weakly"], "too many unpacked bytes")
    with zipfile.ZipFile(tmp_path / "nested.weakly", "w") as zipped:
        zipped.writestr("model.json", "[" * 100_000)

    messages = messages_of(tmp_path)
    assert {
        name: messages.get(name)
        for name in expected
        if expected[name] not in messages.get(name, "")
    } == {}


def test_a_long_list_of_columns_is_not_held_at_once():
    when = f"n IN ({'x, ' * 2000}coalesce({'-x, ' * 400}{'abs(x), ' * 2000}n))"  # 4 GB of cells
    script = SCRIPT.partition("opened")[0] + (
        f"rules = wk.Rules([dict(name='r', label=1, when={when!r})], [0, 1])\n"
        "print(rules.apply({'n': range(125_000), 'x': [-7.0] * 125_000}).covered.nonzero()[0])"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "[7]\n", run.stderr
