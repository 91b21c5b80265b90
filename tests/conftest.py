import os
import shutil
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import weakly as wk

ROOT = Path(__file__).parent.parent

# No test may reach Amazon, a cloud's metadata service or the user's own credentials.
for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
    del os.environ[name]
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return unless_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return unless_skipped_in_ci((yield))


def unless_skipped_in_ci(report):
    """CI provides all that tests need, so a skip there fails. scikit-learn's checks may skip."""
    is_excused = hasattr(report, "wasxfail") or "check_array_api" in report.nodeid
    if report.skipped and os.environ.get("CI") == "true" and not is_excused:
        report.outcome, report.longrepr = "failed", f"It would skip in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _temporary_cache(tmp_path_factory):
    """No test reads or fills the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WEAKLY_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("WEAKLY_CACHE_MB", raising=False)
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """The folder of a cache that no other test has used."""
    monkeypatch.setenv("WEAKLY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def embedder(_temporary_cache):
    """The real default model. Without it a test skips."""
    from weakly.embeddings import load_embedder

    try:
        return load_embedder()
    except wk.WeaklyError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def shared_data():
    """The benchmark data, which is not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the benchmark data is not beside the checkout")
    return folder


@pytest.fixture
def page():
    """A page in headless Chromium."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def weakly(capsys):
    """Run the command in this process, and give its exit code and what it printed."""
    from weakly.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop, warnings.catch_warnings(action="always"):
            main([str(each) for each in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=printed.out, err=printed.err)

    return run


@pytest.fixture(scope="session")
def cancer(examples):
    return pl.read_csv(examples / "breast_cancer.csv")


@pytest.fixture(scope="session")
def cancer_rules(examples):
    return wk.Rules.from_toml(examples / "breast_cancer.toml")


@pytest.fixture(scope="session")
def messages():
    """600 made-up messages. Each has a few words typical of its class among common ones."""
    random = np.random.default_rng(0)
    typical = {
        "spam": ["prize", "winner", "cash", "offer", "claim", "bonus", "urgent", "voucher"],
        "ham": ["lunch", "thanks", "meeting", "home", "dinner", "sorry", "tomorrow", "mum"],
    }
    common = [f"word{letter}{other}" for letter in "abcdef" for other in "abcdef"]
    truth = random.choice(["ham", "spam"], 600, p=[0.7, 0.3]).tolist()
    words = [[*random.choice(typical[each], 3), *random.choice(common, 5)] for each in truth]
    return pl.DataFrame({"text": [" ".join(random.permutation(w)) for w in words], "truth": truth})


@pytest.fixture(scope="session")
def message_rules():
    words = {"prize": "spam", "winner": "spam", "lunch": "ham", "thanks": "ham"}
    return wk.Rules(
        [wk.rule(name=word, label=label, keywords=[word]) for word, label in words.items()],
        column="text",
    )
