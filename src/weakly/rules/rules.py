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
from weakly.rules.cells import LazyColumn
from weakly.rules.classes import checked_classes, checked_descriptions, default_class, named_classes
from weakly.rules.definition import Rule, as_rule
from weakly.rules.kinds import prompts
from weakly.rules.kinds.choice import voter_of
from weakly.rules.kinds.prompts import Prompt
from weakly.rules.llm.language_model import LanguageModel
from weakly.rules.reader import VoteReader, blaming
from weakly.rules.voter import Voter, check_keys
from weakly.tables import Table, View, open_table
from weakly.votes import Votes, stack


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
        The class of rows that no rule covers and no description fits. With `multilabel`, that of
        rows that have no other.
    descriptions : mapping, optional
        For each class, a text or several that say what it is about.
    multilabel : bool, default False
        Whether a row may have several classes, or none. A vote for one class then says nothing
        against another.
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
        multilabel: bool = False,
        llm_url: str | None = None,
        llm_model: str | None = None,
        llm_rows: int | None = None,
    ) -> None:
        if not isinstance(multilabel, bool):
            raise WeaklyError(f"`multilabel` is true or false, not {multilabel!r}.")
        self.multilabel = multilabel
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
        self.classes = checked_classes(classes, multilabel)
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
                voter = voter_of(each, self.classes, column, self.descriptions)
                self.voters[each.name] = voter.as_multilabel() if multilabel else voter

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
        cls, document: Mapping[str, Any], replies: Mapping[str, Any] | None = None, **llm: Any
    ) -> Self:
        """From a TOML file's data, and the `replies` that a model file holds."""
        settings = ("column", "otherwise", "descriptions", "multilabel")
        check_keys(document, ("classes", *settings, "rule"))
        tables = document.get("rule", [])
        if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
            raise WeaklyError("each rule starts with [[rule]], in double brackets.")
        shared = {key: document[key] for key in settings if key in document}
        rules = cls(tables, document.get("classes"), **shared, **llm)
        held = (replies or {}).items()
        return rules._with({name: rules._prompts[name].with_replies(each) for name, each in held})

    def to_document(self) -> dict[str, Any] | None:
        """As a TOML file would hold them, or None if some are written in Python."""
        if any(each.code is not None for each in self.definitions):
            return None
        shared = {"classes": self.classes, "column": self.column, "otherwise": self.otherwise}
        shared |= {"multilabel": True} if self.multilabel else {}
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
        flag = ", multilabel=True" * self.multilabel
        return f"Rules([{quoted(self.names)}], classes={self.classes}{flag})"

    def __sklearn_clone__(self) -> Self:
        return self  # nothing changes it, so clones can share it

    @property
    def columns(self) -> dict[str, str]:
        """Those that the rules are known to read: "prose" if one searches it, or else "any"."""
        read = [each for voter in self.voters.values() for each in (voter.columns or {}).items()]
        searched = {name: kind for name, kind in read if kind == "prose"}
        return {name: "any" for name, _ in read} | searched

    @property
    def vote_columns(self) -> list[str]:
        """Those that hold votes or probabilities, and so are no features."""
        voters = (voter for voter in self.voters.values() if voter.reads_votes)
        return list(dict.fromkeys(name for voter in voters for name in voter.columns or ()))

    @property
    def strings(self) -> set[str]:
        """Text that the rules look for, which so is no missing value."""
        return {text for voter in self.voters.values() for text in voter.strings}

    def keywords_for(self, name: Any) -> list[str]:
        """Those of the rules that vote for this class."""
        own = (v for v in self.voters.values() if list(v.says) == [self.classes.index(name)])
        return sorted({word for voter in own for word in voter.keywords})

    @property
    def replies(self) -> dict[str, prompts.Replies]:
        return {name: prompt.replies for name, prompt in self._prompts.items()}

    @property
    def needs_embeddings(self) -> bool:
        return bool(self.descriptions) or bool(self.embedded_columns)

    @property
    def embedded_columns(self) -> list[str]:
        """Those that voting embeds."""
        voters = (voter for voter in self.voters.values() if voter.needs_embeddings)
        return list(dict.fromkeys(name for voter in voters for name in voter.columns or ()))

    def using(self, embedder: Embedder | None) -> Self:
        """The same rules, with this embedder for `similar_to`. None changes nothing."""
        return self._with(
            {n: voter.using(embedder) for n, voter in self.voters.items() if embedder}
        )

    def as_multilabel(self) -> Self:
        """The same rules, where a row may have several classes."""
        if self.multilabel:
            return self
        other = self._with({name: voter.as_multilabel() for name, voter in self.voters.items()})
        other.multilabel = True
        return other

    def apply(self, table: Any) -> Votes:
        """The rules' votes on a pandas, Polars or Arrow table, or on a file."""
        table = open_table(table, self.columns)
        return stack(list(table.blocks.map(self.for_run(table).reader(table))))

    def calls_needed(self, table: Any) -> dict[str, int]:
        """By prompt, the calls that `apply` or a fit would make on this table. It makes none."""
        plans = self._plans(open_table(table, self.columns))
        return {name: len(plan.unasked) for name, plan in plans.items()}

    def for_run(self, table: Table) -> Self:
        """A copy for one run on `table`: its prompts are asked, and its Python runs afresh."""
        fresh = self._with({name: voter.afresh() for name, voter in self.voters.items()})
        return fresh._asked(table, self.llm)

    def reader(self, table: Table, conventions: Mapping[str, str] | None = None) -> VoteReader:
        """Gives the votes on any block of `table`, reusing those of the run so far.

        With the `conventions` of a fit (see `Table.view`), new rows read as its rows did.
        """
        if not self.definitions:
            raise WeaklyError("There are only descriptions, which cast no votes. Fit a classifier.")
        return VoteReader(
            self._with_replies_found(table).voters,
            self.classes,
            self._views(table, conventions or {}),
            is_part=len(table.blocks) > 1,
            precision={
                r.name: r.keys["precision"] for r in self.definitions if "precision" in r.keys
            },
            otherwise=self.otherwise,
            default=self._default,
            multilabel=self.multilabel,
        )

    @property
    def votes_on_a_sample(self) -> bool:
        """Whether a prompt put a class to each row of a sample, and left the other rows out."""
        return any(
            prompt.replies.left_rows_out
            and (self.multilabel or not prompt.says or self._default is not None)
            for prompt in self._prompts.values()
        )

    @property
    def _default(self) -> int | None:
        # Descriptions judge the rows with no vote, and with several labels one may have none.
        if self.descriptions or self.multilabel:
            return None
        return default_class(self.voters.values(), self.classes, self.otherwise)

    @property
    def _prompts(self) -> dict[str, Prompt]:
        return {name: voter for name, voter in self.voters.items() if isinstance(voter, Prompt)}

    def _plans(self, table: Table) -> dict[str, prompts.Plan]:
        self._views(table, {})  # so that no call is spent before a column is found missing
        plans = {}
        for name, prompt in self._prompts.items():
            with blaming(f"Rule {name!r}"):
                plans[name] = prompt.plan(table, table.view(prompt.columns or {}), self.llm)
        return plans

    def _with(self, voters: Mapping[str, Voter]) -> Self:
        other = copy(self)
        other.voters = {**self.voters, **voters}
        return other

    def _with_replies_found(self, table: Table) -> Self:
        """For prompts that no run has prepared, as those of a saved model."""
        unprepared = {n: each for n, each in self._prompts.items() if not each.is_prepared}
        if unprepared and self.llm.ask == "always":
            return self._asked(table, self.llm)
        rules = self
        if self.llm.model and not all(len(each.replies.hashes) for each in unprepared.values()):
            rules = self._asked(table, replace(self.llm, ask="never"))  # the cache may hold some
        blank = [name for name in unprepared if not len(rules.replies[name].hashes)]
        if blank and self.llm.ask != "never":
            warn(
                f"No answers to {quoted(blank)} are at hand, so those prompts abstain. Pass "
                "--llm-model to use cached answers, or --llm-url too to ask for them."
            )
        return rules

    def _asked(self, table: Table, llm: LanguageModel) -> Self:
        plans, asked = self._plans(table) if self._prompts else {}, {}
        prompts.announce(plans, llm)
        for name, plan in plans.items():
            with blaming(f"Rule {name!r}"):
                asked[name] = self._prompts[name].asked(plan, llm)
        return self._with(asked)

    def _views(self, table: Table, conventions: Mapping[str, str]) -> dict[str, Mapping[str, View]]:
        views = {}
        for name, voter in self.voters.items():
            with blaming(f"Rule {name!r}"):
                views[name] = voter.views(table, conventions)
        return views


