"""The commands that make a job's model, its predictions and its report."""

from pathlib import Path
from typing import Any

from weakly.rules.kinds.choice import voter_type
from weakly.tables import Table
from weakly.workbench.fitting.jobs import Job
from weakly.workbench.project.files import Files
from weakly.workbench.project.project import Project

_FLAGS = {"y": "labels", "groups": "group", "sample_weight": "weight"}  # where the names differ


def commands(project: Project, job: Job, files: Files) -> list[list[str]]:
    """The arguments of `weakly fit`, `predict` and `report`."""
    inputs = project.inputs
    data, model = _operand(inputs.table.name), _operand(files.model)
    options = job.options(inputs).items()
    fit = [word for option in options for word in _fit_flag(project, files, *option)]
    sample = _flag("--sample", files.sample) if project.given("score") else []
    shared = inputs.flags
    asking = inputs.llm_flags if any(voter_type(keys).makes_calls for keys in job.rules) else ()
    return [
        ["fit", data, *fit, *shared, *asking, "-o", model],
        ["predict", model, data, *shared, "-o", _operand(files.predictions)],
        ["report", model, data, *sample, *shared, "-o", _operand(files.report)],
    ]


def _fit_flag(project: Project, files: Files, name: str, value: Any) -> list[str]:
    """One of a job's options, as `weakly fit` takes it."""
    flag = "--" + _FLAGS.get(name, name).removesuffix("_column").replace("_", "-")
    match name, value:
        case _, None:
            return []
        case "rules" | "answers", _:
            return _flag(flag, files.rules if name == "rules" else files.labels)
        case "embeddings", str():  # if the workbench was given it, every command gets it
            return [] if project.inputs.embedding_model else _flag("--embedding-model", value)
        case "embeddings" | "fast" | "multilabel", _:
            return [flag] * value
        case _, Table():
            return _flag(flag, value.name)
        case "positives", _:
            return _flag("--known", value)
        case "class_balance", _:
            return _flag(flag, *(f"{each}={share}" for each, share in value.items()))
        case "features" | "listed_by", _ if (
            "," in "".join(value) or ",".join(value) in project.rows.kinds
        ):
            return _flag(flag, *value)
        case _, list():
            return _flag(flag, ",".join(map(str, value)))
    return _flag(flag, value)


def _operand(path: str | Path) -> str:
    return "./" * str(path).startswith("-") + str(path)


def _flag(name: str, *values: Any) -> list[str]:
    """A value that starts with a dash must not pass for a flag."""
    texts = map(str, values)
    return [word for t in texts for word in ([f"{name}={t}"] if t.startswith("-") else [name, t])]
