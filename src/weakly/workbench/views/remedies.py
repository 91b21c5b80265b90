"""The library's advice as the page gives it: with links to its controls, in place of commands."""

import re
from collections.abc import Collection
from urllib.parse import quote

Link = dict[str, str]  # "what" it says, and "where" it leads

# The library names a flag in brackets after the plain words, which can then stand alone.
# These put its other messages in that form.
_REWORDED = {
    r"Label random rows of those periods": "That takes a column with labels on random rows",
    r"label random rows(?= \(--labels)": "name a column with labels on random rows",
    r"Give true labels for a random sample of rows [^.]*": "Label some rows, drawn at random",
    r"(?:fit with|see) --listed-by": "name the columns on which the list depends (--listed-by)",
    r"fit with (--embedding-model multilingual)": r"choose the model for 50 languages (\1)",
    r"pass it as --labels": "make it the column of labels (--labels)",
    r"(?: with|:) --(ignore|features)(?:, or in Python \w+=)?": r" (--\1)",
    r"(?:: `classes`, or| with) --classes": " (--classes)",
    r"(?:, or use a label model alone|\. See which columns they read): weakly \w+": "",
    r"\. Raise max_iter[^.]*": "",
    r"If \w+ are known positives, pass them as such[^.]*": "Label more rows, drawn at random",
    # How the table is read is settled before there is a page.
    r"Pass (?=--missing|--type)": "Start the workbench again with ",
    r"pass (?=--missing|--type)": "start the workbench again with ",
}
_COMMAND = re.compile(r" \((?:[^()]*[\s,])?(?:--[a-z]|weakly [a-z]|in Python)[^()]*\)")

# Each control's words and place, and how a message calls for it.
_CONTROLS = {
    ("Teach the model", "label/teach"): (
        r"--ask|teach the model|Answer rows|(or|a few|true) labels\b(?! on)|Label a few|Labels on"
        r"|a few rows|answers are"
    ),
    ("Give the class shares", "setup/balance"): r"--class-balance|give them|Give the share",
    ("Label random rows", "label/score"): r"drawn at random\.",
    ("See suggested rules", "explore/suggestions"): r"weakly suggest rules",
    ("Write a rule", "explore/write"): r"[Aa]dd (a )?rule|a rule that votes|No rule vote",
    ("Choose a column of labels", "setup/labels"): r"--labels|labels are",
    (
        "Set up the known positives",
        "setup/known",
    ): r"--listed-by|more known|known positives or|No known pos",
    ("Choose the time column", "setup/time"): r"--time|no time in",
    ("Choose the id column", "setup/id"): r"--id\b|for an id|their ids",
    ("Choose the embedding model", "setup/embeddings"): r"--embedding-model",
    ("Choose the columns", "setup/features"): r"--ignore|\bfeatures\b|no column",
    ("Edit the classes", "setup/classes"): r"[Dd]escri(be|ption,)|`otherwise`|--classes",
}


class Remedies:
    """Rewords messages, and keeps the links of each by its new text."""

    def __init__(self, rules: Collection[str], dead_ends: Collection[str] = ()) -> None:
        self.rules, self.dead_ends = rules, dead_ends
        self.links: dict[str, list[Link]] = {}

    def __call__(self, message: str, else_setup: bool = False) -> str:
        message = _reworded(message)
        named = [
            name
            for name in self.rules
            if re.search(rf"[Rr]ules?\b.*{re.escape(repr(name))}", message)
        ]
        links = [(f"See the rule {n}", f"explore/rule/{quote(n, safe='')}") for n in named[:3]]
        links += [link for link, sign in _CONTROLS.items() if re.search(sign, message)]
        links = [link for link in links if link[1] not in self.dead_ends]
        links = links or [("Open Setup", "setup")] * else_setup
        text = without_commands(message)
        if links:
            self.links[text] = [{"what": what, "where": where} for what, where in links]
        return text


def without_commands(message: str) -> str:
    return _COMMAND.sub("", _reworded(message))


def _reworded(message: str) -> str:
    for pattern, words in _REWORDED.items():
        message = re.sub(pattern, words, message)
    return message
