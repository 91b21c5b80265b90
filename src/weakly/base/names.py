"""Matching the names of classes and columns as people type them."""

import json
import math
import re
import unicodedata
from ast import literal_eval
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, nearest

UNKNOWN = -1
YES = 1  # the code of the second of `no_and_yes`
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "\\n")
YES_WORDS, NO_WORDS = ("1", "true", "yes", "y", "t"), ("0", "false", "no", "n", "f")
MARKS = "x", "×", "✓", "✔"  # yes, in a column for one class
ONE_CLASS = "For several labels a row, use WeakMultiLabelClassifier, or --multilabel."
_QUOTED_LIST = re.compile(r"""\[(['"]).*\1\]""")
_ITEM = r"""(?:"(?:[^"\\\n]|\\["\\nt]|\\u[0-9a-fA-F]{4})*"|'(?:[^'\\\n]|\\['\\nt])*')"""
_PRINTED_LIST = re.compile(rf'(?:\{{"choices": ?)?\[([][,\s]*(?:{_ITEM}[][,\s]*)*|-?\d+)\]\}}?')
_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|\((\s*(?:['\"].*|[-\d,\s]*))\)|set\(\)", re.DOTALL)
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_ITEM}|[-\d.]+)\)")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


def canonical(name: object) -> str:
    """A name without its letter case, stray spaces or a whole number's `.0`."""
    text = " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def is_null(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_list(values: Any) -> list[Any]:
    """Plain Python values from a list or a NumPy, pandas, Polars or Arrow column."""
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            return getattr(values, method)()
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def class_finder(classes: Sequence[Any]) -> Callable[[Any], int | None]:
    """A function from a value to its place in `classes`: UNKNOWN if missing, None if no class.

    A class outranks a spelling of "missing", so one named `NA` survives.
    """
    exact = {name: index for index, name in enumerate(classes)}
    loose: dict[str, int | None] = dict.fromkeys(MISSING, UNKNOWN)
    if set(exact) == {0, 1}:
        for spellings, value in ((("0", "false", "no"), 0), (("1", "true", "yes"), 1)):
            loose |= dict.fromkeys(spellings, exact[value])
    keys = [canonical(name) for name in classes]
    loose |= {key: index for index, key in enumerate(keys)}
    if len(set(keys)) < len(keys):
        loose |= {key: None for key in keys if keys.count(key) > 1}

    def find(value: Any) -> int | None:
        if is_null(value):
            return UNKNOWN
        if isinstance(value, str | int | float) and value in exact:
            return exact[value]
        return loose.get(canonical(value))

    return find


def class_code(name: Any, classes: Sequence[Any], where: str = "") -> int:
    """A named class's place in `classes`. `where` opens the error for any other name."""
    is_exact = isinstance(name, str | int) and name in classes  # spares a table of all spellings
    code = list(classes).index(name) if is_exact else class_finder(classes)(name)
    if code is None or code == UNKNOWN:
        opening = f"{where}: " if where else ""
        raise WeaklyError(f"{opening}{name!r} is not a class. {nearest(name, classes)}")
    return code


def class_codes(
    values: Any,
    classes: Sequence[Any],
    where: str,
    first_row: int = 0,
    aliases: Mapping[str, int] | None = None,
) -> NDArray:
    """Each label's place in `classes`: UNKNOWN for a null.

    `aliases` gives the place of other labels, in canonical form. `where` opens any error.
    """
    values, classes = as_list(values), as_list(classes)
    find_class, aliases = class_finder(classes), dict(aliases or {})
    if classes and classes[0] is False:  # a mask may be written as 1 and −1
        aliases.setdefault("-1", 0)

    def find(value: Any) -> int | None:
        return aliases.get(canonical(value)) if (code := find_class(value)) is None else code

    try:
        code_of = {value: find(value) for value in set(values)}
        codes = [code_of[value] for value in values]
    except TypeError:  # an unhashable value, which is no class: the search below names it
        codes = [find(value) for value in values]
    if None in codes:
        row = codes.index(None)
        raise not_a_label(values[row], first_row + row, classes, where)
    return np.array(codes, dtype=np.int32)


def not_a_label(value: Any, row: int, classes: Sequence[Any], where: str) -> WeaklyError:
    if holds_several(value, {canonical(name) for name in classes}):
        return WeaklyError(f"{where}: {value!r} on row {row + 1} is several labels. {ONE_CLASS}")
    hint = (
        "For an unlabeled row, use null." if canonical(value) == "-1" else nearest(value, classes)
    )
    if canonical(value) in YES_WORDS + NO_WORDS and all(isinstance(name, str) for name in classes):
        hint += (
            " For labels 0, 1 and so on, fit with the classes in that order (`classes`, or "
            "--classes), or with the class that 1 stands for (`pos_label`, or --pos-label)."
        )
    return WeaklyError(f"{where}: {value!r} on row {row + 1} is not a class. {hint}")


def holds_several(label: Any, names: Collection[str]) -> bool:
    """Whether a label is a list, or text such as `bug;billing` that joins canonical `names`."""
    if not isinstance(label, str):
        return isinstance(label, Collection) and not isinstance(label, bytes)
    parts = [canonical(part.strip("[]{}()'\" ")) for part in re.split("[;|,#]", label)]
    if len(parts) < 2 or not all(parts):
        return False
    # Commas and doccano's # are common within one name, as in "Food, drink and tobacco".
    enough = any if re.search("[;|]", label) else all
    return bool(_QUOTED_LIST.fullmatch(label)) or enough(part in names for part in parts)


def listed_in(text: str) -> list[str]:
    """The labels in text such as `['spam']`, or else the text itself."""
    if not (match := _PRINTED_LIST.fullmatch(text)):
        return [text]
    items = re.findall(_ITEM, match[1])
    labels = [
        json.loads(each, strict=False) if each[0] == '"' else literal_eval(each) for each in items
    ]
    return labels or re.findall(r"-?\d+", match[1])


def lists_in(text: str) -> list[str]:
    """Each list in text such as `[['a', 'b'], []]`, still as text; or else as `listed_in`."""
    found = re.findall(rf"{_ITEM}|(\[(?:{_ITEM}|[^][\"'])*\])", text[1:])
    return [each for each in found if each] or listed_in(text)


def split_labels(text: str, classes: Sequence[Any] = ()) -> list[str] | None:
    """The names in a cell such as `bug;billing`: [] if it has none, None if it is unlabeled.

    A name among `classes` is never split, nor taken for a spelling of "none" or "missing".
    """
    text, known = text.strip(), _canonical_names(tuple(classes))
    if (key := canonical(text)) in known:
        return [text]
    if key in MISSING and key != "none":
        return None
    if (names := _bracketed(text, known)) is None:
        names = _separated(text, known)
    names = [name.strip() for name in names if name.strip()]
    return [] if "none" not in known and list(map(canonical, names)) == ["none"] else names


def check_none_alone(names: Sequence[Any], find: Callable[[Any], int | None], row: int) -> None:
    has_none = any(isinstance(n, str) and canonical(n) == "none" for n in names)
    if has_none and find("none") == UNKNOWN and any(find(n) != UNKNOWN for n in names):
        raise none_beside_a_class(row)


def none_beside_a_class(row: int) -> WeaklyError:
    """It is a slip or a class of that name, and nothing tells which."""
    return WeaklyError(
        f"Row {row + 1:,} has 'none', which means no class, beside a class. Remove one. "
        "If 'none' is a class, name all the classes: `classes`, or --classes."
    )


def join_labels(names: Sequence[Any], classes: Sequence[Any]) -> str:
    """`bug;billing` or `none`, or else a JSON list where `split_labels` would misread those."""
    texts = list(map(str, names))
    text = ";".join(texts) or "none"
    return text if split_labels(text, classes) == texts else json.dumps(texts, ensure_ascii=False)


@lru_cache(maxsize=8)
def _canonical_names(classes: tuple[Any, ...]) -> frozenset[str]:
    return frozenset(map(canonical, classes))


def _bracketed(text: str, known: Collection[str]) -> list[str] | None:
    """The items of a list, tuple or set as JSON, Python, NumPy or a database prints it."""
    if _PRINTED_LIST.fullmatch(text):
        return listed_in(text)
    if not (match := _BRACKETED.fullmatch(_NUMPY_SCALAR.sub(r"\1", text))):
        return None
    inside = "".join(match.groups(""))
    if _PRINTED_LIST.fullmatch(f"[{inside}]"):
        return listed_in(f"[{inside}]")
    if re.fullmatch(r"[-\d.,\s]*", inside):
        return [each.removesuffix(".") for each in re.split(r"[,\s]", inside)]
    if re.search(r"[][{}]", inside):  # as in `[ui] bug;[api]`
        return None
    return [name.strip().strip("'\"") for name in _separated(inside, known)]


def _separated(text: str, known: Collection[str]) -> list[str]:
    """The parts between the strongest kind of separator, but for those inside a known name."""
    # doccano's # stands between two names, unlike those of `c#`, `#urgent` and `issue #1`.
    for separator in ("[;|\n；]", "[,，、]", r"(?<=\S)#(?=[^#\s])"):
        if len(pieces := re.split(f"({separator})", text)) > 1:
            break
    names, longest = [], max(map(len, known), default=0)
    while pieces:  # parts, with a separator between each two
        ends = range(3, min(len(pieces), 2 * longest + 1) + 1, 2)
        end = max((n for n in ends if canonical("".join(pieces[:n])) in known), default=1)
        names.append("".join(pieces[:end]))
        del pieces[: end + 1]
    return names


def classes_in(values: Iterable[Any]) -> list[Any]:
    """The sorted classes among `values`. Of several spellings of one, the first stands for all."""
    spelling: dict[str, Any] = {}
    for value in values:
        if is_null(value) or canonical(value) in ("", "?"):
            continue
        if isinstance(value, float) and value.is_integer():
            value = int(value)  # pandas makes floats of whole numbers beside a null
        spelling.setdefault(canonical(value), value.strip() if isinstance(value, str) else value)
    if len({isinstance(value, str) for value in spelling.values()}) > 1:
        raise WeaklyError("The classes mix text and numbers. Use one or the other.")
    return sorted(spelling.values())


def no_and_yes(name: Any) -> list[str]:
    """With several labels a row, the two classes, sorted, of the model that learns this one."""
    return [f"{name}: no", f"{name}: yes"]


def as_names(names: Any) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(map(str, names))
