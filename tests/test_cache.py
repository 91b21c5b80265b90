import json
import pwd
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import weakly as wk
from weakly.compute import cache
from weakly.compute.cache import Cache

pytestmark = pytest.mark.usefixtures("empty_cache")


class Upper:
    """A function to cache, which remembers what it was asked."""

    def __init__(self, fails_on=None):
        self.asked, self.fails_on = [], fails_on

    def __call__(self, texts):
        if self.fails_on in texts:
            raise KeyboardInterrupt
        self.asked += texts
        return [text.upper().encode() for text in texts]


def test_each_content_is_computed_once_for_each_model():
    upper = Upper()
    assert Cache("rules", "1").map(upper, ["a", "b", "a", ""], 2) == [b"A", b"B", b"A", b""]
    assert Cache("rules", "1").map(upper, ["c", "", "a"], 2) == [b"C", b"", b"A"]
    assert upper.asked == ["a", "b", "", "c"]
    assert Cache("rules", "2").get(["a"]) == Cache("prompts", "1").get(["a"]) == {}
    assert Cache("rules", "").get(["1a"]) == {}


def test_an_interrupted_run_resumes():
    texts, upper = list("abcdef"), Upper()
    with pytest.raises(KeyboardInterrupt):
        Cache("prompts", "m").map(Upper(fails_on="f"), texts, 2)
    Cache("prompts", "m").map(upper, texts, 2)
    assert upper.asked == ["e", "f"]


def test_processes_write_at_once_and_lose_nothing():
    script = """if True:
        import sys
        from weakly.compute.cache import Cache
        input()
        texts = [f"{who}{i}" for i in range(300) for who in (sys.argv[1], "both")]
        found = Cache("rules", "m").map(lambda some: [t.encode() * 50 for t in some], texts, 20)
        assert found == [t.encode() * 50 for t in texts]
    """
    command = [sys.executable, "-W", "error", "-c", script]
    children = [subprocess.Popen([*command, who], stdin=subprocess.PIPE) for who in "abc"]
    for child in children:
        child.stdin.write(b"\n")
        child.stdin.close()
    assert [child.wait() for child in children] == [0, 0, 0]
    assert cache.usage()[0]["entries"] == 1200


def test_the_oldest_of_the_largest_kind_make_room(monkeypatch, empty_cache):
    monkeypatch.setenv("WEAKLY_CACHE_MB", "1")
    answers, vectors = Cache("prompts", "m"), Cache("embeddings", "m")
    answers.put({"costly": b"yes"})
    texts = list(map(str, range(1500)))
    assert len(vectors.map(lambda some: [bytes(1536)] * len(some), texts, 250)) == 1500
    assert 800_000 < sum(file.stat().st_size for file in empty_cache.iterdir()) <= 1_000_000
    kept = vectors.get(texts)
    assert set(kept) == set(texts[-len(kept) :])
    assert answers.get(["costly"]) == {"costly": b"yes"}


def test_it_can_be_turned_off(monkeypatch, tmp_path, weakly):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WEAKLY_CACHE", "off")
    upper = Upper()
    for _ in range(2):
        assert Cache("rules", "m").map(upper, ["a"], 9) == [b"A"]
    assert upper.asked == ["a", "a"]
    assert "off" in weakly("cache").out
    assert not list(tmp_path.iterdir())


def test_a_damaged_cache_costs_a_warning_until_it_is_cleared(empty_cache, weakly):
    empty_cache.mkdir()
    (empty_cache / "rules.sqlite").write_text("no database" * 100)
    with pytest.warns(wk.WeaklyWarning, match="weakly cache --clear"):
        assert Cache("rules", "m").map(Upper(), ["a"], 9) == [b"A"]
    assert weakly("cache", "--clear").code == 0
    Cache("rules", "m").put({"a": b"A"})
    assert Cache("rules", "m").get(["a"]) == {"a": b"A"}


@pytest.mark.parametrize(
    "damaged",
    [
        "x'42' || substr(value, 2)",
        "substr(value, 2)",
        "NULL",
        "7",
        "(SELECT max(value) FROM results)",
    ],
)
def test_a_damaged_value_is_computed_anew(damaged, empty_cache):
    held, upper = Cache("rules", "m"), Upper()
    held.map(upper, ["a", "b"], 9)
    with closing(sqlite3.connect(empty_cache / "rules.sqlite")) as database, database:
        database.execute(f"UPDATE results SET value = CAST({damaged} AS BLOB) WHERE rowid = 1")
    with pytest.warns(wk.WeaklyWarning, match="damaged"):
        assert held.map(upper, ["a", "b"], 9) == [b"A", b"B"]
    assert held.map(upper, ["a", "b"], 9) == [b"A", b"B"]
    assert upper.asked == ["a", "b", "a"]


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_a_lock_is_waited_for_once(lock, empty_cache, monkeypatch):
    held, waits, connect = Cache("rules", "m"), [], sqlite3.connect
    held.put({"a": b"A"})

    def connect_at_once(path, wait, **more):
        waits.append(wait)
        return connect(path, 0, **more)

    with closing(connect(empty_cache / "rules.sqlite")) as other:
        other.execute(f"BEGIN {lock}")
        monkeypatch.setattr(sqlite3, "connect", connect_at_once)
        with pytest.warns(wk.WeaklyWarning, match="locked"):
            for _ in range(2):
                assert held.map(Upper(), list("bcd"), 1) == [b"B", b"C", b"D"]
    # The first read gets past a lock that is only on writing.
    assert sum(map(bool, waits)) == 1 + (lock == "IMMEDIATE")
    held.put({"b": b"B"})
    assert held.get(["b"]) == {"b": b"B"} and waits[-1] > 0


def test_a_user_with_no_home_folder_goes_without(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("WEAKLY_CACHE", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    with pytest.warns(wk.WeaklyWarning, match="no home folder.*WEAKLY_CACHE"):
        assert Cache("rules", "m").map(Upper(), ["a"], 9) == [b"A"]
    assert not list(tmp_path.iterdir())


def test_a_folder_that_cannot_be_made_costs_a_warning(empty_cache):
    empty_cache.write_text("a file")
    with pytest.warns(wk.WeaklyWarning, match="WEAKLY_CACHE"):
        assert Cache("rules", "m").map(Upper(), ["a"], 9) == [b"A"]


def test_the_command_shows_and_clears(weakly, empty_cache, monkeypatch):
    Cache("rules", "m").put({"a": b"1", "b": b"2"})
    Cache("prompts", "m").put({"a": b"1"})
    (empty_cache / "notes.txt").write_text("not ours")

    def entries(*arguments):
        shown = json.loads(weakly("cache", "--json", *arguments).out)
        return {each["kind"]: each["entries"] for each in shown["kinds"]}

    assert entries() == {"rules": 2, "prompts": 1}
    assert entries("--clear", "rules") == {"rules": 0, "prompts": 1}
    assert entries("--clear") == {"rules": 0, "prompts": 0}
    assert (empty_cache / "notes.txt").exists()
    monkeypatch.setenv("WEAKLY_CACHE_MB", "2GB")
    assert "whole number of megabytes" in weakly("cache").err
