"""A running workbench: the project, its votes, and what the fits in the background have found."""

import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from weakly.advice.suggest import rejections
from weakly.base.errors import WeaklyError, quietly
from weakly.features.screening import ROW_ID
from weakly.rules.kinds.choice import voter_type
from weakly.workbench.fitting import jobs
from weakly.workbench.fitting.consent import Consent
from weakly.workbench.fitting.jobs import Job, Order
from weakly.workbench.fitting.opinion import Opinion
from weakly.workbench.fitting.saving import Saving
from weakly.workbench.fitting.trainer import Trainer
from weakly.workbench.fitting.votes import LoneRule, VoteCache
from weakly.workbench.project.inputs import Inputs
from weakly.workbench.project.project import Project
from weakly.workbench.project.rules_file import Keys, is_enabled, teaches
from weakly.workbench.project.setup import usable_balance
from weakly.workbench.session import drafts
from weakly.workbench.session.queues import Queues
from weakly.workbench.session.snapshot import Snapshot

_SHARES_RIGHT = "accuracy", "exact match"


class Session:
    def __init__(self, inputs: Inputs) -> None:
        self.project = Project(inputs)
        self.vote_cache = VoteCache(self.project.rows.table, self.project.choices.embeddings)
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
        """The project as it is on disk. Afterwards, any change to it is passed on to be fitted.

        Every request waits for this, so nothing slow is done while it is held.
        """
        with self.lock:
            self.project.refresh()
            if (embeddings := self.project.choices.embeddings) != self.vote_cache.embeddings:
                self.vote_cache = VoteCache(self.project.rows.table, embeddings)
            yield self.project
            order = self.order()
            if order != self.trainer.order and self.trainer.has_stopped:
                self.restart_trainer()
            self.trainer.ask(order)

    @contextmanager
    def changing(self) -> Iterator[Project]:
        with self.held() as project, project.changing():
            yield project

    def save(self, order: Order, job: Job) -> None:
        def record(saved: dict[str, Any]) -> None:
            with self.lock, self.project.changing():
                self.project.notes.update(saved=saved)

        self.saving = Saving(self.project, order, job, record)

    def lone(self, keys: Keys) -> LoneRule:
        return LoneRule.of(keys, self.project.rules_file.document)

    @property
    def column(self) -> str | None:
        return self.project.rules_file.document.get("column")

    def needs_consent(self, keys: Keys) -> bool:
        would_call = is_enabled(keys) and voter_type(keys).makes_calls
        return would_call and self.consent.is_needed(self.lone(keys))

    def order(self) -> Order:
        project, choices, answers = self.project, self.project.choices, self.project.given("teach")
        rules = [k for k in project.rules_file.rules if is_enabled(k) and not self.needs_consent(k)]
        document = project.rules_file.document | {"rule": rules}
        has_lists, classes = project.has_lists(choices), project.classes
        labels_differ = len(set(map(classes.written, answers.values()))) > 1
        can_learn = teaches(document) or has_lists or choices.labels or labels_differ
        if not (project.is_set_up and can_learn):
            return Order(None)
        choices = replace(choices, positive=choices.positive if has_lists else None)
        choices = replace(choices, balance=usable_balance(classes, choices))
        job = Job(document if teaches(document) else None, classes, choices, answers)
        rejected = rejections.read(project.rejected_path) if self.wants_suggestions else None
        # A sample that lacks the rows of one class is no longer random.
        return Order(job, {} if project.strays["score"] else project.given("score"), rejected)

    @property
    def opinion(self) -> Opinion | None:
        return self.fitted.opinion if self.fitted and self.trainer.order.job else None

    def snapshot(self) -> Snapshot:
        project, rules = self.project, self.project.rules_file.rules
        voted_on = project.rules_file.text, self.vote_cache, self.vote_cache.slow_votes
        if voted_on != self._voted_on:
            self._votes = self.vote_cache.of_file(project.rules_file.document)
            self._markers = {
                keys["name"]: drafts.marker(quietly(self.lone(keys).rules), project.rows.table)
                for keys in filter(is_enabled, rules)  # one that is off may be unreadable
            }
            self._voted_on = voted_on
        ids = (name for name, why in project.skipped.items() if why == ROW_ID)
        return Snapshot(
            project.rows,
            project.classes,
            project.features,
            project.choices.id or next(ids, None),
            self._votes,
            self._markers,
            project.labels["teach"],
            project.y,
            self.opinion,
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
                    self.n_results += 1
                case jobs.SuggestedRules():
                    # The list then stays as it is, under the user's hands, until they ask again.
                    self.suggested = message
                    self.wants_suggestions &= message.job != self.trainer.order.job

    def _record(self, fitted: jobs.Fitted) -> None:
        if not fitted.scores:
            return
        right = next(each for each in fitted.figures if each["measure"] in _SHARES_RIGHT)
        point = {
            "recipe": f"{zlib.crc32(repr(fitted.job.recipe).encode()):08x}",
            "rules": len(fitted.job.rules),
            "labels": len(fitted.job.answers),
            "rows": fitted.scores["rows"],
            "accuracy": right["value"],
            "interval": right["interval"],
            "figures": fitted.figures,
        }
        # A point of the chart is not worth stopping for.
        with suppress(WeaklyError, OSError), self.project.changing():
            self.project.notes.record(point)
