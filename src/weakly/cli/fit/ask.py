"""The questions of `weakly fit --ask`. They go to standard error, apart from the results."""

import re
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from enum import Enum
from typing import TYPE_CHECKING, Any

import typer
from rich.columns import Columns
from rich.table import Table

from weakly.base import wording
from weakly.base.errors import quoted
from weakly.cli import output

if TYPE_CHECKING:
    from weakly.advice.suggest.interview import Asked, Interview, Question

_FEW_CLASSES, _LIKELIEST = 9, 5  # past a few, each row lists only its likeliest
_MOST_COLUMNS, _MOST_CHARACTERS = 20, 1500  # of a row, and of a cell
_MOST_CLASSES, _MOST_CHANGES = 12, 5  # in what changed
_SEPARATOR = r"([\s,;]+)"

Command = Enum("Command", ["none", "skip", "undo", "quit", "list"])


class Keys:
    """What each reply stands for: a class's name, or a command."""

    def __init__(self, classes: list[str], multilabel: bool = False) -> None:
        from weakly.base.names import canonical

        self.classes, self.names = classes, [canonical(name) for name in classes]
        self.is_few = len(classes) <= _FEW_CLASSES
        # Were classes 0 and 1 given the keys 1 and 2, every answer would invite a slip.
        is_numbered = any(name.isdecimal() for name in self.names)
        self.of_class = classes if is_numbered else [str(n + 1) for n in range(len(classes))]
        self.multilabel, self.of_command = multilabel, {}
        for command in (each for each in Command if multilabel or each != Command.none):
            spellings = command.name[0], command.name, f"/{command.name}"
            self.of_command[command] = next((s for s in spellings if s not in self.names), "")
        self.are_single = all(len(key) == 1 for key in (*self.of_class, *self.of_command.values()))

    def meanings(self, reply: str, in_part: bool) -> list[str | Command]:
        """A key or a whole name has one. With `in_part`, so may part of a name."""
        from weakly.base.names import canonical

        text, named = canonical(reply), list(zip(self.classes, self.names, strict=True))
        part = _spaced(text) if in_part and not text.isdecimal() else ""
        found: list[list[Any]] = [
            [
                name
                for name, key in zip(self.classes, self.of_class, strict=True)
                if reply in (key, name)
            ],
            [name for name, own in named if text == own],
            [each for each, key in self.of_command.items() if text in (key, each.name)],
            [name for name, own in named if part and part in _spaced(own)],
        ]
        return next(filter(None, found), [])

    def parts(self, reply: str) -> list[str]:
        """A line of several classes, cut at each separator that is not within a name."""
        pieces, parts = re.split(_SEPARATOR, reply), []  # words, with a separator between each two
        while pieces:
            runs = ("".join(pieces[:n]) for n in range(len(pieces), 1, -2))
            # `1,0` is two keys, though it is also a way to write the first.
            named = (
                r for r in runs if not re.fullmatch(r"[\d\s,;]+", r) and self.meanings(r, True)
            )
            parts.append(next(named, pieces[0]))
            del pieces[: len(re.split(_SEPARATOR, parts[-1])) + 1]
        return list(filter(None, parts))

    def answer(self, meant: list[Any]) -> str:
        """These classes, as the sheet keeps them."""
        from weakly.base.names import join_labels

        names = [name for name in self.classes if name in meant]
        return join_labels(names, self.classes) if self.multilabel else names[0]

    def show(self, codes: list[int] | range) -> None:
        entries = [
            output.plain(f"[{key}]", "bold") + output.plain(f" {name}" * (key != name))
            for key, name in ((self.of_class[code], self.classes[code]) for code in codes)
        ]
        output.err.print(Columns(entries, padding=(0, 2)))

    @property
    def commands(self) -> str:
        shown = [each for each in self.of_command if each != Command.list or not self.is_few]
        return "  ".join(f"[{self.of_command[each]}] {each.name}" for each in shown)


def _spaced(name: str) -> str:
    """So that "top up" finds `top_up` and `top-up`."""
    return name.replace("_", " ").replace("-", " ").strip()


def conduct(interview: "Interview") -> bool:
    """Ask until there are enough answers or the user stops, and say whether Ctrl-C did that."""
    from weakly.tables.sheet import SKIPPED

    keys, columns = Keys(interview.classes, interview.multilabel), interview.columns
    is_instant = keys.are_single and sys.stdin.isatty() and not keys.multilabel
    how = "Press its key" if is_instant else "Type its key or part of its name, then Enter"
    opening = f"Which class is each row? {how}."
    if keys.multilabel:
        opening = (
            "Which classes does each row have? Type all their keys or parts of their names on one "
            "line, then Enter. A class that you leave out counts as absent."
        )
    output.tell(f"{opening} Answers go to {interview.sheet.path} at once.")
    if not keys.is_few:
        keys.show(range(len(keys.classes)))
    try:
        while question := _next(interview):
            _show(question, columns, f"{interview.n_answers + 1:,} of {interview.n:,}")
            if not keys.is_few:
                output.tell(f"The likeliest of {len(keys.classes):,} classes:", "dim")
            likeliest = question.likeliest[: _FEW_CLASSES if keys.multilabel else _LIKELIEST]
            keys.show(range(len(keys.classes)) if keys.is_few else likeliest)
            match _reply(keys, is_instant):
                case Command.quit:
                    return False
                case Command.undo if interview.done:
                    interview.undo()
                case Command.undo:
                    output.tell("There is nothing to undo.")
                case reply:
                    interview.answer(reply if isinstance(reply, str) else SKIPPED)
    except EOFError:
        output.err.line()
        output.tell("The input has ended.")
        return False
    except KeyboardInterrupt:
        output.err.line()
        output.tell("Your answers are kept. The model is being saved: Ctrl-C again stops that.")
        return True
    if interview.n_answers < interview.n:
        output.tell(interview.why_ended)
    return False


