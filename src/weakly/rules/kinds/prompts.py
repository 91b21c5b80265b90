"""Rules that ask a language model. Asking is a step of its own: voting only looks replies up."""

import hashlib
import json
import re
import sys
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, warn
from weakly.base.names import UNKNOWN
from weakly.base.storage import stored
from weakly.compute import progress
from weakly.compute.arrays import index_in
from weakly.compute.cache import Cache
from weakly.rules.cells import Frame, LazyColumn
from weakly.rules.llm.choices import YES_OR_NO, Choices
from weakly.rules.llm.client import Failure
from weakly.rules.llm.language_model import LanguageModel
from weakly.rules.llm.row_choice import RowPool, cell_hashes, cells_for_prompt
from weakly.rules.llm.server import Server
from weakly.rules.llm.subsets import Subsets
from weakly.rules.vote_column import VoteColumn
from weakly.rules.voter import LABEL_KEYS, Voter, text_at, vote_code
from weakly.tables import Block, Table, View

_SLOT = re.compile(r"\{\{|\}\}|\{([^{}\n]+)\}")
_MOST_SLOTS = 200
# By prompt, question and message: so that a refit makes no call, even with the disk cache off.
_received: WeakKeyDictionary["Prompt", dict[str, dict[str, bytes]]] = WeakKeyDictionary()


@stored("Answers", "model hashes probabilities left_rows_out")
@dataclass(frozen=True, eq=False)
class Replies:
    """What a model said to one prompt. A model file holds this, so advice needs no server."""

    model: str = ""  # a digest of its name
    hashes: NDArray = field(default_factory=lambda: np.empty(0, np.uint64))  # of rows; ascending
    probabilities: NDArray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    left_rows_out: bool = False  # whether the last table had more rows than were asked about

    def by_hash(self) -> dict[int, NDArray]:
        return dict(zip(self.hashes.tolist(), self.probabilities, strict=True))


class Plan(NamedTuple):
    known: dict[int, NDArray]  # replies, by the row's hash
    unasked: dict[str, list[int]]  # messages, with the hashes of their rows
    n_chosen: int
    left_rows_out: bool
    answered: str | None  # a message whose reply is known


