"""One fit: from the user's arguments to a predictor and a summary."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from weakly import progress
from weakly.decision import Decision
from weakly.drift import Profile
from weakly.errors import WeaklyError, collected_warnings, warn
from weakly.models.calibration import Calibration
from weakly.names import UNKNOWN
from weakly.predictor import Predictor
from weakly.tables import open_table
from weakly.training import checks, columns, student
from weakly.training.job import Gathered, fit_teacher
from weakly.training.known_rows import KnownRows, Source
from weakly.training.rows import draw, row_hashes, splitmix64
from weakly.training.summary import FitSummary


def train(
    settings: Any, X: Any, y: Any, votes: Any, positives: Any, answers: Any, client: Any
) -> tuple[Predictor, FitSummary]:
    with collected_warnings() as warnings:
        rules = settings.rules
        named = [name for name in (y, positives, settings.id_column) if isinstance(name, str)]
        table = open_table(X, [*(rules.columns if rules else ()), *named], None, client)
        if table.height < 2:
            raise WeaklyError(f"{table.name} has {table.height} sample(s): too few rows to fit.")
        embedder = columns.embedder_of(settings)
        data = Gathered(settings, table, y, votes, positives, answers or {}, embedder)
        seed = int(check_random_state(settings.random_state).randint(2**31))
        progress.begin("Choosing features")
        sample = draw(data.blocks, data.census, settings.sample_size, seed)
        rows, frame = sample.rows, sample.rows.features
        encoder, skipped, X = columns.fit_features(
            settings,
            table,
            rows,
            data.blocks,
            classes=data.classes,
            skipped=data.skipped,
            meaningful=data.meaningful,
            as_pandas=hasattr(X, "iloc"),
            embedder=embedder,
        )
        hashes = row_hashes(X)
        order = np.argsort(splitmix64(hashes + np.uint64(seed)), kind="stable")
        whole = data.census.in_table <= settings.sample_size
        material = student.Material(data.blocks, encoder, sample, X, order, whole, seed)
        label_model = rule_summary = None
        step, positive = 1, data.positive
        if rows.votes is None and positive is not None and len(data.classes) == 2:
            taught = student.from_positives(
                settings.end_model, positive, settings.prior, settings.linear, material
            )
            step = 1 if positive else -1
        else:
            teacher, label_model, rule_summary = fit_teacher(settings.label_model, data, sample)
            teacher.fit(X, sample, order, may_use_trees=not settings.linear)
            taught = student.from_teacher(settings.end_model, teacher, material)
        if not taught.saw_all_rows:
            warn(
                f"The end model can't learn a block at a time, so it learnt from a sample of "
                f"{len(frame):,} of {table.height:,} rows. See --sample-size and --linear."
            )
        calibration = None
        if taught.correction or step < 0:
            was = taught.correction or Calibration(1.0, np.zeros(2))
            extra = was.weights[0][:, ::step] if was.weights else None
            calibration = Calibration(step * was.scale, was.bias[::step], extra)
        classes = np.array(data.classes)
        proba = Predictor(
            classes, encoder, taught.model, calibration, Decision(classes)
        ).probabilities(X)
        balance = np.average(proba, axis=0, weights=sample.weight)
        weights = balance.clip(1e-4) ** -0.5
        if taught.decision_weights is not None:
            weights = taught.decision_weights[::step]
        decision = Decision(weights / weights.sum())
        if taught.positives is None:
            checks.check_predictions(decision(proba), data.classes)
        told = (rows.y != UNKNOWN) | rows.listed
        _, group, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        known = KnownRows(
            hashes[told],
            rows.place[told],
            sizes[group][told] > 1,
            np.where(rows.y == UNKNOWN, positive or 0, rows.y)[told],
            np.where(rows.y == UNKNOWN, Source.LIST, rows.chosen * Source.ANSWER)[told],
            proba[told],
        )
    pu = taught.positives
    return Predictor(classes, encoder, taught.model, calibration, decision), FitSummary(
        data.census,
        None if whole else len(frame),
        skipped,
        label_model,
        rule_summary,
        balance,
        warnings,
        known,
        proba[order][sample.random[order]][:2000],
        profile=Profile.of(frame.filter(sample.random), X[sample.random], encoder),
        pos_label=None if positive is None else data.classes[positive],
        prior=pu and pu.prior_,
        prior_interval=pu and pu.prior_interval_,
        prior_kind=pu and ("at most" if settings.prior is None else "given"),
        sampling=pu and pu.sampling_,
        estimates=pu and pu.estimates_,
        out_of_fold=proba[~rows.extra] if whole else None,
        soft_labels=proba[~rows.extra] if whole else None,
        unlabeled_proba=taught.ranked[0] if whole else None,
        ranking=taught.ranked[1] if whole else None,
    )
