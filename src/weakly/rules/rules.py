"""A named set of rules, and how it votes on a table."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from weakly.base import limits
from weakly.base.disk import StrPath
from weakly.base.errors import WeaklyError, nearest, quoted, warn
from weakly.base.names import class_code
from weakly.embeddings import Embedder
from weakly.pages import notebook
from weakly.rules import files
from weakly.rules.cells import Cells
from weakly.rules.classes import checked_classes, checked_descriptions, default_class, named_classes
from weakly.rules.definition import Rule, as_rule
from weakly.rules.kinds import prompts
from weakly.rules.kinds.choice import voter_of
from weakly.rules.kinds.prompts import Prompt
from weakly.rules.kinds.similarity import SimilarTo
from weakly.rules.llm.language_model import LanguageModel
from weakly.rules.python.coded import Coded
from weakly.rules.reader import VoteReader, blaming
from weakly.rules.voter import Voter, check_keys, merged
from weakly.tables import Table, open_table
from weakly.tables.types.view import View
from weakly.votes import Votes
from weakly.votes.evidence import stack


class Rules:
    """Named rules, each of which votes on a row or abstains, and descriptions of the classes.

    Parameters
    ----------
    rules : iterable
        Results of `weakly.rule`, dicts with the keys of a [[rule]] table, Polars expressions,
        functions of a row, or Snorkel's labeling functions. It may be empty, given `descriptions`.
    classes : sequence, optional
        By default, those that the rules and descriptions name.
    column : str, optional
        The text that rules search, unless they name their own.
    otherwise : optional
        The class of rows that no rule covers and no description fits.
    descriptions : mapping, optional
        For each class, a text or several that say what it is about.
    llm_url, llm_model : str, optional
        The OpenAI-compatible server and the model that answer prompts. The key is read from
        OPENAI_API_KEY.
    llm_rows : int, default 500
        The most rows that each prompt asks about.
    """

    def __init__(
        self,
        rules: Iterable[Any] = (),
        classes: Sequence[Any] | None = None,
        *,
        column: str | None = None,
        otherwise: Any = None,
        descriptions: Mapping[Any, str | Sequence[str]] | None = None,
        llm_url: str | None = None,
        llm_model: str | None = None,
        llm_rows: int | None = None,
    ) -> None:
        written = [as_rule(each) for each in rules]
        limits.check("rules", len(written))
        _check_names(written)
        self.definitions = [each for each in written if each.keys.get("enabled") is not False]
        self.names: list[str] = [each.name for each in self.definitions]
        described = {} if descriptions is None else descriptions
        if not isinstance(described, Mapping):
            raise WeaklyError('`descriptions` maps each class to text, as in spam = "Adverts".')
        if not self.definitions and not described:
            raise WeaklyError(
                "Every rule has `enabled = false`, and there are no descriptions."
                if written
                else "There are no rules or descriptions. In a TOML file, each rule starts with "
                "[[rule]], and descriptions with [descriptions]."
            )
        if classes is None:
            classes = named_classes(written, described, otherwise)
        self.classes = checked_classes(classes)
        with blaming("`descriptions`"):
            self.descriptions = checked_descriptions(described, self.classes)
        self.column, self.otherwise = column, otherwise
        if otherwise is not None:
            with blaming("`otherwise`"):
                self.otherwise = self.classes[class_code(otherwise, self.classes)]
        self.llm = LanguageModel.current(llm_url, llm_model, llm_rows)
        self.voters: dict[str, Voter] = {}
        for each in self.definitions:
            with blaming(f"Rule {each.name!r}"):
                self.voters[each.name] = voter_of(each, self.classes, column, self.descriptions)

    @classmethod
    def from_toml(
        cls,
        path: StrPath,
        *,
        llm_url: str | None = None,
        llm_model: str | None = None,
        llm_rows: int | None = None,
    ) -> Self:
        """Read a rules file. It can't name a language model: those arguments are as for `Rules`."""
        llm: dict[str, Any] = {"llm_url": llm_url, "llm_model": llm_model, "llm_rows": llm_rows}
        with blaming(str(path)):
            return cls.from_document(files.toml_document(path), **llm)

    @classmethod
    def from_document(
        cls, document: Mapping[str, Any], answers: Mapping[str, Any] | None = None, **llm: Any
    ) -> Self:
        """From a TOML file's data, and the `answers` that a model file holds."""
        check_keys(document, ("classes", "column", "otherwise", "descriptions", "rule"))
        tables = document.get("rule", [])
        if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
            raise WeaklyError("each rule starts with [[rule]], in double brackets.")
        shared = {key: document.get(key) for key in ("column", "otherwise", "descriptions")}
        rules = cls(tables, document.get("classes"), **shared, **llm)
        for name, given in (answers or {}).items():
            rules._prompts[name].restore(given)
        return rules

    def to_document(self) -> dict[str, Any] | None:
        """As a TOML file would hold them, or None if some are written in Python."""
        if any(each.code is not None for each in self.definitions):
            return None
        shared = {"classes": self.classes, "column": self.column, "otherwise": self.otherwise}
        described = {"descriptions": self.descriptions} if self.descriptions else {}
        return shared | described | {"rule": [dict(each.keys) for each in self.definitions]}

    def __len__(self) -> int:
        return len(self.names)

    def _repr_html_(self) -> str:
        definitions = {
            rule.name: [f"{key} = {value!r}" for key, value in rule.keys.items() if key != "name"]
            + ["written in Python"] * (rule.code is not None)
            for rule in self.definitions
        }
        return notebook.of_rules(self.classes, definitions)

    def __repr__(self) -> str:
        return f"Rules([{quoted(self.names)}], classes={self.classes})"

    def __sklearn_clone__(self) -> Self:
        return self  # so that clones share the votes and answers that it remembers

    @property
    def columns(self) -> dict[str, str]:
        """Those that the rules are known to read, as `Table.view` wants them."""
        return merged([voter.columns or {} for voter in self.voters.values()])

    @property
    def vote_columns(self) -> list[str]:
        """Those that hold votes or probabilities, and so are no features."""
        return list(merged([v.columns or {} for v in self.voters.values() if v.reads_votes]))

    @property
    def strings(self) -> set[str]:
        """Text that the rules look for, which so is no missing value."""
        return {text for voter in self.voters.values() for text in voter.strings}

    @property
    def answers(self) -> dict[str, prompts.Answers]:
        return {name: prompt.answers for name, prompt in self._prompts.items()}

    @property
    def needs_embeddings(self) -> bool:
        return bool(self.descriptions) or any(
            isinstance(voter, SimilarTo) for voter in self.voters.values()
        )

    def using(self, embedder: Embedder | None) -> Self:
        """The same rules, with this embedder for `similar_to`. None changes nothing."""
        other = copy(self)
        other.voters = {
            name: voter.using(embedder) if embedder and isinstance(voter, SimilarTo) else voter
            for name, voter in self.voters.items()
        }
        return other

    def apply(self, table: Any) -> Votes:
        """The rules' votes on a pandas, Polars or Arrow table, or on a file."""
        table = open_table(table, self.columns)
        self.prepare(table)
        return stack(list(table.blocks.map(self.reader(table))))

    def calls_needed(self, table: Any) -> dict[str, int]:
        """By prompt, the calls that `apply` or a fit would make on this table. It makes none."""
        plans = self._plans(open_table(table, self.columns))
        return {name: len(plan.unasked) for name, plan in plans.items()}

    def prepare(self, table: Table) -> None:
        """Start a run on `table`: ask the language model, and let Python rules run afresh."""
        for voter in self.voters.values():
            if isinstance(voter, Coded):
                voter.forget()
        self._ask(table, self.llm)

    def reader(self, table: Table) -> VoteReader:
        """Gives the votes on any block of `table`, reusing those of the run so far."""
        if not self.definitions:
            raise WeaklyError("There are only descriptions, which cast no votes. Fit a classifier.")
        self._find_answers(table)
        return VoteReader(
            self.voters,
            self.classes,
            self._view(table),
            is_part=len(table.blocks) > 1,
            precision={
                r.name: r.keys["precision"] for r in self.definitions if "precision" in r.keys
            },
            otherwise=self.otherwise,
            default=self._default,
        )

    @property
    def votes_on_a_sample(self) -> bool:
        """Whether a prompt put a class to each row of a sample, and left the other rows out."""
        return any(
            prompt.answers.left_rows_out and (not prompt.says or self._default is not None)
            for prompt in self._prompts.values()
        )

    @property
    def _default(self) -> int | None:
        if self.descriptions:  # they judge the rows with no vote
            return None
        return default_class(self.voters.values(), self.classes, self.otherwise)

    @property
    def _prompts(self) -> dict[str, Prompt]:
        return {name: voter for name, voter in self.voters.items() if isinstance(voter, Prompt)}

    def _plans(self, table: Table) -> dict[str, prompts.Plan]:
        plans, view = {}, self._view(table)  # so no call is spent before a column is found missing
        for name, prompt in self._prompts.items():
            with blaming(f"Rule {name!r}"):
                plans[name] = prompt.plan(table, view, self.llm)
        return plans

    def _find_answers(self, table: Table) -> None:
        """For prompts that no fit has prepared in this process, as those of a saved model."""
        unprepared = [each for each in self._prompts.values() if not each.is_prepared]
        if unprepared and self.llm.ask == "always":
            self._ask(table, self.llm)
        elif blank := [each for each in unprepared if not len(each.answers.hashes)]:
            if self.llm.model:
                self._ask(table, replace(self.llm, ask="never"))  # the disk cache may hold some
            names = [each.name for each in blank if not len(each.answers.hashes)]
            if names and self.llm.ask != "never":
                warn(
                    f"No answers to {quoted(names)} are at hand, so those prompts abstain. Pass "
                    "--llm-model to use cached answers, or --llm-url too to ask for them."
                )

    def _ask(self, table: Table, llm: LanguageModel) -> None:
        if not self._prompts:
            return
        plans = self._plans(table)
        prompts.announce(plans, llm)
        for name, plan in plans.items():
            with blaming(f"Rule {name!r}"):
                self._prompts[name].carry_out(plan, llm)

    def _view(self, table: Table) -> View:
        wanted, checked = self.columns, set[str]()
        for name, voter in self.voters.items():
            with blaming(f"Rule {name!r}"):
                for column in set(voter.columns or ()) - checked:
                    checked.add(column)
                    table.view({column: wanted[column]})
        if any(voter.columns is None for voter in self.voters.values()):
            wanted = {name.strip() or name: "lenient" for name in table.columns} | wanted
        return table.view(wanted, self.strings)


