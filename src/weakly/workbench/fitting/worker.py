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

from weakly.advice.evaluate.evaluation import evaluation
from weakly.advice.evaluate.leading import figures_by_class, leading_figures
from weakly.advice.multilabel import evaluation as multilabel
from weakly.advice.multilabel.data import MultiLabelData, data_for
from weakly.advice.suggest.rows import rows_to_label
from weakly.advice.suggest.rules import rules_to_add
from weakly.base.errors import WeaklyError, WeaklyWarning, first_line
from weakly.classifier import WeakClassifier
from weakly.compute import progress
from weakly.embeddings import load_embedder
from weakly.labels import LabelModel
from weakly.multilabel import WeakMultiLabelClassifier
from weakly.rules import PreparedTable, Rules
from weakly.tables import Table
from weakly.workbench.fitting import jobs
from weakly.workbench.fitting.jobs import Job, Order
from weakly.workbench.fitting.opinion import Opinion
from weakly.workbench.fitting.votes import LoneRule, is_slow
from weakly.workbench.project.classes import Label
from weakly.workbench.project.inputs import Inputs

_ROWS_TO_LABEL, _LABELS_A_BATCH, _SUGGESTIONS = 40, 10, 6  # some rows turn out to be for scoring
_DRAFT_ROWS = 1000  # embedded for a first model of a large table


class Worker:
    def __init__(self, inputs: Inputs, send: Callable[[Any], None]) -> None:
        self.inputs, self.table, self.send = inputs, inputs.table, send
        self.rules: Rules | None = None
        self.rules_from: Any = None
        self.job: Job | None = None  # of the model
        self.queued_at: tuple[Job, int] | None = None
        self.opinion: Opinion | None = None
        self.replies: dict[LoneRule, Any] = {}  # to prompts, in case the disk cache is off
        self.unsent: dict[str, LoneRule] = {}  # the rules whose votes the server lacks
        self.has_embedded = False  # a large table's sample, which the cache then holds

    def handle(self, order: Order, job: Job) -> None:
        """Do what is not yet done, the most wanted first."""
        if job != self.job:
            self.job = None
            self._take_rules(job.document, job.choices.embeddings)
            if job.is_fast(self.inputs) and not self.has_embedded:
                draft = self._fit(job, sample_size=_DRAFT_ROWS)
                self.send(jobs.Fitted(job, {}, draft, is_draft=True))
            self._send_slow_votes()
            self.opinion = self._fit(job)
            self.has_embedded |= job.is_fast(self.inputs)
            self.data = data_for(self.model, self.table, self._column_of(job, job.answers))
            self.job = job
            self.scored: dict[int, Label] | None = None
        if order.sample != self.scored:
            self._score(job, order.sample)
            self.scored = order.sample
        if order.rejected is not None:
            self._suggest(job, order.rejected)
        stage = job.recipe, len(job.answers) // _LABELS_A_BATCH
        if stage != self.queued_at:  # this takes as long as a fit, so not after every label
            with suppress(WeaklyError):  # no row is left
                rows = rows_to_label(self.data, _ROWS_TO_LABEL)["rows"]
                self.send(jobs.RowsToLabel(job, {each["index"]: each["reason"] for each in rows}))
            self.queued_at = stage

    def _take_rules(self, document: dict[str, Any] | None, embeddings: Any) -> None:
        """Make the prompts' calls, once."""
        if (document, embeddings) == self.rules_from:
            return
        rules, slow = None, {}
        if document:
            lones = {keys["name"]: LoneRule.of(keys, document) for keys in document["rule"]}
            slow = {name: lone for name, lone in lones.items() if is_slow(lone)}
            held = {name: self.replies[lone] for name, lone in slow.items() if lone in self.replies}
            rules = Rules.from_document(document, held)
            rules.llm = self.inputs.llm
            if slow:
                embedder = load_embedder(embeddings) if embeddings else None
                rules = rules.using(embedder).for_run(self.table)
                self.replies |= {slow[name]: each for name, each in rules.replies.items()}
            rules.llm = replace(rules.llm, ask="never")
        self.rules, self.rules_from, self.unsent = rules, (document, embeddings), slow

    def _send_slow_votes(self) -> None:
        """Those that the server can't wait for."""
        if self.rules and self.unsent:
            progress.begin("Applying rules")
            votes = PreparedTable(self.table).apply(self.rules)
            self.send(jobs.SlowVotes({lone: votes.of_rule(n) for n, lone in self.unsent.items()}))
        self.unsent = {}

    def _fit(self, job: Job, **others: Any) -> Opinion:
        progress.begin("Fitting")
        # No warm start: it saves under half the time, and its figures would not be the command's.
        self.model = _fitted(self.table, job.options(self.inputs) | {"rules": self.rules} | others)
        progress.begin("Predicting")
        return Opinion.of(self.model, self.table, job.choices.weight).after(self.opinion)

    def _score(self, job: Job, sample: dict[int, Label]) -> None:
        assert self.opinion
        summary, fitted = self.opinion.summary, jobs.Fitted(job, sample, self.opinion)
        if sample or summary["known_positives"] or summary.get("time"):
            data = data_for(self.model, self.table, self._column_of(job, sample))
            result: Any = (
                multilabel.evaluation(data)
                if isinstance(data, MultiLabelData)
                else evaluation(data)
            )
            fitted = replace(fitted, verdict=result["verdict"])
            if scores := result["scores"]:
                figures, by_class = leading_figures(scores), figures_by_class(scores)
                fitted = replace(fitted, scores=scores, figures=figures, by_class=by_class)
        self.send(fitted)

    def _suggest(self, job: Job, rejected: list[str]) -> None:
        try:
            rules = rules_to_add(self.data, _SUGGESTIONS, rejected=rejected)["rules"]
            self.send(jobs.SuggestedRules(job, rules))
        except WeaklyError as error:
            self.send(jobs.SuggestedRules(job, [], str(error)))

    def _column_of(self, job: Job, labels: dict[int, Label]) -> list[Any] | None:
        """As a command would read them from their sheet."""
        cells = {row: job.classes.written(each) for row, each in labels.items()}
        return list(map(cells.get, range(self.table.height))) if labels else None


