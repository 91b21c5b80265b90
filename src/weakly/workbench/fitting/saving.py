"""Saving runs the commands that the page shows, on a copy of the work as it was at the click."""

import hashlib
import json
import shutil
import subprocess
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from weakly.base.disk import replacing, staging
from weakly.base.errors import WeaklyError
from weakly.workbench.fitting.commands import commands
from weakly.workbench.fitting.jobs import Job, Order
from weakly.workbench.fitting.trainer import PYTHON
from weakly.workbench.project.files import Files, stamps
from weakly.workbench.project.project import Project

_STEPS = ("Fitting", "Predicting", "Writing the report")


def fingerprint(project: Project, order: Order) -> str:
    """Of all that the saved files depend on. It outlasts a restart."""
    job, places = order.job, project.rows.places
    labels = [
        sorted((int(places[row]), label) for row, label in each.items())
        for each in (job.answers if job else {}, order.sample)
    ]
    work = job and job.recipe, labels, project.input_stamps, list(project.inputs.flags)
    return hashlib.sha256(repr(work).encode()).hexdigest()


def standing(project: Project, order: Order) -> str:
    """Whether the files on disk are "saved" from the work as it is, "stale" or "unsaved"."""
    saved, found = project.notes.saved, stamps(project.files.results)
    if saved and (saved["work"], saved["files"]) == (fingerprint(project, order), found):
        return "saved"
    return "stale" if any(found) else "unsaved"


class Saving:
    """One run in the background. `record` gets what to remember of it, if it succeeds."""

    def __init__(
        self, project: Project, order: Order, job: Job, record: Callable[[dict[str, Any]], None]
    ) -> None:
        self.files, self.work, self.record = project.files, fingerprint(project, order), record
        self.step = _STEPS[0]
        self.error: str | None = None
        self.process: subprocess.Popen[str] | None = None
        with ExitStack() as cleanup:
            self.folder = cleanup.enter_context(staging(self.files.rules))
            self.copies = Files(*(self.folder / path.name for path in vars(self.files).values()))
            for file in filter(lambda f: f.content, [project.rules_file, *project.sheets.values()]):
                (self.folder / file.path.name).write_bytes(file.content or b"")
            arguments = [commands(project, job, self.copies), cleanup.pop_all()]
        self.thread = threading.Thread(target=self._run, args=arguments, daemon=True)
        self.thread.start()

    def _run(self, commands: list[list[str]], cleanup: ExitStack) -> None:
        """The old results stay until all three new ones are whole."""
        try:
            with cleanup:
                for self.step, arguments in zip(_STEPS, commands, strict=True):
                    printed = self._printed_by(arguments)
                self.step = "Writing the files"
                for made, path in zip(self.copies.results, self.files.results, strict=True):
                    with replacing(path) as draft:
                        shutil.move(made, draft)
            verdict, written = json.loads(printed)["verdict"], stamps(self.files.results)
            self.record({"work": self.work, "files": written, "verdict": verdict})
        except (ValueError, OSError) as error:
            cause = str(error).replace(str(self.folder), str(self.files.rules.parent))
            self.error = f"{self.step} failed: {cause}"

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

    def stop(self) -> None:
        while self.thread.is_alive():  # so that its folder is cleared away
            if self.process:
                self.process.terminate()
            self.thread.join(0.1)
