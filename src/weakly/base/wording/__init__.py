"""Figures and their titles, as both the terminal and the report show them."""

from weakly.base.wording.figures import (
    TITLES,
    about,
    as_text,
    counted,
    coverage,
    figure,
    interval,
    p_value,
    percent,
    telling,
    title,
    within,
)
from weakly.base.wording.periods import LATER, of_periods, period_note, period_table
from weakly.base.wording.scores import (
    BY_POSITIVES,
    COMPARED,
    PER_CLASS,
    SET_SCORES,
    at_shares,
    confidence_table,
    cut_table,
    estimates,
    headline,
    is_uneven,
    overall,
    positives_table,
    rarest,
)
from weakly.base.wording.shares import (
    GUESS,
    SETTLING_ANSWERS,
    assumption,
    balance,
    basis_word,
    chances_of_listing,
    class_table,
    guess,
    share_doubt,
    share_ends,
    share_of_positives,
    shares_of_fit,
)
from weakly.base.wording.teacher import of_teacher
