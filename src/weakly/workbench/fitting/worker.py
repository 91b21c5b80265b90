"""The process that fits. It is apart from the server, which so never waits for Python's lock.

Pickles pass over its standard streams: the table and then orders in, and results out.
"""

import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np

from weakly.advice.data import EvaluationData
from weakly.advice.evaluate.evaluation import evaluation
from weakly.advice.suggest.rows import doubt, rows_to_label
from weakly.advice.suggest.rules import rules_to_add
from weakly.base.errors import WeaklyError, WeaklyWarning, first_line
from weakly.base.wording import of_teacher
from weakly.classifier import WeakClassifier
from weakly.compute import progress
from weakly.embeddings import load_embedder
from weakly.rules import PreparedTable, Rules
from weakly.workbench.fitting import jobs
from weakly.workbench.fitting.jobs import Job, Order
from weakly.workbench.fitting.votes import LoneRule, is_slow
from weakly.workbench.project.inputs import Inputs

_ROWS_TO_LABEL, _LABELS_A_BATCH, _SUGGESTIONS = 30, 10, 6
_DRAFT_ROWS = 1000  # embedded for a first model of a large table


class Superseded(BaseException):
    """The rules have changed, so the work under way is of no use, and may be spending calls."""


class Worker:
    def __init__(self, inputs: Inputs, send: Callable[[Any], None]) -> None:
        self.inputs, self.table, self.send = inputs, inputs.table, send
        self.rules: Rules | None = None
        self.job: Job | None = None  # of the model
        self.queued_at: tuple[Job, int] | None = None
        self.opinion: jobs.Opinion | None = None
        self.document: dict[str, Any] | None = None  # of those rules
        self.replies: dict[LoneRule, Any] = {}  # to prompts, in case the disk cache is off
        self.unsent: dict[str, LoneRule] = {}  # the rules whose votes the server lacks
        self.has_embedded = False  # a large table's sample, which the cache then holds

    def handle(self, order: Order, job: Job) -> None:
        """Do what is not yet done, the most wanted first."""
        if job != self.job:
            self.job = None
            self._take_rules(job.document)
            if job.is_fast(self.inputs) and not self.has_embedded:
                draft = self._fit(job, sample_size=_DRAFT_ROWS)
                self.send(jobs.Fitted(job, {}, draft, None, [], is_draft=True))
            self._send_slow_votes()
            self.opinion = self._fit(job)
            self.has_embedded |= job.is_fast(self.inputs)
            self.data = EvaluationData(self.model, self.table, self._column_of(job.answers))
            self.job = job
            self.scored: dict[int, str] | None = None
            self.suggested: list[str] | None = None
        if order.sample != self.scored:
            self._score(job, order.sample)
            self.scored = order.sample
        if order.rejected not in (None, self.suggested):
            self._suggest(job, order.rejected or [])
            self.suggested = order.rejected
        stage = job.recipe, len(job.answers) // _LABELS_A_BATCH
        if stage != self.queued_at:  # this takes as long as a fit, so not after every label
            with suppress(WeaklyError):  # no row is left
                rows = rows_to_label(self.data, _ROWS_TO_LABEL)["rows"]
                self.send(jobs.RowsToLabel(job, {each["index"]: each["reason"] for each in rows}))
            self.queued_at = stage

    def _take_rules(self, document: dict[str, Any] | None) -> None:
        """Make the prompts' calls, once."""
        if document == self.document:
            return
        rules, slow = None, {}
        if document:
            slow = {k["name"]: LoneRule.of(k, document) for k in document["rule"] if is_slow(k)}
            held = {name: self.replies[lone] for name, lone in slow.items() if lone in self.replies}
            rules = Rules.from_document(document, held)
            rules.llm = self.inputs.llm
            if slow:
                named = self.inputs.embedding_model
                rules = rules.using(load_embedder(named) if named else None).for_run(self.table)
                self.replies |= {slow[name]: each for name, each in rules.replies.items()}
            rules.llm = replace(rules.llm, ask="never")
        self.rules, self.document, self.unsent = rules, document, slow

    def _send_slow_votes(self) -> None:
        """Those that the server can't wait for."""
        if self.rules and self.unsent:
            votes = PreparedTable(self.table).apply(self.rules)
            self.send(jobs.SlowVotes({lone: votes.of_rule(n) for n, lone in self.unsent.items()}))
        self.unsent = {}

    def _fit(self, job: Job, **others: Any) -> jobs.Opinion:
        progress.begin("Fitting")
        # No warm start: it saves under half the time, and its figures would not be the command's.
        options, model = job.options(self.inputs) | {"rules": self.rules}, WeakClassifier()
        settings = {name: options.pop(name) for name in options.keys() & model.get_params()}
        self.model = model.set_params(**settings, **others).fit(self.table, **options)
        progress.begin("Predicting")
        proba, decision = model.predict_proba(self.table), model.predictor_.decision
        summary, classes = model.fit_summary_, [str(each) for each in model.classes_.tolist()]
        last = self.opinion
        return jobs.Opinion(
            classes,
            decision(proba),
            decision.confidence(proba),
            doubt(proba * decision.weights),
            last.predicted if last and last.classes == classes else None,
            summary.known.places,
            summary.ranking,
            summary.shares,
            summary.warnings,
            [*of_teacher(model.summary())],
        )

    def _score(self, job: Job, sample: dict[int, str]) -> None:
        assert self.opinion
        scores, verdict = None, []
        if sample or self.model.fit_summary_.estimates:
            y = self._column_of(sample)
            result = evaluation(EvaluationData(self.model, self.table, y))
            scores, verdict = result["scores"], result["verdict"]
        self.send(jobs.Fitted(job, sample, self.opinion, scores and dict(scores), verdict))

    def _suggest(self, job: Job, rejected: list[str]) -> None:
        try:
            rules = rules_to_add(self.data, _SUGGESTIONS, rejected=rejected)["rules"]
            self.send(jobs.SuggestedRules(job, rejected, rules))
        except WeaklyError as error:
            self.send(jobs.SuggestedRules(job, rejected, [], str(error)))

    def _column_of(self, labels: dict[int, str]) -> list[Any] | None:
        column = np.full(self.table.height, None)
        column[list(labels)] = list(labels.values())
        return column.tolist() if labels else None