class Prompt(Voter):
    keys = ("prompt", "column", *LABEL_KEYS)
    makes_calls = True

    def __init__(
        self, keys: Mapping[str, Any], classes: Sequence[Any], descriptions: Mapping[Any, list[str]]
    ) -> None:
        self.name, self.template = keys["name"], text_at(keys, "prompt")
        if not self.template.strip():
            raise WeaklyError("the prompt is blank.")
        slots = [slot.strip() for slot in _SLOT.findall(self.template) if slot]
        if len(slots) > _MOST_SLOTS:
            raise WeaklyError(f"the prompt has too many slots: the limit is {_MOST_SLOTS}.")
        self.slots = sorted(set(slots))
        self.appended = None  # the column that follows a prompt with no slot
        if not self.slots:
            if keys.get("column") is None:
                raise WeaklyError("the prompt needs a column's name in braces, such as {text}.")
            self.appended = text_at(keys, "column")
            self.slots = [self.appended]
        self.columns = dict.fromkeys(self.slots, "lenient")
        self.replies, self.is_prepared = Replies(), False
        self.original = self  # its copies, which hold the replies of one run each, keep this
        self.k = len(classes)
        self.choices: Choices | Subsets
        if keys.keys() & set(LABEL_KEYS):
            self.says, self.choices = [vote_code(keys, classes)], Choices(YES_OR_NO)
            self.instructions = "Answer with one word: yes or no."
        else:
            self.choices = Choices(list(map(str, classes)))
            self.listed = "".join(
                f"\n- {name}"
                + f": {'; '.join(descriptions.get(name, ()))}" * (name in descriptions)
                for name in classes
            )
            self.instructions = (
                f"Answer with the name of one of these classes, and nothing else.{self.listed}"
            )

    def as_multilabel(self) -> Self:
        other = super().as_multilabel()
        if not self.says:  # the question changes, so replies to the old one go
            other.replies, other.is_prepared = Replies(), False
            other.choices = choices = Subsets(self.choices.names)
            other.instructions = (
                "Answer with the names of all of these classes that apply, separated by commas, "
                f"and nothing else. If no class applies, answer: {choices.none}{self.listed}"
            )
        elif self.says[0] < self.k:  # a no votes against its class
            other.says = [self.says[0], self.k + self.says[0]]
        return other

    def message(self, cells: Sequence[str]) -> str:
        """The template, filled in one pass, so that braces in a cell stay as they are."""
        # Some servers take <|…|> within a message for the start of another.
        cell_of = {s: c.replace("<|", "< |") for s, c in zip(self.slots, cells, strict=True)}
        text = _SLOT.sub(lambda m: cell_of[m[1].strip()] if m[1] else m[0][0], self.template)
        return text if self.appended is None else f"{text}\n\n{cell_of[self.appended]}"

    def vote(self, frame: Frame) -> NDArray | VoteColumn:
        proba = self._looked_up(frame)
        if len(self.says) == 2:
            return VoteColumn.by_class(proba[:, :1], self.says[:1], self.k)
        if self.says:
            return self._graded(self.says[0], proba[:, 0])
        if self.multilabel or self._has_probabilities:
            return proba
        return np.where(np.isnan(proba[:, 0]), UNKNOWN, proba.argmax(axis=1))

    def noes(self, frame: Frame, code: int, among: NDArray) -> VoteColumn:
        """A vote of `code` on those rows of a mask on which the reply was no."""
        return self._graded(code, self._looked_up(frame)[:, 1] * among)

    def _graded(self, code: int, proba: NDArray) -> VoteColumn:
        column = VoteColumn.graded(code, 2 * proba - 1)
        return column if self._has_probabilities else column._replace(strengths=None)

    @property
    def _has_probabilities(self) -> bool:
        return bool(((self.replies.probabilities > 0) & (self.replies.probabilities < 1)).any())

    def _looked_up(self, frame: Frame) -> NDArray:
        """Rows × choices, NaN where there is no reply."""
        proba = np.full((frame.height, len(self.choices.names)), np.nan)
        if len(self.replies.hashes):
            hashes = cell_hashes(cells_for_prompt([_as_text(frame[slot]) for slot in self.slots]))
            at = index_in(hashes, self.replies.hashes)
            proba[at >= 0] = self.replies.probabilities[at[at >= 0]]
        return proba

    def with_replies(self, replies: Any, is_prepared: bool = False) -> Self:
        if not isinstance(replies, Replies) or (
            len(replies.hashes)
            and replies.probabilities.shape != (len(replies.hashes), len(self.choices.names))
        ):
            raise WeaklyError("its stored answers don't fit its prompt.")
        other = copy(self)
        other.replies, other.is_prepared = replies, is_prepared
        return other

    def plan(self, table: Table, view: View, llm: LanguageModel) -> Plan:
        """Choose the rows, and find the replies that are at hand. No call is made."""
        pool = table.blocks.sum(partial(_pool, view, llm.rows))
        chosen = pool.choose(llm.rows)
        is_same_model = llm.model is None or self.replies.model == _digest(llm.model)
        known = self.replies.by_hash() if is_same_model else {}
        unasked: dict[str, list[int]] = {}
        cells_of = dict(zip(cell_hashes(chosen).tolist(), chosen.iter_rows(), strict=True))
        for row, cells in cells_of.items():
            if row not in known:
                unasked.setdefault(self.message(cells), []).append(row)
        held = (self._cache(llm).get(unasked) if llm.model else {}) | self._received_from(llm)
        for message in held.keys() & unasked.keys():
            known |= dict.fromkeys(unasked.pop(message), np.frombuffer(held[message], "<f4"))
        answered = next((self.message(cells_of[row]) for row in cells_of if row in known), None)
        return Plan(known, unasked, len(chosen), len(chosen) < len(pool.rows), answered)

    def asked(self, plan: Plan, llm: LanguageModel) -> Self:
        """A copy with the replies to the plan's calls, which are made unless `llm` forbids it."""
        known = dict(plan.known)
        if plan.unasked and llm.ask != "never":
            self._ask(plan, llm, known)
        hashes = sorted(known)
        replies = Replies(
            _digest(llm.model) if llm.model else self.replies.model,
            np.array(hashes, np.uint64),
            np.array([known[row] for row in hashes], np.float32).reshape(
                -1, len(self.choices.names)
            ),
            plan.left_rows_out or (llm.ask == "never" and bool(plan.unasked)),
        )
        if n_invalid := int(np.isnan(replies.probabilities[:, 0]).sum()):
            wanted = (
                "yes or no" if self.says else "a list of classes" if self.multilabel else "a class"
            )
            warn(
                f"Rule {self.name!r}: {n_invalid:,} of {len(hashes):,} answers were not {wanted}, "
                "and abstain. If they are many, reword the prompt or use a larger model."
            )
        return self.with_replies(replies, is_prepared=True)

    def _ask(self, plan: Plan, llm: LanguageModel, known: dict[int, NDArray]) -> None:
        assert llm.url and llm.model
        server = Server(llm.url, llm.model, self.instructions, self.choices)
        cache, total, failures = self._cache(llm), len(plan.unasked), []
        progress.begin(f"Asking about {self.name!r}")
        for done, (message, reply) in enumerate(server.replies([*plan.unasked], plan.answered), 1):
            if isinstance(reply, Failure):
                failures.append(reply.reason)
            else:
                proba = self.choices.probabilities(reply).astype("<f4")
                self._received_from(llm)[message] = proba.tobytes()
                cache.put({message: proba.tobytes()})
                known |= dict.fromkeys(plan.unasked[message], proba)
            progress.report(done, total)
        if failures:
            warn(
                f"Rule {self.name!r}: {len(failures):,} of {total:,} calls failed, and their rows "
                f"abstain until the next run. At the first, it {failures[0]}"
            )

    def _received_from(self, llm: LanguageModel) -> dict[str, bytes]:
        return _received.setdefault(self.original, {}).setdefault(self._question(llm), {})

    def _cache(self, llm: LanguageModel) -> Cache:
        return Cache("prompts", self._question(llm))

    def _question(self, llm: LanguageModel) -> str:
        """All that settles a reply, besides the message."""
        return json.dumps([llm.model, self.instructions])