def _fitted(table: Table, options: dict[str, Any]) -> WeakClassifier | WeakMultiLabelClassifier:
    given = {name: each for name, each in options.items() if each is not None}
    model: Any
    if given.pop("multilabel"):
        model = WeakMultiLabelClassifier()
        if (name := given.pop("pos_label", None)) is not None:
            given |= {key: {name: given[key]} for key in given.keys() & {"positives", "negatives"}}
    else:
        model = WeakClassifier()
        if balance := given.pop("class_balance", None):
            given["label_model"] = LabelModel(class_balance=balance)
    settings = {name: given.pop(name) for name in given.keys() & model.get_params()}
    return model.set_params(**settings).fit(table, **given)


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

    def is_superseded() -> bool:
        """Once the rules have changed, the work is of no use, and may be spending calls."""
        if inbox.latest is order:
            return False
        wanted = inbox.latest.job
        return wanted is None or bool(order.job and wanted.recipe != order.job.recipe)

    def watch(step: str, done: int, total: int) -> None:
        send(f"{step} ({done:,} of {total:,})" if total else step)

    worker, inbox = Worker(pickle.load(sys.stdin.buffer), send), Inbox(sys.stdin.buffer)
    while inbox.arrived.wait():
        inbox.arrived.clear()
        order = inbox.latest
        try:
            with progress.stopped_when(is_superseded), progress.watched_by(watch):
                if order.job:
                    worker.handle(order, order.job)
        except progress.Stopped:
            continue
        except WeaklyError as error:
            send(jobs.Failed(order, first_line(error)))
        except Exception as error:  # the page says so, and the next change is tried afresh
            sys.excepthook(type(error), error, error.__traceback__)
            send(jobs.Failed(order, f"{type(error).__name__}: {first_line(error)}"))


if __name__ == "__main__":
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):  # the server has gone
        main()