class Inbox:
    """Holds only the latest order."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.latest, self.arrived = Order(None), threading.Event()
        threading.Thread(target=self._read, args=[stream], daemon=True).start()

    def _read(self, stream: IO[bytes]) -> None:
        try:
            while True:
                self.latest = pickle.load(stream)
                self.arrived.set()
        finally:
            os._exit(0)  # the server has gone, however it ended


def main() -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing that a library prints gets among the results
    if hasattr(os, "nice"):
        os.nice(3)  # where cores are few, the page comes first
    warnings.simplefilter("ignore", WeaklyWarning)  # the page shows them

    def send(message: Any) -> None:
        pickle.dump(message, results)
        results.flush()

    def watch(step: str, done: int, total: int) -> None:
        wanted = inbox.latest.job
        if wanted is None or (order.job and wanted.recipe != order.job.recipe):
            raise Superseded
        send(f"{step} ({done:,} of {total:,})" if total else step)

    worker, inbox = Worker(pickle.load(sys.stdin.buffer), send), Inbox(sys.stdin.buffer)
    while inbox.arrived.wait():
        inbox.arrived.clear()
        order = inbox.latest
        try:
            with suppress(Superseded), progress.watched_by(watch):
                if order.job:
                    worker.handle(order, order.job)
        except WeaklyError as error:
            send(jobs.Failed(order, first_line(error)))
        except Exception as error:  # the page says so, and the next change is tried afresh
            sys.excepthook(type(error), error, error.__traceback__)
            send(jobs.Failed(order, f"{type(error).__name__}: {first_line(error)}"))


if __name__ == "__main__":
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):  # the server has gone
        main()