def announce(plans: Mapping[str, Plan], llm: LanguageModel) -> None:
    """Say how many calls are to come, or why they can't be made."""
    calls = sum(len(plan.unasked) for plan in plans.values())
    if not calls or llm.ask == "never":
        return
    if not (llm.url and llm.model):
        name = next(name for name, plan in plans.items() if plan.unasked)
        raise WeaklyError(
            f"Rule {name!r} needs a language model, for {len(plans[name].unasked):,} calls. Name "
            "its server and itself with --llm-url and --llm-model, or in Python with `llm_url` and "
            "`llm_model`."
        )
    cached = sum(plan.n_chosen for plan in plans.values()) - calls
    held = f" {cached:,} more answers are cached." if cached else ""
    print(f"Making {calls:,} call{'s' * (calls > 1)} to {llm.model!r}.{held}", file=sys.stderr)


def _pool(view: View, budget: int, block: Block) -> RowPool:
    return RowPool.of(
        cells_for_prompt([_as_text(LazyColumn(each)) for each in view(block.frame)]), budget
    )


def _as_text(cells: LazyColumn) -> pl.Series:
    """As a person would write them, and the same whichever type of their kind holds them."""
    values = cells.values
    if values.dtype == pl.Duration:
        return values.dt.to_string("polars")
    if values.dtype == pl.Datetime:
        return values.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    return cells.texts.str.strip_suffix(".0") if values.dtype.is_float() else cells.texts


def _digest(model: str) -> str:
    return hashlib.sha256(model.encode()).hexdigest()[:16]