def read_rules(path: StrPath, multilabel: bool = False) -> Rules:
    """A TOML file, or a Python file (which is run) that defines `rules`, or else some rules.

    `multilabel` is as if the file said so, which lets it have a single class.
    """
    flag: dict[str, Any] = {"multilabel": True} if multilabel else {}
    with blaming(str(path)):
        if Path(path).suffix.lower() != ".py":
            return Rules.from_document(files.toml_document(path) | flag)
        names = files.python_names(path) | flag
        sets = [value for value in names.values() if isinstance(value, Rules)]
        loose = [v for v in names.values() if isinstance(v, Rule) or hasattr(v, "_resources")]
        rules = names.get("rules", sets[0] if len(sets) == 1 else loose)
        if not isinstance(rules, Rules) and not rules:
            raise WeaklyError(
                "it defines no rules. Add: rules = weakly.Rules([...], classes=[...])"
            )
        if isinstance(rules, Rules):
            return rules.as_multilabel() if multilabel else rules
        return Rules(rules, names.get("classes"), multilabel=names.get("multilabel") is True)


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
        self._kept: dict[Any, LazyColumn] = {}

    def apply(self, rules: Rules) -> Votes:
        reader = replace(rules.reader(self.table), kept=self._kept)
        return stack(list(self.table.blocks.map(reader)))