def read_rules(path: StrPath) -> Rules:
    """A TOML file, or a Python file (which is run) that defines `rules`, or else some rules."""
    if Path(path).suffix.lower() != ".py":
        return Rules.from_toml(path)
    with blaming(str(path)):
        names = files.python_names(path)
        sets = [value for value in names.values() if isinstance(value, Rules)]
        loose = [v for v in names.values() if isinstance(v, Rule) or hasattr(v, "_resources")]
        rules = names.get("rules", sets[0] if len(sets) == 1 else loose)
        if not isinstance(rules, Rules) and not rules:
            raise WeaklyError(
                "it defines no rules. Add: rules = weakly.Rules([...], classes=[...])"
            )
        return rules if isinstance(rules, Rules) else Rules(rules, names.get("classes"))


def _check_names(rules: Sequence[Rule]) -> None:
    seen: set[str] = set()
    for number, each in enumerate(rules, 1):
        if not isinstance(each.name, str) or not each.name.strip():
            near = [key for key in each.keys if nearest(key, ["name"]).startswith("Did")]
            hint = f" Did you mean 'name' for {near[0]!r}?" if near and near != ["name"] else ""
            raise WeaklyError(f"Rule number {number} needs a `name`, in quotes.{hint}")
        if each.name in seen:
            raise WeaklyError(f"Two rules are named {each.name!r}. Give each its own name.")
        seen.add(each.name)


class PreparedTable:
    """A table in memory that is typed and simplified once, to try one rule after another on."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._kept: dict[Any, Cells] = {}

    def apply(self, rules: Rules) -> Votes:
        reader = replace(rules.reader(self.table), kept=self._kept)
        return stack(list(self.table.blocks.map(reader)))
