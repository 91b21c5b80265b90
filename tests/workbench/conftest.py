import warnings

import pytest
from starlette.testclient import TestClient

from weakly import WeaklyError, WeaklyWarning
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


class TrainerOnDemand:
    """The real worker, in this process, and only when a test asks for a fit."""

    has_stopped = False

    def __init__(self, inputs, receive):
        self.worker, self.order = Worker(inputs, receive), Order(None)

    def ask(self, order):
        self.order = order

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
        app = application(self.session, "secret")
        self.client = TestClient(app, base_url="http://127.0.0.1:8000")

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
