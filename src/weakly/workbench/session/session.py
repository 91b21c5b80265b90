"""A running workbench: the project, its votes, and what the fits in the background have found."""

import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from weakly.advice.suggest import rejections
from weakly.base.errors import WeaklyError
from weakly.rules.kinds.choice import voter_type
from weakly.workbench.fitting import jobs
from weakly.workbench.fitting.consent import Consent
from weakly.workbench.fitting.jobs import Job, Order
from weakly.workbench.fitting.saving import Saving
from weakly.workbench.fitting.trainer import Trainer
from weakly.workbench.fitting.votes import LoneRule, VoteCache
from weakly.workbench.project.inputs import Inputs
from weakly.workbench.project.project import Project
from weakly.workbench.project.rules_file import Keys, is_enabled, teaches
from weakly.workbench.session import drafts
from weakly.workbench.session.queues import Queues
from weakly.workbench.session.snapshot import Snapshot


class Session:
    def __init__(self, inputs: Inputs) -> None:
        self.project = Project(inputs)
        self.vote_cache = VoteCache(self.project.rows.table, inputs.embedding_model)
        self.consent = Consent(self.project.rows.table, inputs.llm)
        self.queues, self.lock = Queues(self.project), threading.RLock()
        self.fitted: jobs.Fitted | None = None
        self.failed: jobs.Failed | None = None
        self.suggested: jobs.SuggestedRules | None = None
        self.saving: Saving | None = None
        self.wants_suggestions, self.n_results = False, 0
        self._voted_on: Any = None
        self._start_trainer()

    def _start_trainer(self) -> None:
        self.step, self.failed = "Starting", None
        inputs = replace(self.project.inputs, table=self.project.rows.table)
        self.trainer = Trainer(inputs, self._receive)

    def warm_up(self) -> None:
        """Prepare the text now, so that the first search need not."""
        for column in self.project.rows.text_columns()[:1]:
            for test in ({"keywords": ["weakly"]}, {"pattern": "weakly"}):
                keys = {"name": "warm-up", "label": 0, "column": column, **test}
                self.vote_cache.votes(LoneRule.of(keys, {"classes": [0, 1]}))

    def restart_trainer(self) -> None:
        self.trainer.close()
        self._start_trainer()

    def close(self) -> None:
        self.trainer.close()
        if self.saving:
            self.saving.stop()

    @contextmanager
    def held(self) -> Iterator[Project]:
        """The project as it is on disk. Afterwards, any change to it is passed on to be fitted."""
        with self.lock:
            self.project.refresh()
            yield self.project
            order = self.order()
            if order != self.trainer.order and self.trainer.has_stopped:
                self.restart_trainer()
            self.trainer.ask(order)

    def lone(self, keys: Keys) -> LoneRule:
        return LoneRule.of(keys, self.project.rules_file.document)

    @property
    def column(self) -> str | None:
        return self.project.rules_file.document.get("column")

    def needs_consent(self, keys: Keys) -> bool:
        would_call = voter_type(keys).makes_calls and is_enabled(keys)
        return would_call and self.consent.is_needed(self.lone(keys))

    def order(self) -> Order:
        project, notes = self.project, self.project.notes.values
        rules = [k for k in project.rules_file.rules if is_enabled(k) and not self.needs_consent(k)]
        document = project.rules_file.document | {"rule": rules}
        answers = project.given("teach")
        can_learn = teaches(document) or project.has_positives or len(set(answers.values())) > 1
        if not (project.is_set_up and can_learn):
            return Order(None)
        job = Job(
            document if teaches(document) else None,
            project.classes,
            notes["features"],
            notes["known"],
            notes["positive"] if project.has_positives else None,
            answers,
        )
        rejected = rejections.read(project.rejected_path) if self.wants_suggestions else None
        return Order(job, project.given("score"), rejected)

    def snapshot(self) -> Snapshot:
        project, rules = self.project, self.project.rules_file.rules
        voted_on = project.rules_file.text, self.vote_cache.slow_votes
        if voted_on != self._voted_on:
            self._votes = self.vote_cache.of_file(project.rules_file.document)
            self._markers = {
                keys["name"]: drafts.marker(self.lone(keys).rules(), project.rows.table)
                for keys in filter(is_enabled, rules)
            }
            self._voted_on = voted_on
        return Snapshot(
            project.rows,
            project.classes,
            project.features,
            self._votes,
            self._markers,
            project.labels["teach"],
            self.fitted.opinion if self.fitted and self.trainer.order.job else None,
        )

    def _receive(self, message: Any) -> None:
        if isinstance(message, str):
            self.step = message
            return
        with self.lock:
            match message:
                case jobs.Fitted():
                    self.fitted, self.failed, self.step = message, None, "Refitting"
                    self._record(message)
                    self.n_results += 1
                case jobs.SlowVotes():
                    self.vote_cache.slow_votes = message.votes
                    self.n_results += 1
                case jobs.Failed():
                    self.failed = message
                case jobs.RowsToLabel():
                    self.queues.offer(message)
                case jobs.SuggestedRules():
                    self.suggested = message

    def _record(self, fitted: jobs.Fitted) -> None:
        if scores := fitted.scores:
            point = {
                "recipe": f"{zlib.crc32(repr(fitted.job.recipe).encode()):08x}",
                "rules": len(fitted.job.rules),
                "labels": len(fitted.job.answers),
                "accuracy": scores["accuracy"],
                "interval": scores["accuracy_interval"],
                "rows": scores["rows"],
            }
            self.project.refresh()
            with suppress(WeaklyError):  # a point of the chart is not worth stopping for
                self.project.notes.record(point)
