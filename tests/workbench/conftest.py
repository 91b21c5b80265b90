import pickle
import threading
import warnings

import pytest
import uvicorn
from starlette.testclient import TestClient

from weakly import WeaklyError, WeaklyWarning
from weakly.pages import serving
from weakly.tables import open_table
from weakly.workbench.fitting.jobs import Failed, Order
from weakly.workbench.fitting.worker import Worker
from weakly.workbench.project.inputs import Inputs
from weakly.workbench.server.app import application
from weakly.workbench.session import session

RULES = """\
classes = ["ham", "spam"]
column = "text"

[[rule]]
name = "prize"
label = "spam"
keywords = ["prize"]

[[rule]]
name = "lunch"
label = "ham"
keywords = ["lunch"]
"""

# Holds back the replies to some requests until the test releases them, and delays all others.
SLOW_REPLIES = """
const direct = fetch;
let waiting = [];
window.held = [];
window.release = () => {
  window.held = [];
  for (const go of waiting.splice(0)) go();
};
window.fetch = async (url, options) => {
  const reply = await direct(url, options);
  if (held.includes(url.replace("api/", ""))) await new Promise((go) => waiting.push(go));
  await new Promise((go) => setTimeout(go, 80));
  return reply;
};
"""


def piped(message):
    return pickle.loads(pickle.dumps(message))


class TrainerOnDemand:
    """The real worker, in this process, and only when a test asks for a fit."""

    has_stopped = False

    def __init__(self, inputs, receive):
        self.worker, self.order = Worker(inputs, lambda each: receive(piped(each))), Order(None)

    def ask(self, order):
        self.order = piped(order)

    def run(self):
        try:
            with warnings.catch_warnings(action="ignore", category=WeaklyWarning):  # as it does
                self.worker.handle(self.order, self.order.job)
        except WeaklyError as error:
            self.worker.send(Failed(self.order, str(error)))


class Tab:
    """Asks the server what the page would."""

    def __init__(self, inputs):
        self.session = session.Session(inputs)
        self.app = application(self.session, "secret")
        self.client = TestClient(self.app, base_url="http://127.0.0.1:8000")

    def __call__(self, action, **arguments):
        response = self.client.post(f"/secret/api/{action}", json=arguments)
        if response.status_code != 200:
            raise WeaklyError(response.json()["error"])
        return response.json()

    def fit(self):
        self("state")
        self.session.trainer.run()
        return self("state")

    def label(self, queue, truth, n):
        """Answer the queue's next `n` rows, and give their numbers."""
        card, rows = self("next_row", queue=queue), []
        while card["row"] and len(rows) < n:
            rows.append(card["row"]["number"] - 1)
            card = self(
                "label", queue=queue, row=card["row"]["row"], label=truth[rows[-1]], was=None
            )
        return rows

    def set_up(self, **changes):
        """Apply Setup, with these changes to what it shows."""
        was = self("state")["settings"]
        self("set_up", **was | changes, was=was)

    def save(self):
        self("save")
        self.session.saving.thread.join()
        return self("state")["save"]

    def rule(self, name):
        return next(each for each in self("state")["rules"] if each["name"] == name)


@pytest.fixture
def folder(tmp_path, monkeypatch, messages):
    """The current folder, with data.csv and its rules."""
    monkeypatch.chdir(tmp_path)
    messages.select("text").write_csv("data.csv")
    (tmp_path / "data.rules.toml").write_text(RULES)
    return tmp_path


@pytest.fixture
def start(folder, monkeypatch):
    monkeypatch.setattr(session, "Trainer", TrainerOnDemand)
    return lambda data="data.csv", **inputs: Tab(Inputs(open_table(data), **inputs))


@pytest.fixture
def truth(messages):
    return messages["truth"].to_list()


@pytest.fixture
def visit(page):
    """Opens a tab's workbench in the browser, with slow replies. `page.hold` stops some of them."""
    from playwright.sync_api import expect

    servers, errors = [], []
    expect.set_options(timeout=60_000)
    page.add_init_script(SLOW_REPLIES)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: dialog.accept())
    page.hold = lambda *actions: page.evaluate("(all) => { window.held = all }", actions)
    page.release = lambda: page.evaluate("release()")

    def visit(tab, where=""):
        listener = serving.listen(0)
        server = uvicorn.Server(uvicorn.Config(tab.app, log_level="warning", lifespan="off"))
        servers.append((server, threading.Thread(target=server.run, args=[[listener]])))
        servers[-1][1].start()
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/secret/#{where}")
        return page

    with warnings.catch_warnings(action="ignore", category=WeaklyWarning):  # as the server does
        yield visit
        page.close()
        for server, thread in servers:
            server.should_exit = True
            thread.join()
    assert errors == []
