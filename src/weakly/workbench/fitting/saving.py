"""The model, its predictions and its report. They are made by the very commands that are shown."""

import json
import subprocess
import threading
from pathlib import Path
from typing import Any

from weakly.base.errors import WeaklyError
from weakly.rules.kinds.choice import voter_type
from weakly.tables import Table
from weakly.workbench.fitting.jobs import Job, Order
from weakly.workbench.fitting.trainer import PYTHON
from weakly.workbench.project.project import Project

_STEPS = ("Fitting", "Predicting", "Writing the report")


def commands(project: Project, job: Job) -> list[list[str]]:
    """The arguments of `weakly fit`, `predict` and `report`."""
    files, inputs = project.files, project.inputs
    data, model = _operand(inputs.table.name), _operand(files.model)
    options = job.options(inputs).items()
    fit = [word for name, value in options for word in _fit_flag(project, name, value)]
    sample = _flag("--sample", bool(project.given("score")) and files.sample)
    shared = inputs.flags
    asking = inputs.llm_flags if any(voter_type(keys).makes_calls for keys in job.rules) else ()
    return [
        ["fit", data, *fit, *shared, *asking, "-o", model],
        ["predict", model, data, *shared, "-o", _operand(files.predictions)],
        ["report", model, data, *sample, *shared, "-o", _operand(files.report)],
    ]


def _fit_flag(project: Project, name: str, value: Any) -> list[str]:
    """One of a job's options, as `weakly fit` takes it."""
    if value in (None, [], {}) or name == "embeddings":  # every command gets that one
        return []
    match name, value:
        case "rules" | "answers", _:
            value = project.files.rules if name == "rules" else project.files.labels
        case "fast", _:
            return ["--fast"] * value
        case "positives", Table():
            value = value.name
        case "positives", _:
            name = "known"
        case "features", _ if "," in "".join(value) or ",".join(value) in project.rows.kinds:
            return _flag("--features", *value)
        case _, list():
            value = ",".join(map(str, value))
    return _flag("--" + name.removesuffix("_column").replace("_", "-"), str(value))


def _operand(path: str | Path) -> str:
    return "./" * str(path).startswith("-") + str(path)


def _flag(name: str, *values: Any) -> list[str]:
    """Nothing for a value that is empty. One that starts with a dash must not pass for a flag."""
    texts = [str(value) for value in values if value]
    return [word for t in texts for word in ([f"{name}={t}"] if t.startswith("-") else [name, t])]


class Saving:
    """One run of the commands, in the background."""

    def __init__(self, order: Order, commands: list[list[str]], report: Path) -> None:
        self.order, self.step = order, _STEPS[0]
        self.error: str | None = None
        self.verdict: list[str] = []
        self.page: bytes | None = None
        self.process: subprocess.Popen[str] | None = None
        self.thread = threading.Thread(target=self._run, args=[commands, report], daemon=True)
        self.thread.start()

    def _run(self, commands: list[list[str]], report: Path) -> None:
        try:
            for self.step, arguments in zip(_STEPS, commands, strict=True):
                printed = self._printed_by(arguments)
            self.verdict, self.page = json.loads(printed)["verdict"], report.read_bytes()
        except (ValueError, OSError) as error:
            self.error = f"{self.step} failed: {error}"

    def _printed_by(self, arguments: list[str]) -> str:
        self.process = subprocess.Popen(
            [*PYTHON, "weakly", *arguments, "--json"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        printed, errors = self.process.communicate()
        if self.process.returncode:
            last = errors.strip().rpartition("\n")[2].removeprefix("error: ")
            raise WeaklyError(last or "it was stopped.")
        return printed

    def phase(self, now: Order) -> str:
        if self.thread.is_alive():
            return "working"
        if self.error:
            return "failed"
        return "saved" if (now.job, now.sample) == (self.order.job, self.order.sample) else "stale"

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