def _next(interview: "Interview") -> "Question | None":
    with nullcontext() if interview.waiting else output.showing_progress():
        return interview.next()


def _show(question: "Question", columns: list[str], count: str) -> None:
    output.err.line()
    output.tell(f"{count} · row {question.row + 1:,}", "bold")
    grid, cells = Table.grid(padding=(0, 2)), question.cells.row(0, named=True)
    grid.add_column(style="dim", max_width=24, overflow="fold")
    grid.add_column(overflow="fold")
    for name in columns[:_MOST_COLUMNS]:
        text = " ".join(wording.as_text(cells[name]).split())
        text = text[:_MOST_CHARACTERS] + "…" * (len(text) > _MOST_CHARACTERS)
        grid.add_row(output.plain(name), output.plain(text))
    output.err.print(grid)
    if rest := columns[_MOST_COLUMNS:]:
        output.tell(f"… and {len(rest):,} more columns", "dim")


def _reply(keys: Keys, is_instant: bool) -> str | Command:
    while True:
        output.tell(f"{keys.commands} > ", end="")
        if not (typed := typer.getchar() if is_instant else sys.stdin.readline()):
            raise EOFError
        reply = typed.strip()
        parts = keys.parts(reply) if keys.multilabel else [reply] if reply else []
        meant = [_meaning(keys, part, in_part=not is_instant) for part in parts]
        if not parts:
            output.tell(
                f"For no class, type {keys.of_command[Command.none]}." if keys.multilabel else ""
            )
        elif None in meant:
            continue
        elif meant == [Command.list]:
            output.err.line()
            keys.show(range(len(keys.classes)))
        elif commands := [each for each in meant if isinstance(each, Command)]:
            if len(meant) > 1:
                output.tell(f"Type {commands[0].name!r} on a line of its own.")
                continue
            output.tell(f"→ {commands[0].name}")
            return keys.answer([]) if commands[0] == Command.none else commands[0]
        else:
            output.tell(f"→ {(answer := keys.answer(meant))}")
            return answer


def _meaning(keys: Keys, text: str, in_part: bool) -> str | Command | None:
    """Its only one. If it has none or several, the user is told."""
    if len(found := keys.meanings(text, in_part)) == 1:
        return found[0]
    if found:
        output.tell(f"{quoted([text])} could be any of these:")
        keys.show([code for code, name in enumerate(keys.classes) if name in found])
    else:
        output.tell(f"{quoted([text])} is no key or class.")
    return None


def show_changes(asked: "Asked", after: Mapping[str, Any]) -> None:
    before, n = asked["before"], asked["answers"]
    if not n:
        output.say("There are no new answers.")
        return
    output.say(f"What {n:,} new answer{'s' * (n > 1)} changed:", "bold")
    most = {
        name: max(p, before["class_balance"][name]) for name, p in after["class_balance"].items()
    }
    names, more = sorted(most, key=lambda name: -most[name]), "rarer classes"
    counts, moves = {}, []  # of rows, by class or else by pair of classes
    if after.get("multilabel"):
        counts = {c["class"]: [f"+{c['gained']:,} −{c['lost']:,}"] for c in asked["changes"]}
        names, more = list(counts), "classes that changed less"
    else:
        moves = [f"{c['rows']:,} from {c['old']} to {c['new']}" for c in asked["changes"]]
    shares = (f"{_title(s)} {t}" for s, t in ((before, "before"), (after, "now")))
    output.show_table(
        ["class", *shares, *["rows"] * bool(counts)],
        (
            [name, _share(before, name), _share(after, name), *counts.get(name, ())]
            for name in names[:_MOST_CLASSES]
        ),
    )
    if len(names) > _MOST_CLASSES:
        output.say(f"… and {len(names) - _MOST_CLASSES:,} {more}.")
    listed = ", ".join(moves[:_MOST_CHANGES]) + ", …" * (len(moves) > _MOST_CHANGES)
    output.say(
        f"{asked['changed']:,} of {after['rows']:,} rows "
        + ("gained or lost a class" if counts else "changed class")
        + (f": {listed}." if moves else ".")
    )
    output.say(f"The answers are in {asked['sheet']}. Pass it to later fits with --answers.")


def _title(summary: Mapping[str, Any]) -> str:
    """With several labels a row, each class has a basis of its own."""
    basis = wording.basis_word(summary["class_balance_basis"])
    return "share" if "per_class" in summary else f"{basis} share"


def _share(summary: Mapping[str, Any], name: Any) -> str:
    share, ends = summary["class_balance"][name], summary["class_balance_interval"][name]
    is_guess = any(
        c["class"] == name and c["basis"] == "guess" for c in summary.get("per_class", ())
    )
    return wording.percent(share) + (" (a guess)" if is_guess else wording.within(ends))
